"""Figures that compare masks voxel by voxel. Any label above 0 counts as instrument."""

from typing import NamedTuple

import numpy as np
from scipy.ndimage import binary_erosion
from scipy.spatial import KDTree

from ..core.volume import Volume

# The recall at which Yang et al. 2019 compare the precision of their features.
FIXED_RECALL = 0.75


class Confusion(NamedTuple):
    """The counts of true positive, false positive, false negative and all voxels."""

    tp: int
    fp: int
    fn: int
    voxels: int

    @classmethod
    def of(cls, mask: np.ndarray, truth: np.ndarray) -> "Confusion":
        """Count them for a mask against its truth."""
        tp = int(np.count_nonzero(np.logical_and(mask, truth)))
        marked, true = (int(np.count_nonzero(each)) for each in (mask, truth))
        return cls(tp, marked - tp, true - tp, truth.size)

    @property
    def dice(self) -> float:
        """Also the F1 score of the voxels. Two empty masks agree fully."""
        sizes = 2 * self.tp + self.fp + self.fn
        return 2 * self.tp / sizes if sizes else 1.0

    @property
    def precision(self) -> float:
        """0 for an empty mask, so that giving no answer earns nothing."""
        return self.tp / max(self.tp + self.fp, 1)

    @property
    def recall(self) -> float:
        """The fraction of the true voxels that are marked."""
        return self.tp / max(self.tp + self.fn, 1)

    @property
    def specificity(self) -> float:
        """The fraction of the background that is left unmarked."""
        return 1 - self.fp / max(self.voxels - self.tp - self.fn, 1)


def hausdorff_mm(mask: np.ndarray, truth: np.ndarray, grid: Volume) -> tuple[float, float]:
    """The Hausdorff distance, and its robust form. Both are infinite if a mask is empty.

    The first is between all voxels (Yang et al. 2021, Eq. 5). The second is the larger of the
    two 95th percentiles of the distance from one surface to the other.
    """
    if not (mask.any() and truth.any()):
        return np.inf, np.inf
    both_kji = np.argwhere(np.logical_or(mask, truth))
    box = tuple(map(slice, both_kji.min(axis=0), both_kji.max(axis=0) + 1))
    solids = mask[box] > 0, truth[box] > 0
    surfaces = [KDTree(grid.to_ras(np.argwhere(each & ~binary_erosion(each)))) for each in solids]
    largest, robust = [], []
    for own, other in ((0, 1), (1, 0)):
        outside_ras = grid.to_ras(np.argwhere(solids[own] & ~solids[other]))
        largest.append(surfaces[other].query(outside_ras)[0].max(initial=0))
        robust.append(np.percentile(surfaces[other].query(surfaces[own].data)[0], 95))
    return float(max(largest)), float(max(robust))


def precision_at_fixed_recall(scores: np.ndarray, truth: np.ndarray) -> float:
    """At the highest threshold that keeps `FIXED_RECALL` of the instrument's voxels."""
    descending = np.sort(scores[truth > 0])[::-1]
    threshold = descending[int(np.ceil(FIXED_RECALL * len(descending))) - 1]
    return Confusion.of(scores >= threshold, truth).precision
