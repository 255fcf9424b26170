"""The dense and sparse volumes of Yang et al. 2019 (section 2.3.1), as weighted points."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from ..core.volume import nonzero_kji
from ..utils.extremes import box_extremes

# A dim shaft scores below 0.5 voxel by voxel, yet is plain to see as a long line.
FAINT_SCORE = 0.2
_RIDGE_FRACTION = 0.68
_LINK_MM = 2.2


@dataclass(frozen=True, eq=False)
class PointCloud:
    """Points in the grid's own frame, each with a weight. It is indexed like an array."""

    points_mm: np.ndarray
    weights: np.ndarray

    def __len__(self) -> int:
        return len(self.weights)

    def __getitem__(self, chosen: np.ndarray | slice) -> "PointCloud":
        return PointCloud(self.points_mm[chosen], self.weights[chosen])

    def in_box_around(self, points_mm: np.ndarray, reach_mm: float) -> "PointCloud":
        """A quick first cut: it keeps at least all that are within reach of the points."""
        lows_mm, highs_mm = points_mm.min(axis=0) - reach_mm, points_mm.max(axis=0) + reach_mm
        limits = zip(self.points_mm.T, lows_mm, highs_mm, strict=True)
        k, j, i = ((mm >= low_mm) & (mm <= high_mm) for mm, low_mm, high_mm in limits)
        return self[np.flatnonzero(k & j & i)]

    def thin(self, max_count: int) -> "PointCloud":
        """Every few points, so that at most `max_count` are left."""
        return self[:: 1 + len(self) // (max_count + 1)]


def dense_cloud(scores: np.ndarray, voxel_mm: float) -> PointCloud:
    """The voxels that score at all well."""
    index_kji = nonzero_kji(scores > FAINT_SCORE)
    return PointCloud(index_kji * voxel_mm, scores[tuple(index_kji.T)].astype(float))


def ridges(cloud: PointCloud, voxel_mm: float) -> PointCloud:
    """The points that score nearly as well as any beside them. Close neighbours come apart."""
    if not len(cloud):
        return cloud
    local_kji = _pack((cloud.points_mm / voxel_mm).round().astype(int))
    box = np.zeros(np.max(local_kji, axis=1) + 1, np.float32)
    box[local_kji] = cloud.weights
    return cloud[cloud.weights >= _RIDGE_FRACTION * box_extremes(np.maximum, box, 3)[local_kji]]


def dense_and_sparse(scores: np.ndarray, voxel_mm: float) -> tuple[PointCloud, PointCloud]:
    """The two clouds that a fitter takes: well-scored voxels, and their sections' centres."""
    dense = dense_cloud(scores, voxel_mm)
    return dense, sparse_cloud(dense, voxel_mm)


def sparse_cloud(dense: PointCloud, voxel_mm: float) -> PointCloud:
    """The centres of a dense cloud's cross-sections (Algorithm 1).

    A centre weighs as much as the voxels that it stands for.
    """
    if not len(dense):
        return dense
    index_kji = (dense.points_mm / voxel_mm).round().astype(int)
    neighbours = np.ones((3, 3, 3), bool)
    clusters = label_components(index_kji, neighbours)
    dominant_axis = _dominant_axes(dense.points_mm, clusters)[clusters]

    sections = np.zeros(len(dense), int)
    for axis in np.unique(dominant_axis):
        in_plane = neighbours & (np.indices((3, 3, 3))[axis] == 1)
        sliced = dominant_axis == axis
        sections[sliced] = 3 * label_components(index_kji[sliced], in_plane) + axis
    sections = np.unique(sections, return_inverse=True)[1]
    return PointCloud(_means(dense.points_mm, sections), np.bincount(sections, dense.weights))


def heaviest_component(dense: PointCloud, sparse: PointCloud) -> tuple[PointCloud, PointCloud]:
    """The part of both clouds along the heaviest unbroken chain of centres."""
    centres = KDTree(sparse.points_mm)
    links = centres.sparse_distance_matrix(centres, _LINK_MM, output_type="coo_matrix")
    labels = connected_components(links)[1]
    component = sparse[labels == np.bincount(labels, sparse.weights).argmax()]
    away_mm = KDTree(component.points_mm).query(dense.points_mm, distance_upper_bound=_LINK_MM)[0]
    return dense[np.isfinite(away_mm)], component


def label_components(index_kji: np.ndarray, neighbours: np.ndarray) -> np.ndarray:
    """For each voxel, the number (from 0) of its connected component."""
    local_kji = _pack(index_kji)
    box = np.zeros(np.max(local_kji, axis=1) + 1, bool)
    box[local_kji] = True
    return ndimage.label(box, neighbours)[0][local_kji] - 1


def _pack(index_kji: np.ndarray) -> tuple[np.ndarray, ...]:
    """Indices into a small box in which just the same voxels touch: empty planes are left out."""
    packed = []
    for index in index_kji.T:
        is_filled = np.bincount(index - index.min()) > 0
        is_kept = is_filled | np.roll(is_filled, 1)
        packed.append(is_kept.cumsum()[index - index.min()] - 1)
    return tuple(packed)


def _dominant_axes(points: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """For each group, the array axis nearest to its first principal component."""
    offsets = points - _means(points, groups)[groups]
    products = (offsets[:, :, None] * offsets[:, None, :]).reshape(-1, 9)
    components = np.linalg.eigh(_means(products, groups).reshape(-1, 3, 3))[1]
    return np.abs(components[:, :, -1]).argmax(axis=1)


def _means(rows: np.ndarray, groups: np.ndarray) -> np.ndarray:
    sums = np.column_stack([np.bincount(groups, column) for column in rows.T])
    return sums / np.bincount(groups)[:, None]
