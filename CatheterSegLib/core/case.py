"""A volume with its truth."""

from dataclasses import dataclass, field

import numpy as np

from .curves import distances_mm, resample
from .stretches import Stretches, is_beside
from .volume import Volume, nonzero_kji

# An annotator outlines an echo where it has fallen to this fraction of its ridge's grey level.
OUTLINE_FRACTION = 0.65
# Nothing is known of the voxels this near a stretch that is marked as unseen.
UNSEEN_REACH_MM = 5.0


@dataclass(frozen=True, eq=False)
class Case:
    """What is known about the instruments in `volume`. `None` means "not annotated"."""

    volume: Volume
    mask: np.ndarray | None
    """On the volume's grid: 0 background, n the nth instrument."""
    centrelines_ras: tuple[np.ndarray, ...] | None
    """One (n, 3) array for each instrument, tip first."""
    tips_out_of_view: frozenset[int] = frozenset()
    """The indices of the centrelines whose first point is only where they come into view."""
    unseen_mm: dict[int, Stretches] = field(default_factory=dict)
    """By the index of a centreline, where it is only presumed to run."""

    def is_unseen(self, points_ras: np.ndarray) -> np.ndarray:
        """For each point, whether it lies by a stretch that is marked as unseen."""
        is_unseen = np.zeros(len(points_ras), bool)
        for index, line_ras in enumerate(self.centrelines_ras or ()):
            if stretches := self.unseen_mm.get(index):
                is_near = distances_mm(points_ras, line_ras) <= UNSEEN_REACH_MM
                is_unseen |= is_near & is_beside(points_ras, line_ras, stretches)
        return is_unseen

    def shows_ends(self, index: int) -> np.ndarray:
        """Whether the tip, and whether the tail, of one centreline can be seen."""
        line_ras = (self.centrelines_ras or ())[index]
        is_shown = ~is_beside(line_ras[[0, -1]], line_ras, self.unseen_mm.get(index, ()))
        return is_shown & [index not in self.tips_out_of_view, True]

    def seen_points_ras(self, index: int, step_mm: float) -> np.ndarray:
        """Even points along one centreline, without those of its unseen stretches."""
        line_ras = (self.centrelines_ras or ())[index]
        points_ras = resample(line_ras, step_mm)
        return points_ras[~is_beside(points_ras, line_ras, self.unseen_mm.get(index, ()))]

    def without_unseen(self, mask: np.ndarray) -> np.ndarray:
        """A mask or scores on the volume's grid, cleared by the stretches marked as unseen."""
        if self.unseen_mm:
            mask, marked_kji = mask.copy(), nonzero_kji(mask)
            mask[tuple(marked_kji[self.is_unseen(self.volume.to_ras(marked_kji))].T)] = 0
        return mask
