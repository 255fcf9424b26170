"""Fits a classifier to the samples so far, and makes cascades of it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...methods.classic.cascade import Cascade
from ...utils.errors import InputError
from .estimators import as_arrays, new_estimator
from .recipe import ClassicRecipe
from .samples import Miner, Samples

# A negative is hard if it outscores this share of the instrument voxels.
HARD_SHARE = 0.2
# The share of instrument voxels that each stage may drop while the model is still a draft.
DRAFT_LOSS = 0.002


@dataclass(frozen=True, eq=False)
class Learnt:
    """A classifier, with the instrument voxels that it was fitted to."""

    draft: Cascade
    values: np.ndarray
    prominences: np.ndarray

    def cascade(self, least_margin: float, loss: float = DRAFT_LOSS) -> Cascade:
        return self.draft.with_floors(self.values, self.prominences, least_margin, loss)

    def miner(self) -> Miner:
        hard_margin = float(np.quantile(self.draft.classifier.margins(self.values), HARD_SHARE))
        return Miner(self.cascade(hard_margin), hard_margin)


def learn(recipe: ClassicRecipe, drawn: Sequence[Samples]) -> Learnt:
    samples, features = Samples.joined(drawn), recipe.features()
    if len(np.unique(samples.is_instrument)) < 2:
        raise InputError("The cases to train on show no instrument. Add some that do.")
    estimator = new_estimator(recipe.classifier, recipe.seed)
    columns, classifier = as_arrays(estimator.fit(samples.values.T, samples.is_instrument))
    values = samples.values[columns][:, samples.is_instrument]
    draft = Cascade([features[n] for n in columns], classifier, np.median(values, 1), np.empty(0))
    return Learnt(draft, values, samples.prominences[samples.is_instrument])
