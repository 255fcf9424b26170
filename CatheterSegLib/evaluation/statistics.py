"""Intervals and paired tests. Frames of one subject are alike, so the unit of both is the group."""

from collections.abc import Sequence

import numpy as np
from scipy.special import betaincinv

RESAMPLES = 9999
_TAILS = (0.025, 0.975)

Interval = tuple[float, float]


def mean_interval(values: np.ndarray, groups: Sequence[str]) -> Interval | None:
    """The 95% percentile bootstrap of the mean, drawing whole groups. One group gives none."""
    return ratio_interval(values, np.ones(len(values)), groups)


def ratio_interval(
    values: np.ndarray, counts: np.ndarray, groups: Sequence[str]
) -> Interval | None:
    """The same, for the sum of `values` over the sum of `counts`."""
    sums, sizes = _by_group(values, groups), _by_group(counts, groups)
    if len(sums) < 2:
        return None
    drawn = np.random.default_rng(0).integers(len(sums), size=(RESAMPLES, len(sums)))
    low, high = np.quantile(sums[drawn].sum(axis=1) / sizes[drawn].sum(axis=1).clip(1), _TAILS)
    return float(low), float(high)


def rate_interval(values: np.ndarray, groups: Sequence[str]) -> Interval | None:
    """Clopper-Pearson, with a trial for each group. A bootstrap would call 9 of 9 a certainty."""
    trials, rate = len(set(groups)), float(np.mean(values))
    if trials < 2:
        return None
    yes, no = rate * trials, (1 - rate) * trials
    low = betaincinv(yes, no + 1, _TAILS[0]) if yes else 0
    high = betaincinv(yes + 1, no, _TAILS[1]) if no else 1
    return float(low), float(high)


def paired_p_value(differences: np.ndarray, groups: Sequence[str]) -> float | None:
    """Two-sided, by flipping the sign of whole groups. For yes or no, it is McNemar's test."""
    from scipy.stats import permutation_test  # slow to import

    sums = _by_group(differences, groups)
    if len(sums) < 2:
        return None
    if len(sums := sums[sums != 0]) < 2:
        return 1.0
    test = permutation_test(
        (sums,), np.sum, permutation_type="samples", n_resamples=RESAMPLES, random_state=0
    )
    return float(test.pvalue)


def holm(p_values: Sequence[float]) -> list[float]:
    """Adjusted for the number of tests."""
    order = np.argsort(p_values)
    adjusted = np.maximum.accumulate(np.sort(p_values) * np.arange(len(order), 0, -1))
    return adjusted.clip(max=1)[np.argsort(order)].tolist()


def _by_group(values: np.ndarray, groups: Sequence[str]) -> np.ndarray:
    return np.bincount(np.unique(groups, return_inverse=True)[1], values)
