"""Stretches of a curve, such as those where an instrument gives no echo."""

import numpy as np
from scipy.spatial import KDTree

from .curves import arc_lengths_mm, cut_between, resample

Stretches = tuple[tuple[float, float], ...]
"""Where each starts and stops, in mm along the curve from its first point."""

# A shorter break in a mask is speckle.
MIN_GAP_MM = 2.0
_STEP_MM = 0.25


def runs_of(along_mm: np.ndarray, is_marked: np.ndarray) -> Stretches:
    """From the first to the last place of each run of marked places."""
    edges = np.flatnonzero(np.diff(is_marked, prepend=False, append=False))
    return tuple(
        zip(along_mm[edges[::2]].tolist(), along_mm[edges[1::2] - 1].tolist(), strict=True)
    )


def is_within(along_mm: np.ndarray, stretches: Stretches) -> np.ndarray:
    """For each place, whether a stretch covers it, to within the rounding of a file."""
    starts_mm, stops_mm = np.reshape(stretches, (-1, 2)).T[..., None]
    return ((along_mm >= starts_mm - _STEP_MM) & (along_mm <= stops_mm + _STEP_MM)).any(axis=0)


def places_along_mm(points: np.ndarray, curve: np.ndarray) -> np.ndarray:
    """How far along the curve its nearest point to each point is."""
    fine = resample(curve, _STEP_MM)
    # By the length of the curve as it is given, whose chords are a little shorter than the arcs.
    along_mm = np.linspace(0, arc_lengths_mm(curve)[-1], len(fine))
    return along_mm[KDTree(fine).query(points)[1]]


def is_beside(points: np.ndarray, curve: np.ndarray, stretches: Stretches) -> np.ndarray:
    """For each point, whether the curve comes nearest to it in one of the stretches."""
    if not stretches:
        return np.zeros(len(points), bool)
    return is_within(places_along_mm(points, curve), stretches)


def total_mm(stretches: Stretches) -> float:
    """Their lengths, added up."""
    return sum(stop_mm - start_mm for start_mm, stop_mm in stretches)


def merge(stretches: Stretches) -> Stretches:
    """In order, with those that overlap joined, and without those that have no length."""
    merged: list[tuple[float, float]] = []
    for start_mm, stop_mm in sorted(stretches):
        if merged and start_mm <= merged[-1][1] + 2 * _STEP_MM:
            start_mm, stop_mm = merged[-1][0], max(merged.pop()[1], stop_mm)
        if stop_mm - start_mm > _STEP_MM:
            merged.append((round(start_mm, 2), round(stop_mm, 2)))
    return tuple(merged)


def subtract(stretches: Stretches, others: Stretches) -> Stretches:
    """The parts of them that none of the others covers."""
    for low_mm, high_mm in others:
        before = [(start, min(stop, low_mm)) for start, stop in stretches if start < low_mm]
        after = [(max(start, high_mm), stop) for start, stop in stretches if stop > high_mm]
        stretches = merge((*before, *after))
    return stretches


def transfer(stretches: Stretches, old: np.ndarray, new: np.ndarray) -> Stretches:
    """The same parts of a curve that has been moved, trimmed, extended or turned round."""
    ends = (cut_between(old, *stretch)[[0, -1]] for stretch in stretches)
    places_mm = (places_along_mm(pair, new).tolist() for pair in ends)
    return merge(tuple((min(pair), max(pair)) for pair in places_mm))


def find_gaps(curve: np.ndarray, voxels_ras: np.ndarray) -> Stretches:
    """Where the curve runs from one piece of its mask to the next."""
    along_mm = np.unique(places_along_mm(voxels_ras, curve))
    gaps = np.flatnonzero(np.diff(along_mm) >= MIN_GAP_MM)
    # Short of the voxels on either side, which were seen.
    starts_mm, stops_mm = along_mm[gaps] + 2 * _STEP_MM, along_mm[gaps + 1] - 2 * _STEP_MM
    return merge(tuple(zip(starts_mm.tolist(), stops_mm.tolist(), strict=True)))


def cut_out(stretches: Stretches, seen_mm: np.ndarray) -> Stretches:
    """What is left of them between places that are seen, unless that is as short as speckle."""
    left: list[tuple[float, float]] = []
    for stretch in stretches:
        inner_mm = np.unique(seen_mm[is_within(seen_mm, (stretch,))])
        starts_mm = [stretch[0], *(inner_mm + 2 * _STEP_MM).tolist()]
        stops_mm = [*(inner_mm - 2 * _STEP_MM).tolist(), stretch[1]]
        pieces = zip(starts_mm, stops_mm, strict=True)
        left += [(start, stop) for start, stop in pieces if stop - start >= MIN_GAP_MM / 2]
    return merge(tuple(left))
