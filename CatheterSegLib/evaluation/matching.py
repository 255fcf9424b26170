"""Which of the instruments that a method offers are true ones."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from ..core.case import Case
from ..core.curves import FOUND_WITHIN_MM, half_is_near, resample
from ..core.result import Instrument


class Matches(NamedTuple):
    """A case's candidates, best first. Those that count neither way are left out."""

    true_count: int
    confidences: tuple[float, ...]
    is_hit: tuple[bool, ...]
    accepted: int
    """How many, from the first, the method reported."""

    @property
    def hits(self) -> int:
        """Among those reported."""
        return sum(self.is_hit[: self.accepted])

    @property
    def false_count(self) -> int:
        """Among those reported."""
        return self.accepted - self.hits


def match_instruments(
    accepted: Sequence[Instrument], rejected: Sequence[Instrument], case: Case
) -> Matches:
    """Each true instrument goes to the first candidate that follows it. Any other is false."""
    truth = _Curves(case) if case.centrelines_ras else _Labels(case)
    unmatched, verdicts = list(truth.instruments), []
    for place, candidate in enumerate((*accepted, *rejected)):
        curve_ras = candidate.centreline_ras
        hit = next((each for each in unmatched if truth.is_followed(each, curve_ras)), None)
        if hit is not None:
            unmatched.remove(hit)
        elif truth.cannot_judge(curve_ras):
            continue
        confidence = float(np.nan_to_num(candidate.confidence, nan=1))  # stored curves have none
        verdicts.append((confidence, hit is not None, place < len(accepted)))
    confidences, is_hit, is_accepted = zip(*verdicts, strict=True) if verdicts else ((), (), ())
    return Matches(len(truth.instruments), confidences, is_hit, sum(is_accepted))


def visible_curves(case: Case) -> dict[int, np.ndarray]:
    """The true centrelines that are seen at least in part, by their indices."""
    lines_ras = enumerate(case.centrelines_ras or ())
    return {n: line_ras for n, line_ras in lines_ras if len(case.seen_points_ras(n, 0.5))}


def follows_truth(curve_ras: np.ndarray, case: Case, index: int) -> bool:
    """Whether half of each curve lies near the other, leaving out what is unseen."""
    points_ras, true_ras = resample(curve_ras, 0.5), (case.centrelines_ras or ())[index]
    pairs = (
        (points_ras[~case.is_unseen(points_ras)], true_ras),
        (case.seen_points_ras(index, 0.5), curve_ras),
    )
    return all(len(points) and half_is_near(points, curve) for points, curve in pairs)


class _Curves:
    def __init__(self, case: Case) -> None:
        self._case, self.instruments = case, list(visible_curves(case))

    def is_followed(self, index: int, curve_ras: np.ndarray) -> bool:
        return follows_truth(curve_ras, self._case, index)

    def cannot_judge(self, curve_ras: np.ndarray) -> bool:
        return bool(self._case.is_unseen(curve_ras).mean() > 0.5)


class _Labels:
    """The truth of a case that has no curves, which may be that it is empty."""

    def __init__(self, case: Case) -> None:
        mask = np.zeros((0, 0, 0), int) if case.mask is None else case.mask
        self._labels, self._points_ras = mask[mask > 0], case.volume.to_ras(np.argwhere(mask))
        self.instruments = np.unique(self._labels).tolist()

    def is_followed(self, label: int, curve_ras: np.ndarray) -> bool:
        return half_is_near(self._points_ras[self._labels == label], curve_ras)

    def cannot_judge(self, curve_ras: np.ndarray) -> bool:
        """One label may hold several instruments, so a curve on it is never called false."""
        return bool(np.median(KDTree(self._points_ras).query(curve_ras)[0]) <= FOUND_WITHIN_MM)
