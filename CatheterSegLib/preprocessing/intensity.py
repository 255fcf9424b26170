"""The grey scale of a working grid: which of the input's levels are black, and which white."""

import numpy as np
from scipy.ndimage import map_coordinates

from ..core.volume import Volume

BRIGHTEST = 1.275
"""White is 1. Glints may pass it, up to here."""


def as_numbers(voxels: np.ndarray, black: float | None = None) -> np.ndarray:
    """Bytes as they are, and all else as float32. Non-numbers become `black`, or the darkest."""
    if voxels.dtype == np.uint8:
        return voxels
    levels = voxels.astype(np.float32, copy=False)
    is_number = np.isfinite(levels)
    if is_number.all():
        return levels
    if black is None:
        black = levels[is_number].min() if is_number.any() else 0
    return np.where(is_number, levels, np.float32(black))


def grey_at(image: Volume, points: np.ndarray, outside: float = 0) -> np.ndarray:
    """Trilinear float32 samples at `[..., 3]` points, given in the frame that `image` lies in."""
    index_kji = np.moveaxis(image.to_kji(points), -1, 0)
    return map_coordinates(image.voxels, index_kji, np.float32, order=1, cval=outside)


def black_level(voxels: np.ndarray, darkest: float, brightest: float) -> float:
    """Spline resampling undershoots, so a flat, dark surround is black even if not darkest."""
    faces = np.concatenate([np.moveaxis(voxels, a, 0)[[0, -1], ::3, ::3].ravel() for a in range(3)])
    surround, span = float(np.median(faces)), brightest - darkest
    is_flat = np.abs(faces - surround) < 1e-3 * span
    if darkest < surround < darkest + 0.25 * span and is_flat.mean() > 0.5:
        return float(faces[is_flat].max())
    return darkest


def white_level(voxels: np.ndarray, black: float) -> float:
    """The 99.9th percentile of what is not black, so that a few glints do not set the scale."""
    lit = voxels[voxels > black]
    return float(np.percentile(lit, 99.9)) if len(lit) else black + 1
