"""Takes curves out of the scores, one at a time."""

from collections.abc import Iterator

import numpy as np
from scipy.spatial import KDTree

from ..core.probability_maps import ProbabilityMaps
from ..preprocessing.grid import Grid
from .ends import cut_at_marked_tip
from .ransac import Fitter
from .refinement import AXIS_REACH, ECHO_REACH, Fit, find_inliers, refine
from .ring_down import find_streaks
from .sparse import (
    PointCloud,
    dense_and_sparse,
    dense_cloud,
    heaviest_component,
    ridges,
    sparse_cloud,
)

MAX_CANDIDATES = 16
# About what 1 mm of sure centreline weighs. Less is not worth offering as a candidate.
SCRAP_MM3 = 2.5


def fit_curves(grid: Grid, maps: ProbabilityMaps, fitter: Fitter) -> list[Fit]:
    """The curves in the scores, in the grid's own frame."""
    voxel_mm = grid.voxel_mm
    if maps.axis is None:
        dense, sparse = dense_and_sparse(maps.echo, voxel_mm)
    else:
        dense = ridges(dense_cloud(maps.axis, voxel_mm), voxel_mm)
        sparse = sparse_cloud(dense, voxel_mm)
    fits = list(_one_by_one(dense, sparse, maps, voxel_mm, fitter))
    # A method that marks tips has learnt to tell ring-down, if it knows where the probe is.
    if maps.tip is not None and grid.sector.apex_mm is not None:
        return fits
    if not (streaks := list(find_streaks(fits, grid.sector))):
        return fits
    # Fit again without the streaks, so that the shafts can reach their tips.
    for streak in streaks:
        dense, sparse = streak.remove_from(dense), streak.remove_from(sparse)
    return list(_one_by_one(dense, sparse, maps, voxel_mm, fitter))


def _one_by_one(
    dense: PointCloud, sparse: PointCloud, maps: ProbabilityMaps, voxel_mm: float, fitter: Fitter
) -> Iterator[Fit]:
    """Fit a curve, remove the voxels that it explains, and repeat."""
    rng, reach = np.random.default_rng(0), ECHO_REACH if maps.axis is None else AXIS_REACH
    for _ in range(MAX_CANDIDATES):
        if not (len(dense) and len(sparse)):
            return
        # Given two neighbouring centrelines, a fitter would weave between them.
        clouds = (dense, sparse) if maps.axis is None else heaviest_component(dense, sparse)
        is_scrap = maps.axis is not None and clouds[1].weights.sum() * voxel_mm**3 < SCRAP_MM3
        if is_scrap or (curve_mm := fitter(*clouds, rng)) is None:
            return
        taken_mm = reach.radius_mm
        if fit := refine(curve_mm, dense, reach):
            if maps.tip is not None:
                fit = find_inliers(cut_at_marked_tip(fit, maps.tip, voxel_mm), dense, reach)
            yield fit
            # The edges of a wide ribbon must go too, or they come back as a second instrument.
            curve_mm, taken_mm = fit.curve_mm, max(taken_mm, 2.3 * fit.radius_mm(voxel_mm))
        taken = KDTree(curve_mm)
        dense, sparse = (
            cloud[np.isinf(taken.query(cloud.points_mm, distance_upper_bound=taken_mm)[0])]
            for cloud in (dense, sparse)
        )
