"""Curvature of the smoothed image: the Hessian's elements, and objectness (sections 2.1.1-2)."""

from itertools import combinations_with_replacement

import numpy as np
from scipy.ndimage import gaussian_filter1d

ALPHA = BETA = 0.5
GAMMA = 0.1
"""The curvature, in fractions of white, at which a shape begins to count."""
_TINY = 1e-12


def smooth(voxels: np.ndarray, sigma: float) -> np.ndarray:
    """A Gaussian filter as three matrix products: faster than scipy's, whatever its width."""
    along_k, along_j, along_i = (
        gaussian_filter1d(np.eye(side, dtype=np.float32), sigma, axis=0, mode="nearest")
        for side in voxels.shape
    )
    planes = along_j @ (voxels.reshape(-1, len(along_i)) @ along_i.T).reshape(voxels.shape)
    return (along_k @ planes.reshape(len(along_k), -1)).reshape(voxels.shape)


def hessian_at(blurred: np.ndarray, sigma: float, index_kji: np.ndarray) -> np.ndarray:
    """Rows xx, xy, xz, yy, yz, zz (z is depth), times sigma squared so that scales compare."""
    padded = np.pad(blurred, 1, mode="edge")
    steps = np.array([padded[0].size, padded.shape[2], 1])
    centres = (index_kji + 1) @ steps

    def on_both_sides(step: int) -> np.ndarray:
        return padded.take(centres + step) + padded.take(centres - step)

    middle = 2 * padded.take(centres)
    differences = [
        on_both_sides(a) - middle if a == b else (on_both_sides(a + b) - on_both_sides(a - b)) / 4
        for a, b in combinations_with_replacement(steps[::-1], 2)
    ]
    return np.float32(sigma**2) * np.array(differences)


def eigenvalues(hessian: np.ndarray) -> np.ndarray:
    """Three rows, from the least magnitude to the greatest. Cardano's formula, without LAPACK."""
    xx, xy, xz, yy, yz, zz = hessian
    mean = (xx + yy + zz) / 3
    xx, yy, zz = xx - mean, yy - mean, zz - mean
    spread = np.sqrt((xx**2 + yy**2 + zz**2 + 2 * (xy**2 + xz**2 + yz**2)) / 6) + _TINY
    determinant = xx * (yy * zz - yz**2) - xy * (xy * zz - yz * xz) + xz * (xy * yz - yy * xz)
    angle = np.arccos((determinant / (2 * spread * spread**2)).clip(-1, 1)) / 3
    high, low = (mean + 2 * spread * np.cos(angle + turn) for turn in (0, 2 * np.pi / 3))
    middle = 3 * mean - high - low

    greatest, other = _by_magnitude(low, high)
    second, least = _by_magnitude(middle, other)
    return np.array([least, second, greatest])


def objectness(hessian: np.ndarray, gamma: float = GAMMA) -> np.ndarray:
    """Rows: how much like a bright blob, tube and plate each point is, from 0 to 1 (Eq. 3)."""
    values = eigenvalues(hessian)
    least, second, greatest = np.abs(values) + _TINY
    roundness, flatness = least**2 / (second * greatest), (second / greatest) ** 2
    blob = -np.expm1(roundness / (-2 * ALPHA**2))
    tube = -np.expm1(flatness / (-2 * ALPHA**2)) * np.exp(roundness / (-2 * BETA**2))
    plate = np.exp(flatness / (-2 * BETA**2))
    strength = -np.expm1((values**2).sum(axis=0) / (-2 * gamma**2))
    is_bright = [(values[dimension:] < 0).all(axis=0) for dimension in range(3)]
    return np.array([blob, tube, plate]) * is_bright * strength


def _by_magnitude(first: np.ndarray, second: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    is_ordered = np.abs(first) >= np.abs(second)
    return np.where(is_ordered, first, second), np.where(is_ordered, second, first)
