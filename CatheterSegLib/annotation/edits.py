"""The corrections. Points are in the volume's own RAS coordinates."""

from dataclasses import replace
from itertools import count

import numpy as np
from scipy.spatial import KDTree

from ..core.curves import arc_lengths_mm, cut_between, distances_mm, heading, length_mm, resample
from ..core.result import Instrument, control_points
from ..core.volume import Volume
from ..utils.errors import InputError
from .centreline import centreline_ras
from .draft import NO_VOXELS, Draft, Trace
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
    old_ras, new_ras = old.instrument.centreline_ras, new.instrument.centreline_ras
    stays = distances_mm(old_ras, new_ras) <= _UNMOVED_MM
    kept_kji = old.voxels_kji[stays[nearest_stations(volume.to_ras(old.voxels_kji), old_ras)]]
    has_mask = stays[nearest_stations(new_ras, old_ras)]
    is_new = ~has_mask | (distances_mm(new_ras, old_ras) > _UNMOVED_MM)
    new_kji = outline_kji(volume, new_ras, old.instrument.radius_mm, is_new)
    return _with_voxels(draft, new, np.concatenate([kept_kji, new_kji]))


def redraw(draft: Draft, volume: Volume, label: int) -> Draft:
    """With a new mask along the whole curve, which rids it of spurs and holes."""
    trace = draft.trace(label)
    line_ras, radius_mm = trace.instrument.centreline_ras, trace.instrument.radius_mm
    return _with_voxels(draft, trace, outline_kji(volume, line_ras, radius_mm))


def swap_ends(draft: Draft, label: int) -> Draft:
    """With the instrument's other end as its tip."""
    trace = draft.trace(label)
    return draft.with_trace(trace.through(trace.points_ras[::-1]))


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
    return swap_ends(move_tip(swap_ends(draft, label), volume, label, point_ras), label)


def draw(draft: Draft, volume: Volume, tip_ras: np.ndarray, tail_ras: np.ndarray) -> Draft:
    """With a new instrument, which follows the echo between its two ends."""
    check_inside(volume, tip_ras, tail_ras)
    _check_length(np.array([tip_ras, tail_ras]))
    return add_curve(draft, volume, snap_to_echo(volume, tip_ras, tail_ras))


def add_curve(draft: Draft, volume: Volume, line_ras: np.ndarray) -> Draft:
    """With a new instrument along a known centreline."""
    instrument = Instrument(line_ras, echo_radius_mm(volume, line_ras), 1.0, free_label(draft))
    return _add(draft, volume, instrument)


def accept_candidate(draft: Draft, volume: Volume, index: int, instead_of: int | None) -> Draft:
    """With a rejected candidate accepted. An instrument that it replaces takes its place."""
    if not 0 <= index < len(draft.candidates):
        raise InputError(f"There is no candidate {index + 1}.")
    candidates = list(draft.candidates)
    chosen = replace(candidates[index], label=instead_of or free_label(draft))
    candidates[index : index + 1] = [draft.trace(instead_of).instrument] if instead_of else []
    return _add(replace(draft, candidates=tuple(candidates)), volume, chosen)


def refit(draft: Draft, label: int, voxels_kji: np.ndarray) -> Draft:
    """With the curve through these voxels, its tip at the end where it was. No voxels, no curve."""
    if not len(voxels_kji):
        return delete(draft, label)
    line_ras = centreline_ras(draft.grid.to_ras(voxels_kji))
    volume_mm3 = len(voxels_kji) * abs(np.linalg.det(draft.ijk_to_ras))
    radius_mm = float(np.sqrt(volume_mm3 / (np.pi * length_mm(line_ras))))
    instrument = Instrument(line_ras, radius_mm, 1.0, label)
    if label in draft.labels:
        old = draft.trace(label).instrument
        line_ras = _ending_as_before(line_ras, old.centreline_ras, 2 * radius_mm)
        instrument = Instrument(line_ras, radius_mm, old.confidence, label)
    return draft.with_trace(Trace.of(instrument, voxels_kji))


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


def _add(draft: Draft, volume: Volume, instrument: Instrument) -> Draft:
    return redraw(draft.with_trace(Trace.of(instrument, NO_VOXELS)), volume, instrument.label)


def _with_voxels(draft: Draft, trace: Trace, voxels_kji: np.ndarray) -> Draft:
    """The trace gets those of the voxels that no other instrument has."""
    others_kji = [each.voxels_kji for each in draft.traces if each.label != trace.label]
    own, taken = (
        np.ravel_multi_index(tuple(index_kji.T), draft.shape)
        for index_kji in (voxels_kji, np.concatenate([NO_VOXELS, *others_kji]))
    )
    own.sort()  # `np.setdiff1d` takes several times as long, which a drag would feel
    free = own[(np.diff(own, prepend=-1) > 0) & ~np.isin(own, taken)]
    free_kji = np.column_stack(np.unravel_index(free, draft.shape))
    return draft.with_trace(replace(trace, voxels_kji=free_kji))
