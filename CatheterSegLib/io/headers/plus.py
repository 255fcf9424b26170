"""The fields that the PLUS toolkit adds to a NRRD or MetaImage header for each frame."""

import re
from collections.abc import Mapping

TRANSFORM_NAME = re.compile(r"(.+?)To([A-Z].*)Transform")
_FRAME_FIELD = re.compile(r"Seq_Frame(\d+)_(.+)")


def group_by_frame(fields: Mapping[str, str]) -> dict[int, dict[str, str]]:
    """Each frame's own fields, such as `Timestamp`, by the frame's number."""
    frames: dict[int, dict[str, str]] = {}
    for key, value in fields.items():
        if found := _FRAME_FIELD.fullmatch(key):
            frames.setdefault(int(found[1]), {})[found[2]] = value
    return frames


def describes_frames(fields: Mapping[str, str]) -> bool:
    """Whether the last axis counts frames. A reconstructed volume describes one at most."""
    return len(group_by_frame(fields)) > 1
