"""Weighs each connected cluster of good scores as a whole. This step is ours, not the paper's.

Judged voxel by voxel, tissue yields hundreds of scraps, which a fitter would string into curves.
"""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage
from scipy.special import expit

from ...preprocessing.grid import Grid
from .hessian import smooth

SMOOTHING_VOXELS = 0.7
CLUSTER_SCORE = 0.25
MIN_VOXELS = 9
# The sector's edge cuts tissue into bright ridges. Deeper than this, it has no such effect.
EDGE_MM = 5.0
OWN_FEATURES = 7
"""Those that are not the mean of a feature."""


@dataclass(frozen=True, eq=False)
class Clusters:
    """The voxels of all clusters in one list, with their smoothed scores."""

    index_kji: np.ndarray
    scores: np.ndarray
    labels: np.ndarray
    """For each voxel, its cluster, from 0."""

    @classmethod
    def of(cls, scores: np.ndarray) -> "Clusters":
        """The connected regions of a volume of scores, once smoothed, without the tiny ones."""
        scores = smooth(scores, SMOOTHING_VOXELS)
        is_marked = scores > CLUSTER_SCORE
        labels = ndimage.label(is_marked)[0][is_marked]
        is_kept = np.bincount(labels)[labels] >= MIN_VOXELS
        numbers = np.unique(labels[is_kept], return_inverse=True)[1]
        return cls(np.argwhere(is_marked)[is_kept], scores[is_marked][is_kept], numbers)

    def means(self, values: np.ndarray) -> np.ndarray:
        """For each cluster, the mean of `values`, which has one entry for each voxel."""
        return np.bincount(self.labels, values) / np.bincount(self.labels)

    def features(self, grid: Grid, values: np.ndarray) -> np.ndarray:
        """`[feature, cluster]`: size, shape, scores, place, and each row's mean in `values`."""
        sizes = np.bincount(self.labels)
        offsets = [axis - self.means(axis)[self.labels] for axis in self.index_kji.T]
        covariances = np.array([[self.means(a * b) for a in offsets] for b in offsets]).T
        spreads = np.linalg.eigvalsh(covariances).T + 1 / 12  # a voxel's own variance
        peaks = np.zeros(len(sizes))
        np.maximum.at(peaks, self.labels, self.scores)
        depths_mm = grid.sector.depth_mm(self.index_kji * grid.voxel_mm).clip(0, EDGE_MM)
        means = map(self.means, [self.scores, depths_mm, *values])
        return np.array([np.log(sizes), *np.log(spreads), peaks, *means])

    def reweight(self, margins: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
        """The scores as a volume. A cluster at less than even odds fades in proportion."""
        weights = np.minimum(2 * expit(margins), 1)
        scores = np.zeros(shape, np.float32)
        scores[tuple(self.index_kji.T)] = self.scores * weights[self.labels]
        return scores
