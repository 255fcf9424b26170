"""Voxel scores without learning, for the baselines: a filter, and a threshold set by rank."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ..core.probability_maps import ProbabilityMaps
from ..fitting.sparse import FAINT_SCORE
from ..io.models import Model
from ..preprocessing.grid import Grid
from ..utils.progress import Progress, silent
from .classic.hessian import hessian_at, objectness, smooth

# A weaker response, in fractions of white, is rounding or noise however it ranks.
MIN_RESPONSE = 0.05
LINE_SIGMA = 1.75
LINE_GAMMA = 0.25
VOXEL_MM = 0.8
# These scores mark scraps everywhere, so a gapless curve must count for more than a long one.
CONFIDENCE = (-4.0, 0.6, 4.0, 0.0)


def settings_for(method: str) -> Model:
    """What other methods read from their model files."""
    return Model(method, VOXEL_MM, 0.5, 1.0, {}, {}, {}, CONFIDENCE)


def contrast(voxels: np.ndarray) -> np.ndarray:
    """Grey less its surroundings. The originals take grey itself, and in a heart find the wall."""
    return smooth(voxels, 1) - smooth(voxels, 3)


def line_filter(voxels: np.ndarray) -> np.ndarray:
    """Frangi's measure at a catheter's scale, wherever there is any contrast."""
    index_kji = np.argwhere(contrast(voxels) > MIN_RESPONSE / 2)
    hessian = hessian_at(smooth(voxels, LINE_SIGMA), LINE_SIGMA, index_kji)
    response = np.zeros_like(voxels)
    response[tuple(index_kji.T)] = objectness(hessian, LINE_GAMMA)[1]
    return response


@dataclass(frozen=True)
class RankPredictor:
    """Keeps the voxels that respond most. Their strongest fifth scores 1."""

    respond: Callable[[np.ndarray], np.ndarray]
    kept_mm3: float
    device: str = "cpu"

    def score(self, grid: Grid, progress: Progress = silent) -> ProbabilityMaps:
        """Echo scores that rise from faint to 1 over the `kept_mm3` that respond most."""
        progress(0.1, "Filtering")
        response = self.respond(grid.voxels)
        count = round(self.kept_mm3 / grid.voxel_mm**3)
        kept = np.sort(response[response > MIN_RESPONSE])[-count:]
        if not len(kept):
            return ProbabilityMaps(np.zeros_like(response))
        scores = np.interp(response, np.quantile(kept, [0, 0.8]), [FAINT_SCORE, 1], left=0)
        return ProbabilityMaps(scores.astype(np.float32))
