"""The truth of a case as a draft, to show it and to correct it."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..core.case import Case
from ..core.curves import distances_mm, length_mm, nearest_curve, resample
from ..core.result import Instrument
from ..core.volume import nonzero_kji
from . import edits
from .draft import NO_VOXELS, Draft, Trace
from .snapping import echo_radius_mm

# Writing a curve as control points and reading it back moves it by less than this.
_SAME_CURVE_MM = 0.1


def draft_of_truth(case: Case, labels: Sequence[int] = ()) -> Draft:
    """Truth may be curves, a mask or both. Whichever is missing is made from the other.

    The instruments get the `labels`, or else count from 1. Nothing in it counts as corrected.
    """
    draft = Draft.blank(case.volume).with_traces(_traces_of_curves(case))
    if case.mask is None or not case.mask.any():
        for trace in draft.traces:
            radius_mm = echo_radius_mm(case.volume, trace.instrument.centreline_ras)
            wide = trace.with_instrument(radius_mm=radius_mm)
            draft = edits.redraw(draft.with_trace(wide), case.volume, trace.label)
    else:
        draft = _with_mask(draft, case.mask)
    if len(labels) == len(draft.traces):
        draft = draft.with_traces(
            trace.with_instrument(label=label)
            for label, trace in zip(labels, draft.traces, strict=True)
        )
    return replace(draft, predicted=draft.signatures)


def is_as_predicted(truth: Draft, prediction: Draft) -> bool:
    """Whether the prediction was accepted as it is, and nobody has changed the files since."""
    return len(truth.traces) == len(prediction.traces) and all(
        map(_is_same_trace, truth.traces, prediction.traces)
    )


def _traces_of_curves(case: Case) -> list[Trace]:
    """With the control points that they were given, and no mask yet."""
    traces: list[Trace] = []
    for index, points_ras in enumerate(case.centrelines_ras or ()):
        if length_mm(points_ras):
            instrument = Instrument(
                resample(points_ras, 1.0),
                radius_mm=1.0,
                confidence=1.0,
                label=len(traces) + 1,
                unseen_mm=case.unseen_mm.get(index, ()),
                marked_mm=case.unseen_mm.get(index, ()),
                tip_is_out_of_view=index in case.tips_out_of_view,
            )
            traces.append(Trace(instrument, points_ras, NO_VOXELS))
    return traces


def _with_mask(draft: Draft, mask: np.ndarray) -> Draft:
    voxels_kji = nonzero_kji(mask > 0)
    values = mask[tuple(voxels_kji.T)]
    if not draft.traces:
        for value in np.unique(values):
            draft = edits.add_from_mask(draft, voxels_kji[values == value])
        return draft
    lines_ras = [each.centreline_ras for each in draft.instruments]
    owners = nearest_curve(draft.grid.to_ras(voxels_kji), lines_ras)[0]
    # If each segment has a curve of its own, it stays whole where two instruments touch.
    segments, segment_of = np.unique(values, return_inverse=True)
    majorities = np.array([np.bincount(owners[values == value]).argmax() for value in segments])
    if sorted(majorities) == list(range(len(lines_ras))):
        owners = majorities[segment_of]
    return draft.with_traces(
        trace.with_voxels(voxels_kji[owners == index], draft.grid)
        for index, trace in enumerate(draft.traces)
    )


def _is_same_trace(first: Trace, second: Trace) -> bool:
    line_ras, other_ras = first.instrument.centreline_ras, second.instrument.centreline_ras
    shifts_ras = line_ras[[0, -1]] - other_ras[[0, -1]]
    ends_mm = np.linalg.norm(shifts_ras, axis=1)
    apart_mm = max(*ends_mm, *distances_mm(line_ras, other_ras))
    return apart_mm < _SAME_CURVE_MM and np.array_equal(first.voxels_kji, second.voxels_kji)
