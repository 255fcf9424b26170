"""Detection over all the instruments of all cases: the FROC curve, and F1."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .matching import Matches
from .statistics import Interval, ratio_interval


class FrocPoint(NamedTuple):
    """What is reported if every candidate of at least this confidence is."""

    confidence: float
    hit_rate: float
    false_per_volume: float


def froc_curve(cases: Sequence[Matches]) -> list[FrocPoint]:
    """A point for each confidence, from the highest. There is none if no case has an instrument."""
    if not (true_count := sum(each.true_count for each in cases)):
        return []
    confidences = np.array([value for each in cases for value in each.confidences])
    is_hit = np.array([value for each in cases for value in each.is_hit], float)
    levels, level = np.unique(-confidences, return_inverse=True)
    hits, false = (np.bincount(level, each).cumsum() for each in (is_hit, 1 - is_hit))
    points = np.column_stack([-levels, hits / true_count, false / len(cases)])
    return [FrocPoint(*point) for point in points.tolist()]


def operating_point(cases: Sequence[Matches]) -> tuple[float, float]:
    """The hit rate and the false instruments per volume of what the method did report."""
    hits, false, true = np.sum([(c.hits, c.false_count, c.true_count) for c in cases], axis=0)
    return int(hits) / max(int(true), 1), int(false) / len(cases)


def detection_f1(cases: Sequence[Matches], groups: Sequence[str]) -> tuple[float, Interval | None]:
    """Twice the hits, over the true and the reported instruments together; and its interval."""
    doubled = np.array([2 * each.hits for each in cases])
    totals = np.array([each.true_count + each.accepted for each in cases])
    return int(doubled.sum()) / max(int(totals.sum()), 1), ratio_interval(doubled, totals, groups)
