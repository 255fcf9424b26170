"""The frames of one acquisition, as a file holds them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from .errors import InputError
from .volume import Volume

# Far above what a scanner exports, and checked before any voxel is read.
MOST_VOXELS = 400_000_000
MOST_FRAMES = 10_000
MOST_BYTES = 16_000_000_000


@dataclass(frozen=True, eq=False)
class Recording:
    frames: tuple[Volume, ...]
    times_s: tuple[float, ...] | None = None
    """Of each frame, if the file says."""

    @classmethod
    def of(
        cls, voxels: np.ndarray, ijk_to_ras: np.ndarray, times_s: np.ndarray | None = None
    ) -> "Recording":
        """From voxels indexed `[frame, k, j, i]`."""
        frames = tuple(Volume(frame, ijk_to_ras) for frame in voxels)
        return cls(frames, None if times_s is None else tuple(map(float, times_s)))


def check_size(sides: Sequence[int], frames: int, bytes_each: int) -> None:
    voxels = np.prod(sides, dtype=float)
    if min(*sides, frames) < 1:
        raise InputError("It holds no voxels.")
    if voxels > MOST_VOXELS or frames > MOST_FRAMES or voxels * frames * bytes_each > MOST_BYTES:
        raise InputError(
            f"It claims {frames} frame(s) of {' x '.join(map(str, sides))} voxels. The limits are "
            f"{MOST_VOXELS // 10**6} million voxels a frame, {MOST_FRAMES} frames and "
            f"{MOST_BYTES // 10**9} GB. If it is not damaged, crop it or split it."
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
