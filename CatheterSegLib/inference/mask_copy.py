"""The last frame's mask, kept for the instruments that the next frame does not show."""

from collections.abc import Sequence

import numpy as np

from ..core.result import Instrument
from ..core.volume import Volume
from ..fitting.masks import REACH_MM


class MaskCopy:
    """The part of a mask that its instruments can reach. Copying the whole would be slow."""

    def __init__(self, mask: Volume, instruments: Sequence[Instrument]) -> None:
        points_ras = np.concatenate([each.centreline_ras for each in instruments])
        self._box = tuple(map(slice, *mask.box_around(points_ras, REACH_MM)))
        self._labels = mask.voxels[self._box].copy()

    def carry_over(self, labels: Sequence[int], mask: np.ndarray) -> None:
        """Draw these labels into another mask on the same grid, where it is empty."""
        part = mask[self._box]
        np.copyto(part, self._labels, where=np.isin(self._labels, labels) & (part == 0))
