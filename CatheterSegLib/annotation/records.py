"""A draft as JSON values, for a scene or a file."""

from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np

from ..core.curves import length_mm, resample
from ..core.result import Instrument, control_points
from ..core.volume import Volume
from ..io.coordinates import swap_lps_ras
from ..utils.errors import InputError
from .draft import NO_VOXELS, Draft, Trace

FORMAT_VERSION = 3
Record = dict[str, Any]


def to_record(draft: Draft) -> Record:
    """Everything but the voxels, which a scene keeps in its mask."""
    return {
        "format_version": FORMAT_VERSION,
        "bounds_lps": bounds_lps(draft.grid),
        "instruments": [_entry(trace.instrument, trace.points_ras) for trace in draft.traces],
        "candidates": [_entry(c, control_points(c.centreline_ras)) for c in draft.candidates],
        "provenance": draft.provenance,
        "predicted": draft.predicted,
    }


def from_record(record: Record, grid: Volume) -> Draft:
    """The draft that a record describes, still without its voxels."""
    check_version(record)
    predicted = {int(label): numbers for label, numbers in record["predicted"].items()}
    traces = tuple(map(trace_of, record["instruments"]))
    if record["format_version"] < 3:
        methods = predicted if record["provenance"].get("method") else {}
        traces = tuple(_with_users_marks(each, methods.get(each.label, [])) for each in traces)
    return replace(
        Draft.blank(grid),
        traces=traces,
        candidates=tuple(trace_of(entry).instrument for entry in record["candidates"]),
        provenance=record["provenance"],
        predicted=predicted,
    )


def _with_users_marks(trace: Trace, predicted: list[float]) -> Trace:
    """Format 2 did not say whose a stretch was. One that is just as predicted is the method's."""
    gaps, each = set(pairwise(predicted)), trace.instrument
    marked_mm = tuple(stretch for stretch in each.unseen_mm if stretch not in gaps)
    return trace if each.is_bridged else trace.with_instrument(marked_mm=marked_mm)


def check_version(record: Record) -> None:
    """Refuse a format that this release does not know."""
    if record["format_version"] > FORMAT_VERSION:
        raise InputError("This result is from a newer CatheterSeg. Update to use it.")


def bounds_lps(grid: Volume) -> list[list[float]]:
    """Tells whether a record still belongs to a volume."""
    corners_lps = swap_lps_ras(grid.corners_ras)
    return [corners_lps.min(axis=0).tolist(), corners_lps.max(axis=0).tolist()]


def trace_of(entry: Record) -> Trace:
    """One of a record's instruments or candidates, without its voxels."""
    points_ras = swap_lps_ras(entry["points_lps"])
    line_ras = resample(points_ras, 1.0)
    # Format 1 had no marks, but said whether all of an instrument was unseen.
    unseen_mm = entry.get("unseen_mm", [(0.0, length_mm(line_ras))] * entry["is_bridged"])
    instrument = Instrument(
        line_ras,
        entry["radius_mm"],
        entry["confidence"],
        entry["label"],
        entry["is_bridged"],
        unseen_mm=tuple(map(tuple, unseen_mm)),
        tip_is_out_of_view=entry.get("tip_is_out_of_view", False),
        tip_confidence=entry.get("tip_confidence"),
        marked_mm=tuple(map(tuple, entry.get("marked_mm", ()))),
    )
    return Trace(instrument, points_ras, NO_VOXELS)


def _entry(instrument: Instrument, points_ras: np.ndarray) -> Record:
    return {
        "label": int(instrument.label),
        "points_lps": swap_lps_ras(points_ras).tolist(),
        "radius_mm": float(instrument.radius_mm),
        "confidence": float(instrument.confidence),
        "is_bridged": bool(instrument.is_bridged),
        "unseen_mm": instrument.unseen_mm,
        "marked_mm": instrument.marked_mm,
        "tip_is_out_of_view": instrument.tip_is_out_of_view,
        "tip_confidence": instrument.tip_confidence,
    }
