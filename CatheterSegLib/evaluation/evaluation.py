"""The scores of several methods on the same cases, and what they add up to."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import combinations
from typing import Any

import numpy as np

from .detection import FrocPoint, froc_curve
from .matching import Matches
from .metrics import METRICS, Scores
from .overlays import Overlay
from .statistics import Interval, holm, mean_interval, paired_p_value, rate_interval

TESTED_METRICS = (
    "found", "false_instruments", "false_alarm", "dice", "hd95_mm", "tip_error_mm",
    "skeleton_error_mm", "voxel_f1",
)  # fmt: skip


@dataclass(frozen=True, eq=False)
class Row:
    """One method on one case."""

    case: str
    group: str
    method: str
    scores: Scores
    diagonal_mm: float
    """Of the volume: the distance that stands in for a miss."""
    is_answered: bool
    overlay: Overlay | None = None
    fold: int | None = None
    note: str = ""
    matches: Matches | None = None

    def value(self, metric: str) -> float | None:
        """A miss counts as the worst distance that the volume allows."""
        value = getattr(self.scores, metric)
        return None if value is None else self.diagonal_mm if np.isinf(value) else float(value)


@dataclass(frozen=True)
class Summary:
    """One metric of one method, over the cases that support it."""

    method: str
    metric: str
    cases: int
    unanswered: int
    """Cases with an instrument and no answer. They are in every figure but the last."""
    mean: float
    interval: Interval | None
    deviation: float | None
    median: float
    mean_when_found: float | None

    def __str__(self) -> str:
        metric = METRICS[self.metric]
        if metric.is_rate:
            return f"{round(self.mean * self.cases)}/{self.cases}"
        return f"{self.mean:.{metric.decimals}f}"


@dataclass(frozen=True)
class Difference:
    """`method` less `baseline`, on the cases that both have the metric for."""

    metric: str
    method: str
    baseline: str
    cases: int
    mean: float
    interval: Interval | None
    p_value: float | None
    holm_p_value: float | None = None
    """Adjusted over all pairs of methods."""


@dataclass(frozen=True, eq=False)
class Evaluation:
    """A row for each method on each case."""

    rows: tuple[Row, ...]
    provenance: dict[str, Any] = field(default_factory=dict)
    """For each method, what was run."""

    @property
    def methods(self) -> list[str]:
        """Their names, in the order in which they were run."""
        return list(dict.fromkeys(row.method for row in self.rows))

    @property
    def metrics(self) -> list[str]:
        """Those that any case supports."""
        return [name for name in METRICS if any(name == metric for _, metric in self.summaries)]

    def rows_of(self, method: str, metric: str | None = None) -> list[Row]:
        """With a `metric`, only the rows that have it."""
        rows = [row for row in self.rows if row.method == method]
        return [row for row in rows if metric is None or row.value(metric) is not None]

    def matches_of(self, method: str) -> list[Matches]:
        """For each case, which of the method's candidates are true."""
        return [row.matches for row in self.rows_of(method) if row.matches]

    @cached_property
    def froc_curves(self) -> dict[str, list[FrocPoint]]:
        """Of each method that offered any curve, if the cases hold any instrument."""
        curves = {method: froc_curve(self.matches_of(method)) for method in self.methods}
        return {method: curve for method, curve in curves.items() if curve}

    @cached_property
    def summaries(self) -> dict[tuple[str, str], Summary]:
        """By method and metric."""
        return {
            (method, metric): _summary(rows, metric)
            for method in self.methods
            for metric in METRICS
            if (rows := self.rows_of(method, metric))
        }

    @cached_property
    def differences(self) -> list[Difference]:
        """The paired comparisons of every two methods."""
        return [each for metric in TESTED_METRICS for each in self._differences_in(metric)]

    def table(self, metrics: Sequence[str] = tuple(METRICS)) -> list[list[str]]:
        """Headings, then each method's means as text. A metric that no case has is left out."""
        shown = list(filter(self.metrics.__contains__, metrics))
        return [["Method", *(METRICS[metric].title for metric in shown)]] + [
            [method, *(str(self.summaries.get((method, metric), "")) for metric in shown)]
            for method in self.methods
        ]

    def _differences_in(self, metric: str) -> list[Difference]:
        differences = []
        for baseline, method in combinations(self.methods, 2):
            baseline_of = {row.case: row for row in self.rows_of(baseline, metric)}
            if rows := [row for row in self.rows_of(method, metric) if row.case in baseline_of]:
                gaps = _values(rows, metric) - _values([baseline_of[r.case] for r in rows], metric)
                groups = [row.group for row in rows]
                figures = gaps.mean(), mean_interval(gaps, groups), paired_p_value(gaps, groups)
                differences.append(Difference(metric, method, baseline, len(rows), *figures))
        adjusted = iter(holm([each.p_value for each in differences if each.p_value is not None]))
        return [
            each if each.p_value is None else replace(each, holm_p_value=next(adjusted))
            for each in differences
        ]


def _values(rows: Sequence[Row], metric: str) -> np.ndarray:
    return np.array([row.value(metric) for row in rows], float)


def _summary(rows: Sequence[Row], metric: str) -> Summary:
    values, is_rate = _values(rows, metric), METRICS[metric].is_rate
    when_found = _values([row for row in rows if row.scores.found], metric)
    # With none at all, a bootstrap would claim that there can be none.
    is_binomial = is_rate or (metric == "false_instruments" and not values.any())
    return Summary(
        rows[0].method,
        metric,
        cases=len(rows),
        unanswered=sum(row.scores.found is False and not row.is_answered for row in rows),
        mean=float(values.mean()),
        interval=(rate_interval if is_binomial else mean_interval)(values, [r.group for r in rows]),
        deviation=float(values.std(ddof=1)) if len(values) > 1 else None,
        median=float(np.median(values)),
        mean_when_found=float(when_found.mean()) if len(when_found) and not is_rate else None,
    )
