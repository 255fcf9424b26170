"""The corrections. Points are in the volume's own RAS coordinates."""

from dataclasses import replace
from itertools import count

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from ..core.curves import arc_lengths_mm, cut_between, distances_mm, heading, length_mm, resample
from ..core.result import Instrument, control_points, instrument_name
from ..core.stretches import (
    MIN_GAP_MM,
    Stretches,
    cut_out,
    find_gaps,
    is_beside,
    is_within,
    merge,
    places_along_mm,
)
from ..core.volume import Volume
from ..utils.errors import InputError
from .centreline import centreline_ras
from .draft import NO_VOXELS, Draft, Trace, is_same
from .outline import nearest_stations, outline_kji
from .snapping import echo_radius_mm, snap_to_echo

SHORTEST_MM = 3.0
TRIM_REACH_MM = 5.0
# Where the curve has moved less than this, the mask stays as it was predicted or painted.
_UNMOVED_MM = 0.4


def reshape(draft: Draft, volume: Volume, label: int, points_ras: np.ndarray) -> Draft:
    """With the mask following new control points. Without a curve, the instrument goes."""
    if len(np.unique(points_ras, axis=0)) < 2:
        return delete(draft, label)
    old = draft.trace(label)
    new = old.through(points_ras)
    if old.instrument.is_bridged:  # whoever moves it has seen it
        new = new.with_instrument(is_bridged=False, unseen_mm=())
    old_ras, new_ras = old.instrument.centreline_ras, new.instrument.centreline_ras
    stays = distances_mm(old_ras, new_ras) <= _UNMOVED_MM
    kept_kji = old.voxels_kji[stays[nearest_stations(volume.to_ras(old.voxels_kji), old_ras)]]
    has_mask = stays[nearest_stations(new_ras, old_ras)]
    is_new = ~has_mask | (distances_mm(new_ras, old_ras) > _UNMOVED_MM)
    new_kji = outline_kji(volume, new_ras, old.instrument.radius_mm, is_new)
    return _with_voxels(draft, new, np.concatenate([kept_kji, new_kji]))


def redraw(draft: Draft, volume: Volume, label: int) -> Draft:
    """With a new mask along the whole curve, with no spurs, and no holes but those marked."""
    trace = draft.trace(label)
    line_ras, radius_mm = trace.instrument.centreline_ras, trace.instrument.radius_mm
    return _with_voxels(draft, trace, outline_kji(volume, line_ras, radius_mm))


def swap_ends(draft: Draft, label: int) -> Draft:
    """With the instrument's other end as its tip."""
    trace = draft.trace(label)
    turned = trace.through(trace.points_ras[::-1])
    return draft.with_trace(turned.with_instrument(tip_is_out_of_view=False))


def delete(draft: Draft, label: int) -> Draft:
    """Without the instrument. The others keep their labels."""
    gone = draft.trace(label)
    return draft.with_traces(trace for trace in draft.traces if trace is not gone)


def move_tip(draft: Draft, volume: Volume, label: int, point_ras: np.ndarray) -> Draft:
    """Trimmed at a point on the curve, or carried along the echo to one that is not."""
    check_inside(volume, point_ras)
    line_ras = resample(draft.trace(label).points_ras, 0.25)
    away_mm, station = KDTree(line_ras).query(point_ras)
    is_beyond = station == 0 and (point_ras - line_ras[0]) @ heading(line_ras) > 0
    if is_beyond or away_mm > TRIM_REACH_MM:
        line_ras = np.concatenate([snap_to_echo(volume, point_ras, line_ras[0])[:-1], line_ras])
    else:
        line_ras = cut_between(line_ras, arc_lengths_mm(line_ras)[station], length_mm(line_ras))
    _check_length(line_ras)
    return reshape(draft, volume, label, control_points(line_ras))


def move_tail(draft: Draft, volume: Volume, label: int, point_ras: np.ndarray) -> Draft:
    """As `move_tip`, at the other end."""
    old = draft.trace(label).instrument
    draft = swap_ends(move_tip(swap_ends(draft, label), volume, label, point_ras), label)
    of_tip = {"tip_is_out_of_view": old.tip_is_out_of_view, "tip_confidence": old.tip_confidence}
    return draft.with_trace(draft.trace(label).with_instrument(**of_tip))


