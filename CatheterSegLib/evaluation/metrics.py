"""How well a result matches the truth of a case."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import linear_sum_assignment

from ..case import Case
from ..curves import distances_mm, resampled
from ..result import Result

FOUND_WITHIN_MM = 3.0


@dataclass(frozen=True)
class Scores:
    """`None` where the truth, or a result without instruments, cannot support the figure."""

    found: bool | None = None
    false_alarm: bool | None = None
    dice: float | None = None
    tip_error_mm: float | None = None


def score_case(result: Result, case: Case) -> Scores:
    """Judge the whole mask, and the best instrument against the true one that it is nearest to."""
    has_mask = case.mask is not None and case.mask.any()
    if not has_mask and not case.centrelines_ras:
        is_annotated = case.mask is not None or case.centrelines_ras is not None
        return Scores(false_alarm=bool(result.instruments) if is_annotated else None)
    overlap = dice(result.mask, case.mask) if case.mask is not None else None
    if not result.instruments:
        return Scores(found=False, dice=overlap)

    curve_ras = result.instruments[0].centreline_ras
    if case.centrelines_ras:
        true_ras = min(case.centrelines_ras, key=lambda true: distances_mm(curve_ras, true).mean())
        tip_error_mm = float(np.linalg.norm(curve_ras[0] - true_ras[0]))
        return Scores(found=follows(curve_ras, true_ras), dice=overlap, tip_error_mm=tip_error_mm)
    labelled_ras = case.volume.to_ras(np.argwhere(np.asarray(case.mask)))
    return Scores(found=_half_is_near(labelled_ras, curve_ras), dice=overlap)


def found_separately(result: Result, case: Case) -> list[bool]:
    """For each true centreline, whether an instrument of its own follows it."""
    true_curves = case.centrelines_ras or ()
    matches = np.reshape(
        [follows(each.centreline_ras, true) for true in true_curves for each in result.instruments],
        (len(true_curves), len(result.instruments)),
    )
    rows, columns = linear_sum_assignment(matches, maximize=True)
    return np.isin(range(len(true_curves)), rows[matches[rows, columns] > 0]).tolist()


def dice(mask: np.ndarray, truth: np.ndarray) -> float:
    """Of everything labelled. Two empty masks agree fully."""
    sizes = np.count_nonzero(mask) + np.count_nonzero(truth)
    return 2 * np.count_nonzero(np.logical_and(mask, truth)) / sizes if sizes else 1.0


def follows(curve: np.ndarray, true_curve: np.ndarray) -> bool:
    """Whether half of each curve lies near the other."""
    curve, true_curve = resampled(curve, 0.5), resampled(true_curve, 0.5)
    return _half_is_near(curve, true_curve) and _half_is_near(true_curve, curve)


def _half_is_near(points: np.ndarray, curve: np.ndarray) -> bool:
    return bool(np.median(distances_mm(points, curve)) <= FOUND_WITHIN_MM)
