"""How likely a fitted curve is to be an instrument: a logistic function of its scores."""

from collections.abc import Sequence

import numpy as np
from scipy.special import expit

from ..core.curves import length_mm, tangents
from .refinement import Fit

# For a model that was not calibrated: even odds at 7 mm of sure scores, chosen on real recordings.
DEFAULT_WEIGHTS = (-2 * float(np.log(7.0)), 2.0, 0.0, 0.0)
# More bending than this counts no further against a curve, or no J-shaped wire would pass.
MAX_BEND_RAD = 1.0


def features(fit: Fit, voxel_mm: float) -> np.ndarray:
    """An instrument is a long, stiff run of good scores. Tissue gives blobs, scraps and kinks."""
    strength = fit.peaks().mean()
    evidence_mm = strength * (length_mm(fit.curve_mm) - fit.radius_mm(voxel_mm))
    bend_rad = np.linalg.norm(np.diff(tangents(fit.curve_mm), axis=0), axis=1).sum()
    return np.array([1, np.log(max(evidence_mm, 1e-3)), strength, min(bend_rad, MAX_BEND_RAD)])


def confidence(fit: Fit, voxel_mm: float, weights: Sequence[float] | None) -> float:
    """From 0 to 1, by a model's calibrated `weights`, or else by the default ones."""
    return float(expit(features(fit, voxel_mm) @ (weights or DEFAULT_WEIGHTS)))
