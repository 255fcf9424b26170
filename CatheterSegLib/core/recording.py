"""The frames of one acquisition, as a file holds them."""

from collections.abc import Sequence
from dataclasses import dataclass

from .volume import Volume


@dataclass(frozen=True, eq=False)
class Recording:
    """Volumes in the order of time. A still volume is a recording of one frame."""

    frames: Sequence[Volume]
    times_s: tuple[float, ...] | None = None
    """Of each frame, if the file says."""
    raw_sha256: str | None = None
    """If the frames are reconstructed from a sweep or from beams, a digest of that data."""
