"""The three RANSAC fitters that Yang et al. 2019 compare (sections 2.3.2 and 3.3)."""

from collections.abc import Callable

import numpy as np
from scipy.spatial.distance import cdist

from ..core.curves import unit
from .sparse import PointCloud

Fitter = Callable[[PointCloud, PointCloud, np.random.Generator], np.ndarray | None]
"""From the dense and the sparse cloud to the likeliest curve, or `None` if they hold no curve."""

TRIALS = 600
INLIER_MM = 2.5
# The paper's 10 voxels, at its mean voxel size. Refinement follows tighter bends afterwards.
MAX_BULGE_MM = 6.0
_FINALISTS = 12
_SAMPLES = 32
_SOURCE_POINTS = 400


def spd_ransac(
    dense: PointCloud, sparse: PointCloud, rng: np.random.Generator, trials: int = TRIALS
) -> np.ndarray | None:
    """Draw control points from the sparse cloud, and keep the spline with most dense inliers."""
    sparse = sparse.thin(_SOURCE_POINTS)
    return (
        _choose_best(_draw_splines(sparse, trials, rng), sparse, dense)
        if len(sparse) >= 3
        else None
    )


def component_ransac(
    dense: PointCloud, sparse: PointCloud, rng: np.random.Generator
) -> np.ndarray | None:
    """For one connected run of centreline scores, where nearly every point is an inlier."""
    return spd_ransac(dense, sparse, rng, trials=80)


def three_point_ransac(
    dense: PointCloud, _sparse: PointCloud, rng: np.random.Generator
) -> np.ndarray | None:
    """The same splines, drawn from the dense cloud."""
    return spd_ransac(dense, _shuffle(dense, rng), rng)


def two_point_ransac(
    dense: PointCloud, _sparse: PointCloud, rng: np.random.Generator
) -> np.ndarray | None:
    """The straight segment between two dense points that has most inliers."""
    if len(dense) < 2:
        return None
    source = _shuffle(dense, rng).thin(_SOURCE_POINTS)
    ends_mm = source.points_mm[_draw_neighbours(source, 2, TRIALS, rng)]
    return _choose_best(np.linspace(ends_mm[:, 0], ends_mm[:, 1], _SAMPLES, axis=1), source, dense)


def three_point_splines(controls_mm: np.ndarray) -> np.ndarray:
    """Natural cubic splines by chord length: `[n, 3, xyz]` to `[n, samples, xyz]`."""
    first, middle, last = (controls_mm[:, [index]] for index in range(3))
    before = np.linalg.norm(middle - first, axis=2, keepdims=True)
    after = np.linalg.norm(last - middle, axis=2, keepdims=True)
    bend = 3 * ((last - middle) / after - (middle - first) / before) / (before + after)

    along = np.linspace(0, 1, _SAMPLES)[:, None] * (before + after)
    is_before = along < before
    end, span = np.where(is_before, first, last), np.where(is_before, before, after)
    inward = np.where(is_before, along, before + after - along) / span
    on_chord = end + inward * (middle - end)
    bulge = (inward**3 - inward) * span**2 * bend / 6
    return on_chord + bulge


def _draw_neighbours(
    cloud: PointCloud, size: int, trials: int, rng: np.random.Generator
) -> np.ndarray:
    """`[trial, size]`: a point and others, mostly near it, so that clutter wastes few trials."""
    firsts = rng.choice(len(cloud), trials, p=cloud.weights / cloud.weights.sum())
    apart_mm = cdist(cloud.points_mm[firsts], cloud.points_mm)
    # The first arrivals of an exponential race are a weighted draw without replacement.
    arrival_times = rng.exponential(size=apart_mm.shape) * np.exp(apart_mm / 15) / cloud.weights
    arrival_times[np.arange(trials), firsts] = np.inf
    return np.column_stack(
        [firsts, np.argpartition(arrival_times, size - 2, axis=1)[:, : size - 1]]
    )


def _shuffle(cloud: PointCloud, rng: np.random.Generator) -> PointCloud:
    """Voxels come in rows. Thinning them in that order could pick one side of a tube only."""
    return cloud[rng.permutation(len(cloud))]


def _draw_splines(source: PointCloud, trials: int, rng: np.random.Generator) -> np.ndarray:
    return plausible_splines(source.points_mm[_draw_neighbours(source, 3, trials, rng)])


def plausible_splines(triples_mm: np.ndarray) -> np.ndarray:
    """The splines through those of `[n, 3, xyz]` control points that do not bend too far."""
    controls_mm = _sort_along_axis(triples_mm)
    spans_mm = np.linalg.norm(np.diff(controls_mm, axis=1), axis=2)
    chords = unit(controls_mm[:, 2] - controls_mm[:, 0])
    to_middles_mm = controls_mm[:, 1] - controls_mm[:, 0]
    bulges_mm = np.linalg.norm(np.cross(to_middles_mm, chords), axis=1)
    plausible = (spans_mm.min(axis=1) > 0) & (bulges_mm <= MAX_BULGE_MM)
    return three_point_splines(controls_mm[plausible])


def _choose_best(curves_mm: np.ndarray, source: PointCloud, dense: PointCloud) -> np.ndarray | None:
    if not len(curves_mm):
        return None
    # The small cloud ranks the trials almost as the dense one does, at a fraction of the cost.
    finalists_mm = curves_mm[np.argsort(-_support(curves_mm, source), kind="stable")[:_FINALISTS]]
    return finalists_mm[_support(finalists_mm, dense.thin(8000)).argmax()]


def _sort_along_axis(triples_mm: np.ndarray) -> np.ndarray:
    """Each triple, sorted along its first principal component."""
    offsets = triples_mm - triples_mm.mean(axis=1, keepdims=True)
    principal = np.linalg.eigh(offsets.transpose(0, 2, 1) @ offsets)[1][:, :, -1:]
    return np.take_along_axis(triples_mm, np.argsort(offsets @ principal, axis=1), axis=1)


def _support(splines_mm: np.ndarray, cloud: PointCloud) -> np.ndarray:
    """The weight of each spline's inliers, times the fraction of it that has any.

    The second factor is ours: without it, the best spline joins unrelated blobs.
    """
    is_near = near_pairs(splines_mm, cloud)
    inlier_weights = (is_near.any(axis=1) * cloud.weights).sum(axis=1)
    covered_fractions = is_near.any(axis=2).mean(axis=1)
    return inlier_weights * covered_fractions


def near_pairs(splines_mm: np.ndarray, cloud: PointCloud) -> np.ndarray:
    """`[spline, sample, point]`: whether the two are within `INLIER_MM`."""
    samples, points = splines_mm.astype(np.float32), cloud.points_mm.astype(np.float32)
    # |sample - point| < INLIER_MM, expanded so that one matrix product serves all pairs.
    cross_terms = samples @ (2 * points.T) - (points**2).sum(axis=1)
    return cross_terms > (samples**2).sum(axis=2, keepdims=True) - INLIER_MM**2