def draw(draft: Draft, volume: Volume, tip_ras: np.ndarray, tail_ras: np.ndarray) -> Draft:
    """With a new instrument, which follows the echo between its two ends."""
    check_inside(volume, tip_ras, tail_ras)
    _check_length(np.array([tip_ras, tail_ras]))
    line_ras = snap_to_echo(volume, tip_ras, tail_ras)
    instrument = Instrument(line_ras, echo_radius_mm(volume, line_ras), 1.0, free_label(draft))
    return add(draft, volume, instrument)


def add(draft: Draft, volume: Volume, instrument: Instrument) -> Draft:
    """With an instrument under its own label, and a mask drawn along it."""
    return redraw(draft.with_trace(Trace.of(instrument, NO_VOXELS)), volume, instrument.label)


def join(draft: Draft, label: int, other: int) -> Draft:
    """With two instruments as one, linked at their nearest ends. The link is a gap in the mask.

    The tip is the first one's, unless that is the end that is linked.
    """
    if label == other:
        raise InputError("Choose two different instruments to join.")
    first, second = draft.trace(label), draft.trace(other)
    front_ras, back_ras = first.instrument.centreline_ras, second.instrument.centreline_ras
    apart_mm = cdist(front_ras[[0, -1]], back_ras[[0, -1]])
    own_end, other_end = np.unravel_index(apart_mm.argmin(), apart_mm.shape)
    back_ras = back_ras[::-1] if other_end else back_ras
    front_ras, back_ras = (front_ras, back_ras) if own_end else (back_ras[::-1], front_ras)
    line_ras = np.concatenate([front_ras, back_ras])
    joined = first.through(control_points(line_ras))
    fine_ras = joined.instrument.centreline_ras
    link_mm = places_along_mm(np.array([front_ras[-1], back_ras[0]]), fine_ras).tolist()
    other_part = second.instrument.along(fine_ras)
    unseen_mm = other_part.unseen_mm + ((link_mm[0], link_mm[1]),) * (
        link_mm[1] - link_mm[0] >= MIN_GAP_MM
    )
    joined = joined.with_instrument(
        unseen_mm=merge(joined.instrument.unseen_mm + unseen_mm),
        marked_mm=merge(joined.instrument.marked_mm + other_part.marked_mm),
        tip_is_out_of_view=first.instrument.tip_is_out_of_view and bool(own_end),
    )
    voxels_kji = np.concatenate([first.voxels_kji, second.voxels_kji])
    return _with_voxels(delete(draft, other), joined, voxels_kji)


def split(draft: Draft, label: int, point_ras: np.ndarray) -> Draft:
    """With an instrument cut in two at a point on it. The part with the tip keeps the label."""
    old = draft.trace(label)
    line_ras, (cut_mm,) = old.instrument.centreline_ras, _places_on_mm(old, point_ras)
    front_ras, back_ras = (
        cut_between(line_ras, 0, cut_mm),
        cut_between(line_ras, cut_mm, length_mm(line_ras)),
    )
    _check_length(front_ras)
    _check_length(back_ras)
    is_front = places_along_mm(draft.grid.to_ras(old.voxels_kji), line_ras) <= cut_mm
    front = old.through(control_points(front_ras))
    back = old.through(control_points(back_ras))
    back = back.with_instrument(label=free_label(draft), tip_is_out_of_view=False)
    draft = _with_voxels(draft, front, old.voxels_kji[is_front])
    return _with_voxels(draft, back, old.voxels_kji[~is_front])


def mark_unseen(draft: Draft, label: int, start_ras: np.ndarray, stop_ras: np.ndarray) -> Draft:
    """With the stretch between two points on the curve marked as unseen."""
    start_mm, stop_mm = sorted(_places_on_mm(draft.trace(label), start_ras, stop_ras))
    if stop_mm - start_mm < 1:
        raise InputError("Click on the curve at the two ends of the stretch.")
    return add_unseen(draft, label, ((start_mm, stop_mm),))


