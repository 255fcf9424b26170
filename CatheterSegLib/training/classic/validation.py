"""How well a classifier does on whole volumes, where instrument voxels are rare."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from ...methods.classic.cascade import Cascade
from ...methods.classic.features import FeatureImage
from ..common.examples import Example
from ..common.f_score import best_f_level

# A model file holds its threshold as a probability, which past here would round to 1.
_MAX_MARGIN = 25


class LabelledMargins(NamedTuple):
    """A classifier's margins with the truth at the same voxels, for choosing a threshold."""

    margins: np.ndarray
    is_instrument: np.ndarray
    dropped: int = 0
    """Instrument voxels that got no margin."""

    @classmethod
    def of(cls, cascade: Cascade, examples: Iterable[Example]) -> "LabelledMargins":
        """Classify whole examples, and count the instrument voxels that the cascade drops."""
        margins, truths, instrument_voxels = [], [], 0
        for example in examples:
            survivors = cascade.margins(FeatureImage(example.brightness))
            margins.append(survivors.values)
            truths.append(example.mask[tuple(survivors.index_kji.T)])
            instrument_voxels += int(np.count_nonzero(example.mask))
        is_instrument = np.concatenate(truths)
        return cls(np.concatenate(margins), is_instrument, instrument_voxels - is_instrument.sum())

    def best_f_score(self, recall_weight: float = 1) -> tuple[float, float]:
        """The highest of any threshold, and the least margin that this threshold accepts."""
        if not self.is_instrument.any():
            return 0.0, 0.0
        cuts, level = np.unique(self.margins, return_inverse=True)
        instrument = np.bincount(level, self.is_instrument)
        background = np.bincount(level) - instrument
        score, best = best_f_level(instrument, background, recall_weight, self.dropped)
        return score, float(cuts[best].clip(-_MAX_MARGIN, _MAX_MARGIN))
