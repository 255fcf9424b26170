"""How well a result matches the truth of a case."""

from dataclasses import dataclass, field, fields
from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment

from ..core.case import Case
from ..core.curves import distances_mm, half_is_near
from ..core.result import Result
from ..core.volume import Volume
from .curve_errors import axis_end_point_error_mm, end_errors_mm, skeleton_points
from .matching import follows_truth, match_instruments, visible_curves
from .overlap import Confusion, hausdorff_mm, precision_at_fixed_recall


class Metric(NamedTuple):
    """How a figure is titled and printed."""

    title: str
    decimals: int = 3
    is_rate: bool = False
    """Each case gives a yes or a no."""


def _metric(title: str, decimals: int = 3, is_rate: bool = False) -> Any:  # noqa: ANN401
    return field(default=None, metadata={"metric": Metric(title, decimals, is_rate)})


@dataclass(frozen=True)
class Scores:
    """`None` where the truth cannot support a figure. With no answer, distances are infinite."""

    found: bool | None = _metric("Success rate", 2, is_rate=True)
    false_alarm: bool | None = _metric("False alarms", 2, is_rate=True)
    share_found: float | None = _metric("Share of instruments found", 2)
    false_instruments: int | None = _metric("False instruments per volume", 2)
    dice: float | None = _metric("Dice")
    precision: float | None = _metric("Precision")
    recall: float | None = _metric("Recall")
    specificity: float | None = _metric("Specificity", 5)
    f1: float | None = _metric("F1")
    hausdorff_mm: float | None = _metric("Hausdorff (mm)", 1)
    hd95_mm: float | None = _metric("HD95 (mm)", 1)
    tip_error_mm: float | None = _metric("Tip error (mm)", 1)
    end_point_error_mm: float | None = _metric("End-point error (mm)", 1)
    skeleton_error_mm: float | None = _metric("Skeleton error (mm)", 1)
    axis_end_point_error_mm: float | None = _metric("Axis end-point error (mm)", 1)
    voxel_f1: float | None = _metric("F1 before fitting")
    voxel_precision_75: float | None = _metric("Precision at 75% recall")
    time_s: float | None = _metric("Time (s)", 2)


METRICS: dict[str, Metric] = {each.name: each.metadata["metric"] for each in fields(Scores)}
HEADLINE_METRICS = (
    "found",
    "false_instruments",
    "false_alarm",
    "dice",
    "hd95_mm",
    "tip_error_mm",
    "time_s",
)
_CURVE_ERRORS = tuple(name for name in METRICS if name.endswith("_error_mm"))


def score_case(
    result: Result,
    case: Case,
    *,
    has_mask: bool = True,
    has_curves: bool = True,
    voxel_scores: Volume | None = None,
) -> Scores:
    """Judge the whole mask, and the best instrument against the true one that it is nearest to.

    A method that gives no masks, or no curves, is not judged by them. `voxel_scores` are its
    scores from before any curve is fitted. Nothing counts, for it or against it, by a stretch that
    the truth marks as unseen.
    """
    true_mask = case.mask if case.mask is not None and case.mask.any() else None
    if true_mask is None and not case.centrelines_ras:
        if not has_curves or (case.mask is None and case.centrelines_ras is None):
            return Scores()
        return Scores(false_alarm=has_answer(result), false_instruments=len(result.instruments))

    if case.centrelines_ras and not visible_curves(case):
        return Scores()
    if true_mask is not None and not (true_mask := case.without_unseen(true_mask)).any():
        true_mask = None

    figures: dict[str, Any] = {}
    if has_curves:
        false_count = match_instruments(result.instruments, (), case).false_count
        figures |= {"found": False, "false_instruments": false_count}
    if case.centrelines_ras and has_curves:
        figures |= _by_curves(result, case)
    elif result.instruments and has_curves:
        labelled_ras = case.volume.to_ras(np.argwhere(np.asarray(true_mask)))
        figures["found"] = half_is_near(labelled_ras, result.instruments[0].centreline_ras)
    if true_mask is not None and has_mask:
        figures |= _by_masks(case.without_unseen(result.mask), true_mask, case.volume)
    if true_mask is not None and voxel_scores is not None:
        scores = case.without_unseen(voxel_scores.resample_like(case.volume).voxels)
        figures["voxel_f1"] = dice(scores > 0.5, true_mask)
        figures["voxel_precision_75"] = precision_at_fixed_recall(scores, true_mask)
    return Scores(**figures)


def has_answer(result: Result) -> bool:
    """Whether the result marks anything, by a curve or by its mask."""
    return bool(result.instruments or result.mask.any())


def found_separately(result: Result, case: Case) -> list[bool]:
    """For each true centreline, whether an instrument of its own follows it."""
    true_curves = case.centrelines_ras or ()
    matches = np.reshape(
        [
            follows_truth(each.centreline_ras, case, index)
            for index in range(len(true_curves))
            for each in result.instruments
        ],
        (len(true_curves), len(result.instruments)),
    )
    rows, columns = linear_sum_assignment(matches, maximize=True)
    return np.isin(range(len(true_curves)), rows[matches[rows, columns] > 0]).tolist()


def dice(mask: np.ndarray, truth: np.ndarray) -> float:
    """Of everything labelled. Two empty masks agree fully."""
    return Confusion.of(mask, truth).dice


def _by_masks(mask: np.ndarray, truth: np.ndarray, grid: Volume) -> dict[str, float]:
    counts, (largest_mm, robust_mm) = Confusion.of(mask, truth), hausdorff_mm(mask, truth, grid)
    return {
        "dice": counts.dice,
        "precision": counts.precision,
        "recall": counts.recall,
        "specificity": counts.specificity,
        "f1": counts.dice,
        "hausdorff_mm": largest_mm,
        "hd95_mm": robust_mm,
    }


def _by_curves(result: Result, case: Case) -> dict[str, float | None]:
    visible = visible_curves(case)
    if not result.instruments:
        errors: dict[str, float | None] = dict.fromkeys(_CURVE_ERRORS, np.inf)
        has_tip = any(case.shows_ends(index)[0] for index in visible)
        return {"share_found": 0.0, **errors, "tip_error_mm": np.inf if has_tip else None}
    curve_ras = result.instruments[0].centreline_ras
    index = min(visible, key=lambda n: distances_mm(curve_ras, visible[n]).mean())
    true_ras, is_shown = visible[index], case.shows_ends(index)
    ends_mm, skeleton_ras = end_errors_mm(curve_ras, true_ras), skeleton_points(curve_ras)
    return {
        "found": follows_truth(curve_ras, case, index),
        "share_found": float(np.mean(np.take(found_separately(result, case), list(visible)))),
        "tip_error_mm": float(ends_mm[0]) if is_shown[0] else None,
        "end_point_error_mm": _mean(ends_mm[is_shown]),
        "skeleton_error_mm": _mean(
            distances_mm(skeleton_ras, true_ras)[~case.is_unseen(skeleton_ras)]
        ),
        "axis_end_point_error_mm": axis_end_point_error_mm(curve_ras, true_ras),
    }


def _mean(values: np.ndarray) -> float | None:
    return float(values.mean()) if len(values) else None
