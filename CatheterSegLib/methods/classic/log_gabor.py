"""The 3D log-Gabor filters (section 2.1.3), as kernels that are applied at chosen voxels only."""

from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft

from ...core.curves import unit

BANDWIDTH = 0.55
"""B over the centre frequency in Eq. 5: about two octaves."""
ANGULAR_SPREAD_DEG = 30
ANGLES_DEG = (15, 65, 115, 165)
REACH = 0.7
"""A kernel's radius, in wavelengths."""
_CACHED_VOXELS = 1 << 18

_up, _around = np.radians(np.meshgrid(ANGLES_DEG, ANGLES_DEG, indexing="ij")).reshape(2, -1)
DIRECTIONS_KJI = np.column_stack(
    [np.sin(_up), np.cos(_up) * np.sin(_around), np.cos(_up) * np.cos(_around)]
)


def log_gabor_at(voxels: np.ndarray, wavelength: int, index_kji: np.ndarray) -> np.ndarray:
    """One row for each direction: the real part of the response."""
    return filter_at(voxels, _kernels(wavelength), index_kji)


def filter_at(voxels: np.ndarray, bank: np.ndarray, index_kji: np.ndarray) -> np.ndarray:
    """`[kernel, voxel]`: the responses to a bank of cubic kernels."""
    side = bank.shape[1]
    cubes = sliding_window_view(np.pad(voxels, side // 2, mode="edge"), (side,) * 3)
    batches = np.array_split(index_kji, 1 + len(index_kji) * side**3 // _CACHED_VOXELS)
    weights = bank.reshape(len(bank), -1).T
    return np.concatenate([cubes[tuple(b.T)].reshape(-1, side**3) @ weights for b in batches]).T


@cache
def _kernels(wavelength: int) -> np.ndarray:
    radius = round(REACH * wavelength)
    ticks = fft.fftfreq(4 * radius + 1)
    frequencies = np.stack(np.meshgrid(ticks, ticks, ticks, indexing="ij"), axis=-1)
    octaves = np.log((wavelength * np.linalg.norm(frequencies, axis=-1)).clip(1e-9))
    angles = np.arccos(np.moveaxis(unit(frequencies) @ DIRECTIONS_KJI.T, -1, 0).clip(-1, 1))
    radial = (octaves / np.log(BANDWIDTH)) ** 2
    angular = (angles / np.radians(ANGULAR_SPREAD_DEG)) ** 2
    gains = np.exp(-(radial + angular) / 2)
    space = (1, 2, 3)
    middle = slice(radius, 3 * radius + 1)
    bank = fft.fftshift(fft.ifftn(gains, axes=space).real, space)[:, middle, middle, middle]
    # Cutting the tails off would let the mean grey level through, which log-Gabor must not.
    return (bank - bank.mean(axis=space, keepdims=True)).astype(np.float32)