def add_unseen(draft: Draft, label: int, stretches: Stretches) -> Draft:
    """With more stretches marked as unseen. They have no mask, since they have no echo."""
    trace = draft.trace(label)
    earlier = () if trace.instrument.is_bridged else trace.instrument.unseen_mm
    marked = trace.with_instrument(
        unseen_mm=merge(earlier + stretches),
        marked_mm=merge(trace.instrument.marked_mm + stretches),
        is_bridged=False,
    )
    return _with_voxels(draft, marked, trace.voxels_kji)


def mark_seen(draft: Draft, volume: Volume, label: int) -> Draft:
    """With no stretch marked as unseen, and a mask drawn where they were."""
    trace = draft.trace(label)
    each = trace.instrument
    was_unseen = is_beside(each.centreline_ras, each.centreline_ras, each.unseen_mm)
    new_kji = outline_kji(volume, each.centreline_ras, each.radius_mm, was_unseen)
    seen = trace.with_instrument(unseen_mm=(), marked_mm=(), is_bridged=False)
    return _with_voxels(draft, seen, np.concatenate([trace.voxels_kji, new_kji]))


def mark_painted_as_seen(draft: Draft, before: Draft) -> Draft:
    """Where a mask has grown since `before` along an unseen stretch, that is unseen no more.

    Otherwise the paint would count for nothing, and the next edit would wipe it out.
    """
    for trace in draft.traces:
        each = trace.instrument
        if not (each.unseen_mm and each.label in before.labels):
            continue
        old = before.trace(each.label)
        is_repainted = len(trace.voxels_kji) > len(old.voxels_kji)
        has_same_marks = is_same(old.instrument.unseen_mm, each.unseen_mm)
        if not (is_repainted and has_same_marks and is_same(old.points_ras, trace.points_ras)):
            continue
        flat, old_flat = (
            np.ravel_multi_index(tuple(t.voxels_kji.T), draft.shape) for t in (trace, old)
        )
        painted_ras = draft.grid.to_ras(trace.voxels_kji[~np.isin(flat, old_flat)])
        along_mm = places_along_mm(painted_ras, each.centreline_ras)
        if is_within(along_mm, each.unseen_mm).any():
            unseen_mm = () if each.is_bridged else cut_out(each.unseen_mm, along_mm)
            marks = {"unseen_mm": unseen_mm, "marked_mm": cut_out(each.marked_mm, along_mm)}
            draft = draft.with_trace(trace.with_instrument(**marks, is_bridged=False))
    return draft


def mark_tip(draft: Draft, label: int, *, is_out_of_view: bool) -> Draft:
    """With the first point as the tip, or as only where the instrument comes into view."""
    return draft.with_trace(draft.trace(label).with_instrument(tip_is_out_of_view=is_out_of_view))


def accept_candidate(draft: Draft, volume: Volume, index: int, instead_of: int | None) -> Draft:
    """With a rejected candidate accepted. An instrument that it replaces takes its place."""
    if not 0 <= index < len(draft.candidates):
        raise InputError(f"There is no candidate {index + 1}.")
    candidates = list(draft.candidates)
    chosen = replace(candidates[index], label=instead_of or free_label(draft))
    candidates[index : index + 1] = [draft.trace(instead_of).instrument] if instead_of else []
    return add(replace(draft, candidates=tuple(candidates)), volume, chosen)


def refit(draft: Draft, label: int, voxels_kji: np.ndarray) -> Draft:
    """With the curve through these voxels, its tip at the end where it was. No voxels, no curve."""
    if not len(voxels_kji):
        return delete(draft, label)
    line_ras = centreline_ras(draft.grid.to_ras(voxels_kji))
    trace = Trace.of(Instrument(line_ras, 1.0, 1.0, label), NO_VOXELS)
    trace = trace.with_voxels(voxels_kji, draft.grid)
    if label in draft.labels:
        old, blur_mm = draft.trace(label).instrument, 2 * trace.instrument.radius_mm
        line_ras = _ending_as_before(line_ras, old.centreline_ras, blur_mm)
        trace = trace.through(control_points(line_ras))
        trace = trace.with_instrument(
            confidence=old.confidence,
            tip_is_out_of_view=old.tip_is_out_of_view,
            marked_mm=old.along(trace.instrument.centreline_ras).marked_mm,
        )
    each, voxels_ras = trace.instrument, draft.grid.to_ras(voxels_kji)
    marked_mm = cut_out(each.marked_mm, places_along_mm(voxels_ras, each.centreline_ras))
    unseen_mm = merge(find_gaps(each.centreline_ras, voxels_ras) + marked_mm)
    trace = trace.with_instrument(unseen_mm=unseen_mm, marked_mm=marked_mm)
    return draft.with_trace(trace.with_voxels(voxels_kji, draft.grid))


