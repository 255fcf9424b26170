"""Straight-line fitters from before RANSAC, which Yang et al. 2021 compare in their Table 7."""

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from ..core.curves import frame_around, unit
from .sparse import PointCloud

NEAR_LINE_MM = 2.5
TOUCHING_MM = 1.2
MIN_CLUSTER_POINTS = 30
HOUGH_PAIRS = 60_000
HOUGH_PAIR_MM = (6.0, 30.0)
HOUGH_CELL_SINE = 0.2
CELL_MM = 3.0
PROJECTION_DIRECTIONS = 200
_MAX_POINTS = 3000


def most_elongated_cluster(
    dense: PointCloud, _sparse: PointCloud, _rng: np.random.Generator
) -> np.ndarray | None:
    """The axis of the cluster whose first principal variance most exceeds its second."""
    pairs = KDTree(dense.points_mm).query_pairs(TOUCHING_MM, output_type="ndarray")
    links = coo_array((np.ones(len(pairs)), pairs.T), shape=(len(dense), len(dense)))
    labels = connected_components(links, directed=False)[1]
    large = np.flatnonzero(np.bincount(labels) >= MIN_CLUSTER_POINTS)
    if not len(large):
        return None
    clusters = [dense[labels == label] for label in large]
    variances, axes = np.linalg.eigh([np.cov(cluster.points_mm.T) for cluster in clusters])
    best = (variances[:, 2] / (variances[:, 1] + 0.1)).argmax()
    return _segment(clusters[best], clusters[best].points_mm.mean(axis=0), axes[best, :, 2])


def randomised_hough(
    dense: PointCloud, _sparse: PointCloud, rng: np.random.Generator
) -> np.ndarray | None:
    """Random pairs of points each vote for the line through them, and the fullest cell wins."""
    drawn = rng.choice(len(dense), (2, HOUGH_PAIRS), p=dense.weights / dense.weights.sum())
    first_mm, second_mm = dense.points_mm[drawn]
    apart_mm = np.linalg.norm(second_mm - first_mm, axis=1)
    is_usable = (apart_mm > HOUGH_PAIR_MM[0]) & (apart_mm < HOUGH_PAIR_MM[1])
    if not is_usable.any():
        return None
    directions = unit(second_mm - first_mm)[is_usable]
    main_axes = np.abs(directions).argmax(axis=1, keepdims=True)
    directions *= np.sign(np.take_along_axis(directions, main_axes, axis=1))
    middles_mm = (first_mm + second_mm)[is_usable] / 2
    moments_mm = np.cross(middles_mm - dense.points_mm.mean(axis=0), directions)
    cells = np.floor(np.hstack([directions / HOUGH_CELL_SINE, moments_mm / (2 * CELL_MM)]))
    cell = np.unique(cells, axis=0, return_inverse=True)[1].ravel()
    won = cell == np.bincount(cell).argmax()
    return _segment(dense, middles_mm[won].mean(axis=0), unit(directions[won].mean(axis=0)))


def brightest_projection(
    dense: PointCloud, _sparse: PointCloud, rng: np.random.Generator
) -> np.ndarray | None:
    """Parallel integral projection: the line with the largest sum, sought coarsely, then finely."""
    cloud = dense[rng.permutation(len(dense))[:_MAX_POINTS]]
    heights = (np.arange(PROJECTION_DIRECTIONS) + 0.5) / PROJECTION_DIRECTIONS
    turns = np.arange(PROJECTION_DIRECTIONS) * np.pi * (3 - np.sqrt(5))
    rims = np.sqrt(1 - heights**2)
    directions = np.column_stack([heights, rims * np.cos(turns), rims * np.sin(turns)])
    for _ in range(2):
        sums, points_mm = zip(*(_brightest_ray(cloud, each) for each in directions), strict=True)
        point_mm, direction = points_mm[np.argmax(sums)], directions[np.argmax(sums)]
        directions = unit(direction + 0.05 * (np.array(list(np.ndindex(3, 3, 3))) - 1))
    return _segment(dense, point_mm, direction)


def _brightest_ray(cloud: PointCloud, direction: np.ndarray) -> tuple[float, np.ndarray]:
    """The largest sum over a ray that is one cell wide, and a point on that ray."""
    across = frame_around(direction, np.eye(3)[np.abs(direction).argmin()])[1:]
    seen_mm = cloud.points_mm @ across.T
    low_mm = seen_mm.min(axis=0)
    # Half cells, summed in fours, so that no ray is split by where the cells happen to lie.
    pixels = ((seen_mm - low_mm) * (2 / CELL_MM)).astype(int).T
    shape = pixels.max(axis=1) + 2
    view = np.bincount(pixels[0] * shape[1] + pixels[1], cloud.weights, shape.prod()).reshape(shape)
    sums = view[1:, 1:] + view[1:, :-1] + view[:-1, 1:] + view[:-1, :-1]
    peak = np.add(np.unravel_index(sums.argmax(), sums.shape), 1)
    return sums.max(), (low_mm + peak * CELL_MM / 2) @ across


def _segment(cloud: PointCloud, point_mm: np.ndarray, direction: np.ndarray) -> np.ndarray | None:
    """The stretch of a line that has points near it, in steps of about 1 mm."""
    offsets_mm = cloud.points_mm - point_mm
    is_near = np.linalg.norm(np.cross(offsets_mm, direction), axis=1) <= NEAR_LINE_MM
    along_mm = offsets_mm[is_near] @ direction
    if not is_near.any() or (length_mm := np.ptp(along_mm)) < 1:
        return None
    ticks_mm = np.linspace(along_mm.min(), along_mm.max(), 2 + int(length_mm))
    return point_mm + ticks_mm[:, None] * direction
