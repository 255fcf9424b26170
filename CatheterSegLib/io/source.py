"""What the readers of all formats have in common: what they return, and what they refuse."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, overload

import numpy as np

from ..core.volume import Volume
from ..utils.errors import InputError

# Far above what a scanner exports, and checked before any voxel is read.
MAX_VOXELS = 400_000_000
MAX_FRAMES = 10_000
MAX_BYTES = 16_000_000_000


class Source(NamedTuple):
    """What the reader of a format finds in a file."""

    frame_count: int
    read: Callable[[int], np.ndarray]
    """The voxels of the nth frame."""
    ijk_to_ras: np.ndarray
    times_s: np.ndarray | None = None
    states_spacing: bool = True


class FramesOnDemand(Sequence[Volume]):
    """Each is read when it is used, so a long recording takes no more memory than a short one."""

    def __init__(self, read: Callable[[int], Volume], indices: range) -> None:
        self._read, self._indices = read, indices

    def __len__(self) -> int:
        return len(self._indices)

    @overload
    def __getitem__(self, index: int) -> Volume: ...
    @overload
    def __getitem__(self, index: slice) -> "FramesOnDemand": ...
    def __getitem__(self, index: int | slice) -> "Volume | FramesOnDemand":
        if isinstance(index, slice):
            return FramesOnDemand(self._read, self._indices[index])
        return self._read(self._indices[index])


def check_size(sides: Sequence[int], frames: int, bytes_each: int) -> None:
    """Refuse a recording that is empty or past the limits, before its voxels are read."""
    voxels = np.prod(sides, dtype=float)
    if min(*sides, frames) < 1:
        raise InputError("It holds no voxels.")
    if voxels > MAX_VOXELS or frames > MAX_FRAMES or voxels * frames * bytes_each > MAX_BYTES:
        raise InputError(
            f"It claims {frames} frame(s) of {' x '.join(map(str, sides))} voxels. The limits are "
            f"{MAX_VOXELS // 10**6} million voxels a frame, {MAX_FRAMES} frames and "
            f"{MAX_BYTES // 10**9} GB. If it is not damaged, crop it or split it."
        )


def as_grey(colours: np.ndarray) -> np.ndarray:
    """Grey that was stored as RGB or RGBA, along the last axis."""
    if not (
        np.array_equal(colours[..., 0], colours[..., 1])
        and np.array_equal(colours[..., 0], colours[..., 2])
    ):
        raise InputError(
            "It is in colour, as with Doppler or a tinted map. Export the greyscale volume."
        )
    return np.ascontiguousarray(colours[..., 0])
