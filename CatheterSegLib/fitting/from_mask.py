"""Curves for a mask that came without any, fitted as if it were a method's scores."""

import numpy as np

from ..core.probability_maps import ProbabilityMaps
from ..core.result import Instrument
from ..core.volume import Volume
from ..preprocessing.grid import Grid
from .extraction import fit_curves
from .instruments import find_candidates
from .ransac import spd_ransac

_FITTER = spd_ransac


def resample_mask(mask: Volume, grid: Grid, full: int = 1) -> np.ndarray:
    """How much of each voxel of `grid` is marked, from 0 to `full`, which is at most 255."""
    return mask.with_voxels(np.uint8(full) * (mask.voxels > 0)).resample_like(grid).voxels


def fit_centrelines_mm(grid: Grid, fractions: np.ndarray) -> list[np.ndarray]:
    """The curves through a resampled mask, in the grid's own frame. Either end may be first."""
    return [fit.curve_mm for fit in fit_curves(grid, ProbabilityMaps(fractions), _FITTER)]


def fit_instruments(grid: Grid, fractions: np.ndarray) -> tuple[Instrument, ...]:
    """The same curves, with their ends trimmed and their tips chosen from the image."""
    return find_candidates(grid, ProbabilityMaps(fractions), _FITTER)
