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
MAX_RECONSTRUCTED_VOXELS = 100_000_000
NO_SPACING = "does not state its voxel size"


class Source(NamedTuple):
    """What the reader of a format finds in a file."""

    frame_count: int
    read: Callable[[int], np.ndarray]
    """The voxels of the nth frame."""
    ijk_to_ras: np.ndarray
    times_s: np.ndarray | None = None
    spacing_fault: str = ""
    """Why its spacing cannot be believed, as words that follow the file's name."""
    has_default_spacing: bool = False
    """It states 1 mm, as software does that was told no spacing."""
    raw_sha256: str | None = None
    """If the voxels are reconstructed, what tells the data behind them from any other."""
    apex_ras: np.ndarray | None = None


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


def check_reconstruction_size(sides: np.ndarray, voxel_mm: float, remedy: str) -> None:
    """Refuse to reconstruct on a grid that is past the limit, before memory is taken for it."""
    if not sides.prod() <= MAX_RECONSTRUCTED_VOXELS:
        extent = " x ".join(f"{side * voxel_mm:.0f}" for side in sides[::-1])
        raise InputError(
            f"It spans {extent} mm, which is over the limit of "
            f"{MAX_RECONSTRUCTED_VOXELS // 10**6} million voxels of {voxel_mm:.2g} mm. {remedy}"
        )


def find_black(samples: np.ndarray) -> float:
    """The level for what a reconstruction does not cover: 0, or the darkest if that is below."""
    return float(samples.min(initial=0, where=np.isfinite(samples)))


def check_is_real(dtype: np.dtype) -> None:
    """Refuse complex numbers, text and the like."""
    if dtype.kind not in "biuf":
        raise InputError("It does not hold real numbers. For IQ data, save the envelope in dB.")


def is_default_grid(ijk_to_ras: np.ndarray) -> bool:
    """Whether it is the grid of an array that was saved bare, and perhaps flipped or cropped."""
    is_whole = np.allclose(ijk_to_ras, ijk_to_ras.round(), rtol=0, atol=1e-6)
    return is_whole and np.allclose(np.linalg.norm(ijk_to_ras[:3, :3], axis=0), 1)


def as_grey(colours: np.ndarray, hint: str = "") -> np.ndarray:
    """Grey that was stored as RGB or RGBA, along the last axis. `hint` ends the refusal."""
    if not (
        np.array_equal(colours[..., 0], colours[..., 1], equal_nan=True)
        and np.array_equal(colours[..., 0], colours[..., 2], equal_nan=True)
    ):
        raise InputError(
            "It is in colour, as with Doppler or a tinted map. Export the greyscale volume." + hint
        )
    return np.ascontiguousarray(colours[..., 0])
