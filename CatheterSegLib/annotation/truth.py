"""Between a draft and the truth of a case."""

from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import numpy as np

from ..core.case import Case
from ..core.curves import distances_mm, length_mm, nearest_curve, resample
from ..core.result import instrument_name
from ..core.volume import Volume, nonzero_kji
from ..io.atomic import atomically
from ..io.markups import write_curves
from ..io.segmentations import write_segmentation
from ..utils.errors import InputError
from . import edits
from .draft import Draft, Trace

# Writing a curve as control points and reading it back moves it by less than this.
_SAME_CURVE_MM = 0.1


def write_truth(draft: Draft, paths: tuple[Path, Path]) -> None:
    """The nth curve gets the label n. Neither file is replaced until both are written."""
    for trace in draft.traces:
        if not len(trace.voxels_kji):
            raise InputError(
                f"{instrument_name(trace.label)} has a curve but no mask. Paint it, or delete it."
            )
    result = draft.with_traces(
        replace(trace, instrument=replace(trace.instrument, label=label))
        for label, trace in enumerate(draft.traces, start=1)
    ).as_result()
    with ExitStack() as stack:
        mask, curves = (stack.enter_context(atomically(path)) for path in paths)
        labels = [each.label for each in result.instruments]
        write_segmentation(Volume(result.mask, result.ijk_to_ras), labels, mask)
        write_curves([each.centreline_ras for each in result.instruments], curves)


def draft_of_truth(case: Case) -> Draft:
    """Truth may be curves, a mask or both. Whichever is missing is made from the other."""
    volume, draft = case.volume, Draft.blank(case.volume)
    lines_ras = [resample(line, 1.0) for line in case.centrelines_ras or () if length_mm(line)]
    for line_ras in lines_ras:
        draft = edits.add_curve(draft, volume, line_ras)
    if case.mask is None or not case.mask.any():
        return draft

    voxels_kji = nonzero_kji(case.mask > 0)
    labels = case.mask[tuple(voxels_kji.T)]
    if not lines_ras:
        for label in np.unique(labels):
            draft = edits.add_from_mask(draft, voxels_kji[labels == label])
        return draft
    if set(labels.tolist()) != set(draft.labels):
        labels = nearest_curve(volume.to_ras(voxels_kji), lines_ras)[0] + 1
    return draft.with_traces(
        replace(trace, voxels_kji=voxels_kji[labels == trace.label]) for trace in draft.traces
    )


def is_as_predicted(truth: Draft, prediction: Draft) -> bool:
    """Whether the prediction was accepted as it is, and nobody has changed the files since."""
    return len(truth.traces) == len(prediction.traces) and all(
        map(_is_same_trace, truth.traces, prediction.traces)
    )


def _is_same_trace(first: Trace, second: Trace) -> bool:
    line_ras, other_ras = first.instrument.centreline_ras, second.instrument.centreline_ras
    ends_mm = np.linalg.norm(line_ras[[0, -1]] - other_ras[[0, -1]], axis=1)
    apart_mm = max(*ends_mm, *distances_mm(line_ras, other_ras))
    return apart_mm < _SAME_CURVE_MM and np.array_equal(first.voxels_kji, second.voxels_kji)
