"""Fits a classifier to the samples so far, and makes cascades of it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...methods.classic.cascade import Cascade
from ...utils.errors import InputError
from .estimators import as_arrays, make_estimator
from .recipe import ClassicRecipe
from .samples import Miner, Samples

# A negative is hard if it outscores this fraction of the instrument voxels.
HARD_FRACTION = 0.2
# The fraction of instrument voxels that each stage may drop while the model is still a draft.
DRAFT_LOSS = 0.002


@dataclass(frozen=True, eq=False)
class FittedClassifier:
    """A classifier, with the instrument voxels that it was fitted to."""

    draft: Cascade
    values: np.ndarray
    prominences: np.ndarray

    def cascade(self, min_margin: float, loss: float = DRAFT_LOSS) -> Cascade:
        """With floors that each drop `loss` of the instrument voxels above `min_margin`."""
        return self.draft.fit_floors(self.values, self.prominences, min_margin, loss)

    def miner(self) -> Miner:
        """What finds the next round's hard negatives."""
        hard_margin = float(np.quantile(self.draft.classifier.margins(self.values), HARD_FRACTION))
        return Miner(self.cascade(hard_margin), hard_margin)


def learn(recipe: ClassicRecipe, drawn: Sequence[Samples]) -> FittedClassifier:
    """Fit the recipe's classifier to all the samples, and keep only the features that it reads."""
    samples, features = Samples.concatenate(drawn), recipe.features()
    if len(np.unique(samples.is_instrument)) < 2:
        raise InputError("The cases to train on show no instrument. Add some that do.")
    estimator = make_estimator(recipe.classifier, recipe.seed)
    columns, classifier = as_arrays(estimator.fit(samples.values.T, samples.is_instrument))
    values = samples.values[columns][:, samples.is_instrument]
    draft = Cascade([features[n] for n in columns], classifier, np.median(values, 1), np.empty(0))
    return FittedClassifier(draft, values, samples.prominences[samples.is_instrument])
