"""What NRRD and MetaImage share: a header of text, which may name files that hold the voxels."""

import re
from collections.abc import Callable, Sequence
from pathlib import Path

from ...utils.errors import InputError
from ..stored import JoinedVoxels, Voxels

# A tracked sweep has several lines for each frame.
_USUAL_BYTES, _MAX_BYTES = 2**16, 2**26


def read_text_until(end: bytes, path: Path) -> tuple[str, int]:
    """The start of a file up to the pattern `end`, and the number of its bytes."""
    for length in (_USUAL_BYTES, _MAX_BYTES):
        with path.open("rb") as file:
            head = file.read(min(length, path.stat().st_size))
        if (found := re.search(end, head)) and found.end() < length:
            return head[: found.end()].decode(errors="replace"), found.end()
    raise EOFError


def locate_in_files(
    value: str,
    lines: Sequence[str],
    folder: Path,
    count: int,
    locate: Callable[[Path, int], Voxels],
) -> Voxels:
    """The voxels in the files that a header's `value` names, an equal number in each.

    That is one file, `LIST` for the `lines` that follow, or a pattern with its first number, last
    number and step. `locate` finds so many values in one file.
    """
    names: Sequence[str | int] = [value]
    pattern = "%s"
    if re.fullmatch(r"LIST(\s+\w+)?", value):
        names = [line.strip() for line in lines if line.strip()]
    elif found := re.fullmatch(r"(.*%\d*d.*?)\s+(-?\d+)\s+(-?\d+)\s+(-?\d+)(\s+\d+)?", value):
        first, last, step = map(int, found.group(2, 3, 4))
        pattern, names = found[1], range(first, last + (1 if step > 0 else -1), step)
    if not names or count % len(names):
        raise EOFError
    try:
        parts = [locate(folder / (pattern % name), count // len(names)) for name in names]
    except FileNotFoundError:
        raise InputError(
            "It is a header, and a file that it names for its voxels is missing. "
            "Keep them together, under their old names."
        ) from None
    return parts[0] if len(parts) == 1 else JoinedVoxels(parts, count // len(names))
