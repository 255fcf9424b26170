"""Curves, tips and masks as the papers make them, with none of our additions."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..core.curves import nearest_curve, resample_evenly
from ..core.result import Instrument
from ..core.volume import Volume, nonzero_kji
from ..preprocessing.grid import Grid
from .ransac import Fitter, near_pairs, plausible_splines
from .sparse import PointCloud, dense_and_sparse

THRESHOLD = 0.5
"""Every method's scores are scaled so that its tuned threshold lies here."""
# Yang et al. 2019 give no number of trials. Most draws bend too far, and cost next to nothing.
_DRAWS, _TRIALS = 100_000, 2000
_COUNTED_VOXELS = 8000
_TRIALS_AT_ONCE = 10


def spd_ransac(
    dense: PointCloud, sparse: PointCloud, rng: np.random.Generator
) -> np.ndarray | None:
    """Control points from anywhere in the sparse cloud, and the spline with most dense inliers."""
    triples_mm = sparse.points_mm[rng.integers(len(sparse), size=(_DRAWS, 3))]
    return _most_inliers(plausible_splines(triples_mm)[:_TRIALS], dense, rng)


def three_point_ransac(
    dense: PointCloud, _sparse: PointCloud, rng: np.random.Generator
) -> np.ndarray | None:
    """The same splines, drawn from the dense cloud."""
    return spd_ransac(dense, dense, rng)


def two_point_ransac(
    dense: PointCloud, _sparse: PointCloud, rng: np.random.Generator
) -> np.ndarray | None:
    """The straight segment between two dense points that has most inliers."""
    first_mm, last_mm = dense.points_mm[rng.integers(len(dense), size=(2, _TRIALS))]
    segments_mm = np.linspace(first_mm, last_mm, 32, axis=1)
    return _most_inliers(segments_mm[(first_mm != last_mm).any(axis=1)], dense, rng)


def _most_inliers(
    curves_mm: np.ndarray, dense: PointCloud, rng: np.random.Generator
) -> np.ndarray | None:
    if not len(curves_mm):
        return None
    counted = dense[rng.permutation(len(dense))[:_COUNTED_VOXELS]]
    batches = np.array_split(curves_mm, 1 + len(curves_mm) // _TRIALS_AT_ONCE)
    counts = [near_pairs(batch, counted).any(axis=1).sum(axis=1) for batch in batches]
    return curves_mm[np.concatenate(counts).argmax()]


def fit_one_curve(scores: np.ndarray, voxel_mm: float, fitter: Fitter) -> np.ndarray | None:
    """The fitter's curve through the thresholded scores, in the grid's own frame."""
    dense, sparse = dense_and_sparse((scores > THRESHOLD).astype(np.float32), voxel_mm)
    curve_mm = fitter(dense, sparse, np.random.default_rng(0)) if len(dense) else None
    return None if curve_mm is None else resample_evenly(curve_mm, 1.0)


def turn_by_border(instrument: Instrument, grid: Grid) -> Instrument:
    """The tip rule of Yang et al. 2019 (section 3.3): the end farther from the image's border."""
    line_ras = instrument.centreline_ras
    first_mm, last_mm = grid.sector.depth_mm(grid.to_kji(line_ras[[0, -1]]) * grid.voxel_mm)
    line_ras = line_ras if first_mm >= last_mm else line_ras[::-1]
    return replace(instrument, centreline_ras=line_ras, tip_confidence=None)


def label_by_threshold(
    instruments: Sequence[Instrument], scores: Volume, image: Volume, reach_mm: float
) -> np.ndarray:
    """Voxels of `image` above the threshold, labelled as the nearest curve within reach."""
    mask = np.zeros(image.voxels.shape, np.uint8)
    marked_kji = nonzero_kji(scores.resample_like(image).voxels > THRESHOLD)
    if instruments and len(marked_kji):
        lines_ras = [each.centreline_ras for each in instruments]
        nearest, _ = nearest_curve(image.to_ras(marked_kji), lines_ras, reach_mm)
        for index, each in enumerate(instruments):
            mask[tuple(marked_kji[nearest == index].T)] = each.label
    return mask