def add_from_mask(draft: Draft, voxels_kji: np.ndarray) -> Draft:
    """With a new instrument that has these voxels, whatever their shape, so that none is lost."""
    label = free_label(draft)
    try:
        return refit(draft, label, voxels_kji)
    except InputError:  # a first dab of paint, or a flood of it
        diagonal_ras = draft.grid.to_ras([voxels_kji.min(axis=0), voxels_kji.max(axis=0) + 1])
        return draft.with_trace(Trace.of(Instrument(diagonal_ras, 1.0, 1.0, label), voxels_kji))


def free_label(draft: Draft) -> int:
    """The lowest label that no instrument has."""
    return next(label for label in count(1) if label not in draft.labels)


def check_inside(volume: Volume, *points_ras: np.ndarray) -> None:
    """Refuse a point that lies outside the volume."""
    index_kji = volume.to_kji(np.array(points_ras))
    if not ((index_kji >= -0.5) & (index_kji <= np.subtract(volume.voxels.shape, 0.5))).all():
        raise InputError("That point is outside the volume.")


def _check_length(line_ras: np.ndarray) -> None:
    if length_mm(line_ras) < SHORTEST_MM:
        raise InputError(f"That would leave a curve of less than {SHORTEST_MM:g} mm.")


def _ending_as_before(line_ras: np.ndarray, old_ras: np.ndarray, blur_mm: float) -> np.ndarray:
    """An echo runs on past the device's ends, so an old end that is near the mask's stays."""
    if (line_ras[0] - line_ras[-1]) @ (old_ras[0] - old_ras[-1]) < 0:
        line_ras = line_ras[::-1]
    fine_ras = resample(line_ras, 0.1)
    along_mm = arc_lengths_mm(fine_ras)
    old_mm, new_mm = along_mm[KDTree(fine_ras).query(old_ras[[0, -1]])[1]], along_mm[[0, -1]]
    is_near = np.abs(old_mm - new_mm) < min(blur_mm, along_mm[-1] / 3)
    return cut_between(fine_ras, *np.where(is_near, old_mm, new_mm))


def _places_on_mm(trace: Trace, *points_ras: np.ndarray) -> list[float]:
    line_ras = trace.instrument.centreline_ras
    if distances_mm(np.array(points_ras), line_ras).max() > TRIM_REACH_MM:
        raise InputError(f"Click on the curve of {instrument_name(trace.label)}.")
    return places_along_mm(np.array(points_ras), line_ras).tolist()


def _with_voxels(draft: Draft, trace: Trace, voxels_kji: np.ndarray) -> Draft:
    """The trace gets the voxels that no other instrument has, and no user has ruled out."""
    if (each := trace.instrument).unseen_mm and not each.is_bridged:
        along_mm = places_along_mm(draft.grid.to_ras(voxels_kji), each.centreline_ras)
        voxels_kji = voxels_kji[~is_within(along_mm, each.marked_mm)]
        gaps_mm = cut_out(each.unseen_mm, along_mm)  # a gap that has been filled is none
        trace = trace.with_instrument(unseen_mm=merge(gaps_mm + each.marked_mm))
    others_kji = [other.voxels_kji for other in draft.traces if other.label != trace.label]
    own, taken = (
        np.ravel_multi_index(tuple(index_kji.T), draft.shape)
        for index_kji in (voxels_kji, np.concatenate([NO_VOXELS, *others_kji]))
    )
    own.sort()  # `np.setdiff1d` takes several times as long, which a drag would feel
    free = own[(np.diff(own, prepend=-1) > 0) & ~np.isin(own, taken)]
    free_kji = np.column_stack(np.unravel_index(free, draft.shape))
    return draft.with_trace(trace.with_voxels(free_kji, draft.grid))
