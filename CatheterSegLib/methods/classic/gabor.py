"""The Gabor filters of GF-SVM (after Pourtaherian et al. 2017), which Yang et al. 2021 compare."""

from functools import cache

import numpy as np

from .log_gabor import DIRECTIONS_KJI, REACH, filter_at

# Of the Gaussian envelope, in wavelengths: about one octave.
SIGMA = 0.5


def gabor_at(voxels: np.ndarray, wavelength: int, index_kji: np.ndarray) -> np.ndarray:
    """One row for each direction: the real part of the response, with the mean grey's share."""
    return filter_at(voxels, _kernels(wavelength), index_kji)


@cache
def _kernels(wavelength: int) -> np.ndarray:
    radius = round(REACH * wavelength)
    offsets = np.moveaxis(np.indices((2 * radius + 1,) * 3) - radius, 0, -1) / wavelength
    envelope = np.exp(-0.5 * np.square(offsets / SIGMA).sum(axis=-1))
    waves = np.moveaxis(np.cos(2 * np.pi * offsets @ DIRECTIONS_KJI.T), -1, 0)
    return (waves * envelope / envelope.sum()).astype(np.float32)
