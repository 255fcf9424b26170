"""Makes a model's confidence a probability, on examples that it was not trained on."""

from collections.abc import Callable, Iterable
from dataclasses import replace

import numpy as np
from scipy.spatial import KDTree

from .evidence import Evidence
from .examples import Example
from .fitting.confidence import DEFAULT_WEIGHTS, features, fit_weights
from .fitting.instruments import fit_curves
from .fitting.ransac import Fitter
from .grid import Grid
from .io.models import Model

# A curve is true if half of it lies this near a true centreline.
TRUE_WITHIN_MM = 3.0


def with_calibrated_confidence(
    model: Model, score: Callable[[Grid], Evidence], fitter: Fitter, examples: Iterable[Example]
) -> Model:
    rows, is_true = [], []
    for example in examples:
        grid, axes = example.grid(model.voxel_mm), KDTree(example.axes_kji * model.voxel_mm)
        for fit in fit_curves(grid, score(grid), fitter):
            rows.append(features(fit, model.voxel_mm))
            is_true.append(np.median(axes.query(fit.curve_mm)[0]) <= TRUE_WITHIN_MM)
    table = np.reshape(rows, (-1, len(DEFAULT_WEIGHTS)))
    return replace(model, confidence=fit_weights(table, np.array(is_true)))
