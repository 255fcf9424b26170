"""The grey scale of a working grid: which of the input's levels are black, and which white."""

import numpy as np
from scipy.ndimage import map_coordinates

from ..core.volume import Volume
from ..utils.extremes import box_extremes

BRIGHTEST = 1.275
"""White is 1. Glints may pass it, up to here."""
# A level that lies this fraction of the echo's range below all echo is a fill, and not black.
_FILL_GAP = 0.25


def as_numbers(voxels: np.ndarray, black: float | None = None) -> np.ndarray:
    """Bytes as they are, and all else as float32. Non-numbers become `black`, or the darkest."""
    if voxels.dtype == np.uint8:
        return voxels
    levels = voxels.astype(np.float32, copy=False)
    is_number = np.isfinite(levels)
    if is_number.all():
        return levels
    if black is None:
        black = float(levels[is_number].min()) if is_number.any() else 0
    return np.where(is_number, levels, np.float32(black))


def grey_at(image: Volume, points: np.ndarray, outside: float = 0) -> np.ndarray:
    """Trilinear float32 samples at `[..., 3]` points, given in the frame that `image` lies in."""
    index_kji = np.moveaxis(image.to_kji(points), -1, 0)
    return map_coordinates(image.voxels, index_kji, np.float32, order=1, cval=outside)


def black_level(thumbnail: np.ndarray) -> float:
    """The level of no echo. What surrounds the sector may be far below it, or just above."""
    black = float(thumbnail.min())
    for _ in range(2):  # a stray voxel may lie below the fill, too
        inner = inner_levels(thumbnail, black)
        if len(inner):
            floor, top = np.percentile(inner, [0.1, 99.9], method="lower").tolist()
            black = floor if 0 < _FILL_GAP * (top - floor) < floor - black else black
    # Spline resampling undershoots, so a flat, dark surround is black even if not darkest.
    span = white_level(thumbnail, black) - black
    surround = flat_surround(thumbnail, span)
    return surround if surround is not None and black < surround < black + span / 4 else black


def white_level(thumbnail: np.ndarray, black: float) -> float:
    """The 99.9th percentile of what is not black, so that a few glints do not set the scale."""
    lit = thumbnail[thumbnail > black]
    return float(np.percentile(lit, 99.9)) if len(lit) else black + 1


def inner_levels(thumbnail: np.ndarray, black: float) -> np.ndarray:
    """The levels away from the sector's edge. Empty if the echo is mostly edge, as wires are."""
    is_lit = thumbnail > black
    is_inner = box_extremes(np.minimum, is_lit, 3)
    return thumbnail[is_inner & (np.count_nonzero(is_inner) > 0.6 * np.count_nonzero(is_lit))]


def flat_surround(thumbnail: np.ndarray, span: float) -> float | None:
    """The one level that fills most of the array's faces, if any. `span` is the echo's range."""
    faces = np.concatenate([np.moveaxis(thumbnail, a, 0)[[0, -1]].ravel() for a in range(3)])
    is_flat = np.abs(faces - np.median(faces)) < 1e-3 * span
    return float(faces[is_flat].max()) if is_flat.mean() > 0.5 else None
