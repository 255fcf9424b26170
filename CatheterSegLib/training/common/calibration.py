"""Makes a model's confidence a probability, on examples that it was not trained on."""

from collections.abc import Callable, Iterable
from dataclasses import replace

import numpy as np
import scipy  # loads `optimize`, which is slow to import, only if it is used
from scipy.special import log_expit

from ...core.curves import follows
from ...core.probability_maps import ProbabilityMaps
from ...fitting.confidence import DEFAULT_WEIGHTS, features
from ...fitting.extraction import fit_curves
from ...io.models import Model
from ...methods.registry import find_method
from ...preprocessing.grid import Grid
from .examples import Example

_PULL_TO_DEFAULT = 0.03


def calibrate_confidence(
    model: Model, score: Callable[[Grid], ProbabilityMaps], examples: Iterable[Example]
) -> Model:
    """The model with new confidence weights, from the curves that its method fits to `score`."""
    fitter = find_method(model.method).fitter
    rows, is_true, counts = [], [], []
    for example in examples:
        grid, lines_mm = example.grid(model.voxel_mm), example.centrelines_mm(model.voxel_mm)
        counts.append(len(lines_mm))
        for fit in fit_curves(grid, score(grid), fitter):
            rows.append(features(fit, model.voxel_mm))
            is_true.append(any(follows(fit.curve_mm, line_mm) for line_mm in lines_mm))
    table = np.reshape(rows, (-1, len(DEFAULT_WEIGHTS)))
    offset, *weights = fit_weights(table, np.array(is_true))
    # Simulated volumes are crowded. A user's holds about one instrument, and the odds follow.
    crowding = max(1.0, sum(counts) / len(counts))
    return replace(model, confidence=(round(offset - float(np.log(crowding)), 3), *weights))


def fit_weights(rows: np.ndarray, is_true: np.ndarray) -> tuple[float, ...]:
    """Logistic regression on the features of curves. With few of them it stays near the default."""
    signs = np.where(is_true, 1, -1)

    def penalised_log_loss(weights: np.ndarray) -> float:
        penalty = _PULL_TO_DEFAULT * np.square(weights - DEFAULT_WEIGHTS).sum()
        return penalty - log_expit(signs * (rows @ weights)).sum()

    return tuple(scipy.optimize.minimize(penalised_log_loss, DEFAULT_WEIGHTS).x.round(3).tolist())
