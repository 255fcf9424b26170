"""Follows an instrument's echo from one frame to the next, by matching the blocks around it."""

import numpy as np
import scipy  # loads `signal`, which is slow to import, only if it is used

from ..core.curves import arc_lengths_mm, resample_evenly
from ..core.volume import Volume
from ..preprocessing.intensity import as_numbers

# All blocks are sampled at 1 mm.
_BLOCK_MM = 5
_SEARCH_MM = 9
_ANCHOR_STEP_MM = 10.0
# What a move of `_SEARCH_MM` costs in correlation: from rest, and from the other anchors' move.
_MOVE_COST, _BEND_COST = 0.1, 1.0
_MIN_CORRELATION = 0.5
_MOVES_MM = np.moveaxis(np.mgrid[(slice(-_SEARCH_MM, _SEARCH_MM + 1),) * 3], 0, -1).reshape(-1, 3)


def follow_echo(line_ras: np.ndarray, before: Volume, after: Volume) -> np.ndarray | None:
    """Where a finely sampled line has moved to, or `None` if nothing there looks like it."""
    anchors_ras = resample_evenly(line_ras, _ANCHOR_STEP_MM)
    correlations = np.array([_correlate(point, before, after) for point in anchors_ras])
    common_mm = _best_move_mm(correlations.mean(axis=0), np.zeros(3), _MOVE_COST)
    moves_mm = np.array([_best_move_mm(each, common_mm, _BEND_COST) for each in correlations])
    if correlations.max(axis=1).mean() < _MIN_CORRELATION:
        return None
    # A catheter is stiff, so its move changes slowly along it.
    degree = min(2, len(anchors_ras) - 2)
    weights = np.polynomial.polynomial.polyfit(arc_lengths_mm(anchors_ras), moves_mm, degree)
    return line_ras + np.polynomial.polynomial.polyval(arc_lengths_mm(line_ras), weights).T


def _best_move_mm(correlations: np.ndarray, expected_mm: np.ndarray, cost: float) -> np.ndarray:
    surprise = ((_MOVES_MM - expected_mm) ** 2).sum(axis=1) / _SEARCH_MM**2
    return _MOVES_MM[(correlations - cost * surprise).argmax()]


def _correlate(centre_ras: np.ndarray, before: Volume, after: Volume) -> np.ndarray:
    """For each of the moves, how well the block around a point matches where it would land."""
    block, area = (
        _cube(before, centre_ras, _BLOCK_MM),
        _cube(after, centre_ras, _BLOCK_MM + _SEARCH_MM),
    )
    block -= block.mean()
    products, sums, squares = (
        scipy.signal.correlate(field, kernel, "valid", "fft")
        for field, kernel in (
            (area, block),
            (area, np.ones_like(block)),
            (area**2, np.ones_like(block)),
        )
    )
    spreads = np.sqrt(np.maximum(squares - sums**2 / block.size, 1e-6 * squares.max()))
    return (products / (spreads * np.linalg.norm(block) + 1e-12)).ravel()


def _cube(volume: Volume, centre_ras: np.ndarray, reach_mm: int) -> np.ndarray:
    grid = Volume.from_steps(np.empty((2 * reach_mm + 1,) * 3), np.eye(3), centre_ras - reach_mm)
    box = volume.around(grid.corners_ras)
    grey = as_numbers(box.voxels).astype(np.float32)
    sampled = box.with_voxels(grey - grey.min()).resample_like(grid).voxels
    return scipy.ndimage.gaussian_filter(sampled.astype(float), 0.7)  # speckle does not travel
