"""Which end of a curve is the tip."""

import numpy as np
from scipy.ndimage import map_coordinates

from ..sector import Outline
from ..volume import Volume
from .refinement import heading


def tip_first(curve_ras: np.ndarray, grid: Volume, outline: Outline) -> np.ndarray:
    """The curve, turned so that it starts at the end that looks more like a tip."""
    return max(
        curve_ras, curve_ras[::-1], key=lambda line: tip_cues(line, grid, outline) @ _WEIGHTS
    )


_WEIGHTS = np.array([3.0, -3.0, 3.0, 3.0])


def tip_cues(curve_ras: np.ndarray, grid: Volume, outline: Outline) -> np.ndarray:
    end_ras, forward = curve_ras[0], heading(curve_ras)
    ahead_ras = end_ras + np.arange(3, 10)[:, None] * forward
    inside = (outline.depth_mm(ahead_ras[:3]).mean() / 4 + 0.5).clip(0, 1)
    ahead = _grey(grid, ahead_ras).mean()
    end = _grey(grid, curve_ras[:3]).max()

    # Ring-down: a streak straight down the beam from the end, brighter than its surroundings.
    beam, *sideways = outline.frame_at(end_ras)
    behind_ras = end_ras + np.arange(4, 16)[:, None] * beam
    around_ras = behind_ras + 4.5 * np.array([*sideways, *np.negative(sideways)])[:, None]
    streak = np.median(_grey(grid, behind_ras) - np.sort(_grey(grid, around_ras), axis=0)[-2])
    return np.array([inside, ahead, end, max(streak, 0)])


def _grey(grid: Volume, points_ras: np.ndarray) -> np.ndarray:
    return map_coordinates(grid.voxels, np.moveaxis(grid.to_kji(points_ras), -1, 0), order=1)
