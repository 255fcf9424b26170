"""Sets a model's threshold and sharpness on examples that it was not trained on.

Class weights and the focal term both distort raw scores, while curve fitting reads them as odds.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import expit, log_expit

from ...io.models import Model
from ...methods.registry import Predictor
from ...utils.progress import Progress, silent
from ..common.examples import Example
from ..common.f_score import best_f_level

_LOGIT_EDGES = np.linspace(-10, 10, 401)


def calibrate_scores(
    raw: Model, predictor: Predictor, examples: Sequence[Example], progress: Progress
) -> Model:
    """The model with the threshold of the best Dice, and the sharpness of the least entropy."""
    instrument, background = np.zeros((2, len(_LOGIT_EDGES) - 1))
    for index, example in enumerate(examples):
        progress(index / len(examples), "Calibrating")
        scores = predictor.score(example.grid(raw.voxel_mm), silent).echo
        scores, truth = scores.clip(max=expit(_LOGIT_EDGES[-2])), example.mask
        # Voxels outside the patches of interest score 0, and fall below the first bin.
        instrument += np.histogram(scores[truth], expit(_LOGIT_EDGES))[0]
        background += np.histogram(scores[~truth], expit(_LOGIT_EDGES))[0]
    threshold_logit, sharpness = fit_histograms(instrument, background)
    return replace(raw, threshold=round(expit(threshold_logit), 3), sharpness=round(sharpness, 3))


def fit_histograms(instrument: np.ndarray, background: np.ndarray) -> tuple[float, float]:
    """The logit above which Dice is highest, and the slope around it with the least entropy."""
    _, best = best_f_level(instrument, background, dropped=1)  # so that Dice is never 0 / 0
    threshold_logit = np.clip(_LOGIT_EDGES[best], -4, 4)
    margins = (_LOGIT_EDGES[:-1] + _LOGIT_EDGES[1:]) / 2 - threshold_logit

    def entropy(slope: float) -> float:
        return -(instrument @ log_expit(slope * margins) + background @ log_expit(-slope * margins))

    return float(threshold_logit), float(minimize_scalar(entropy, bounds=(0.2, 5)).x)
