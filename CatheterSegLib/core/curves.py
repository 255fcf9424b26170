"""Geometry of polylines: (n, 3) arrays of points in mm."""

from collections.abc import Sequence

import numpy as np
import scipy  # loads `interpolate`, which is slow to import, only if it is used
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

FOUND_WITHIN_MM = 3.0
# From one frame to the next.
MAX_MOVE_MM = 10.0


def unit(vectors: np.ndarray) -> np.ndarray:
    """Vectors along the last axis, scaled to length one. A zero vector stays zero."""
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-12)


def frame_around(direction: np.ndarray, hint: np.ndarray) -> np.ndarray:
    """Right-handed orthonormal rows: `direction`, the part of `hint` across it, and a third."""
    first = unit(direction)
    third = unit(np.cross(first, hint))
    return np.array([first, np.cross(third, first), third])


def principal_frame(curve: np.ndarray) -> np.ndarray:
    """Rows: along the curve, the way it bends, and the normal of its best-fit plane."""
    return np.linalg.svd(curve - curve.mean(axis=0))[2]


def arc_lengths_mm(curve: np.ndarray) -> np.ndarray:
    """The distance along the curve from its first point to each point."""
    return np.concatenate([[0.0], np.linalg.norm(np.diff(curve, axis=0), axis=1).cumsum()])


def length_mm(curve: np.ndarray) -> float:
    """Along the straight steps between the points."""
    return float(arc_lengths_mm(curve)[-1])


def tangents(curve: np.ndarray) -> np.ndarray:
    """A unit vector at each point, towards the curve's last end."""
    return unit(np.gradient(curve, axis=0))


def heading(curve: np.ndarray) -> np.ndarray:
    """The direction in which a curve points out of its first end, over five points."""
    return unit(curve[0] - curve[:5][-1])


def extend(curve: np.ndarray, by_mm: float) -> np.ndarray:
    """The curve, carried straight on at both ends in steps of 1 mm, to just short of `by_mm`."""
    ahead_mm = np.arange(1.0, by_mm)[:, None]
    head, tail = (line[0] + ahead_mm * heading(line) for line in (curve, curve[::-1]))
    return np.concatenate([head[::-1], curve, tail])


def cut_between(curve: np.ndarray, start_mm: float, stop_mm: float) -> np.ndarray:
    """The part of a finely sampled curve between two arc lengths, in steps of at most 1 mm."""
    return _at(curve, np.linspace(start_mm, stop_mm, 2 + int(abs(stop_mm - start_mm))))


def resample_evenly(curve: np.ndarray, step_mm: float) -> np.ndarray:
    """Even points, at most `step_mm` apart, along a finely sampled curve."""
    whole_mm = length_mm(curve)
    return _at(curve, np.linspace(0, whole_mm, int(np.ceil(whole_mm / step_mm)) + 1))


def _at(curve: np.ndarray, places_mm: np.ndarray) -> np.ndarray:
    along_mm = arc_lengths_mm(curve)
    return np.column_stack([np.interp(places_mm, along_mm, axis) for axis in curve.T])


def resample(curve: np.ndarray, step_mm: float) -> np.ndarray:
    """Even points, at most `step_mm` apart, on the cubic spline through the curve's points."""
    along_mm, distinct = np.unique(arc_lengths_mm(curve), return_index=True)
    if len(distinct) == 1:
        return curve[:1]
    count = int(np.ceil(along_mm[-1] / step_mm)) + 1
    spline = scipy.interpolate.CubicSpline(along_mm, curve[distinct], bc_type="natural")
    return spline(np.linspace(0, along_mm[-1], count))


def distances_mm(points: np.ndarray, curve: np.ndarray) -> np.ndarray:
    """The distance from each point to the curve."""
    return KDTree(resample(curve, 0.1)).query(points)[0]


def nearest_curve(
    points: np.ndarray, curves: Sequence[np.ndarray], within_mm: float = np.inf
) -> tuple[np.ndarray, np.ndarray]:
    """For each point, the index of the nearest finely sampled curve (or -1), and its distance."""
    lines = [resample_evenly(curve, 0.25) for curve in curves]
    away_mm, nearest = KDTree(np.concatenate(lines)).query(points, distance_upper_bound=within_mm)
    owners = np.repeat([*range(len(lines)), -1], [*map(len, lines), 1])
    return owners[nearest], away_mm


def move_mm(first: np.ndarray, second: np.ndarray) -> float:
    """How far the shorter of two finely sampled curves lies from the longer, on average."""
    apart_mm = cdist(first, second)
    return float(min(apart_mm.min(axis=0).mean(), apart_mm.min(axis=1).mean()))


def follows(curve: np.ndarray, true_curve: np.ndarray) -> bool:
    """Whether half of each curve lies near the other."""
    curve, true_curve = resample(curve, 0.5), resample(true_curve, 0.5)
    return half_is_near(curve, true_curve) and half_is_near(true_curve, curve)


def half_is_near(points: np.ndarray, curve: np.ndarray) -> bool:
    """Whether the points' median distance from the curve is within `FOUND_WITHIN_MM`."""
    return bool(np.median(distances_mm(points, curve)) <= FOUND_WITHIN_MM)
