"""Goes on boosting a trained model's stumps, with numpy alone, so that it runs in stock Slicer."""

import numpy as np
from scipy.special import expit

from ...methods.classic.classifiers import Stumps

SHRINKAGE = 0.3
# Added to a leaf's curvature, so that a handful of voxels cannot earn a large vote.
_L2_PENALTY = 5.0


def boost(stumps: Stumps, values: np.ndarray, is_instrument: np.ndarray, count: int) -> Stumps:
    """With `count` more, each a Newton step on the log loss. `values` is `[feature, voxel]`."""
    order = values.argsort(axis=1, kind="stable")
    ranked = np.take_along_axis(values, order, axis=1)
    can_split = ranked[:, :-1] < ranked[:, 1:]
    for _ in range(count):
        scores = expit(stumps.margins(values))
        residuals, curvatures = (
            _below_and_above(each[order])
            for each in (is_instrument - scores, scores * (1 - scores))
        )
        votes = residuals / (curvatures + _L2_PENALTY)
        gains = np.where(can_split, (votes * residuals).sum(axis=0), 0)
        feature, place = np.unravel_index(gains.argmax(), gains.shape)
        added = feature, ranked[feature, place], *(SHRINKAGE * votes[:, feature, place])
        stumps = Stumps(*map(_append, vars(stumps).values(), added))
    return stumps


def _below_and_above(ranked: np.ndarray) -> np.ndarray:
    """The sums on either side of each place where a feature could be split."""
    below = ranked.cumsum(axis=1, dtype=float)
    return np.array([below, below[:, -1:] - below])[..., :-1]


def _append(array: np.ndarray, value: np.number) -> np.ndarray:
    return np.append(array, value).astype(array.dtype)
