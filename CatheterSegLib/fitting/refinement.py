"""Pulls a rough curve onto the voxels around it, across gaps and out to the true ends."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import solveh_banded
from scipy.ndimage import gaussian_filter1d
from scipy.spatial import KDTree

from ..core.curves import arc_lengths_mm, cut_between, extend, length_mm, resample_evenly
from .sparse import PointCloud

STEP_MM = 1.0
# An echo ends where its cross-section has this fraction left.
END_FRACTION = 0.55
_STIFFNESS = 40.0
_MAX_ROUNDS = 20


@dataclass(frozen=True)
class Reach:
    """How far from itself a curve takes its inliers."""

    radius_mm: float
    gap_mm: float
    gap_cost: float
    """A piece beyond a gap is joined if it is longer than this fraction of the gap."""


ECHO_REACH = Reach(radius_mm=3.5, gap_mm=14.0, gap_cost=0.3)
# A scored centreline is thin, and already runs through most of the echo's gaps.
AXIS_REACH = Reach(radius_mm=2.3, gap_mm=7.0, gap_cost=1.0)


@dataclass(frozen=True, eq=False)
class Fit:
    """A curve in the grid's own frame, with its inliers."""

    curve_mm: np.ndarray
    voxels: PointCloud
    """The part of the dense cloud that it explains."""
    nearest: np.ndarray
    """For each of those voxels, the nearest point of the curve."""

    def peaks(self) -> np.ndarray:
        """The highest score at each point of the curve; 0 in a gap."""
        peaks = np.zeros(len(self.curve_mm))
        np.maximum.at(peaks, self.nearest, self.voxels.weights)
        return peaks

    def radius_mm(self, voxel_mm: float) -> float:
        """Of a round tube that holds the voxels, leaving out the gaps."""
        seen_mm = length_mm(self.curve_mm) * len(np.unique(self.nearest)) / len(self.curve_mm)
        volume_mm3 = (self.voxels.weights / self.peaks()[self.nearest]).sum() * voxel_mm**3
        return float(np.sqrt(volume_mm3 / (np.pi * seen_mm))) if seen_mm else voxel_mm


def refine(curve_mm: np.ndarray, dense: PointCloud, reach: Reach) -> Fit | None:
    """Alternate between finding inliers and smoothing their centres, until the length settles."""
    for round_number in range(_MAX_ROUNDS):
        longer_mm = extend(resample_evenly(curve_mm, STEP_MM), reach.gap_mm + reach.radius_mm)
        weights, centres_mm = _cross_sections(find_inliers(longer_mm, dense, reach))
        run = _best_run(weights, reach.gap_cost)
        if np.count_nonzero(weights[run]) < 4:
            return None
        before_mm, curve_mm = length_mm(curve_mm), _smooth(centres_mm[run], weights[run])
        if round_number >= 2 and abs(length_mm(curve_mm) - before_mm) < STEP_MM:
            break
    fit = find_inliers(_trim(curve_mm, weights[run]), dense, reach)
    return fit if len(fit.voxels) and length_mm(fit.curve_mm) > STEP_MM else None


def find_inliers(curve_mm: np.ndarray, dense: PointCloud, reach: Reach = ECHO_REACH) -> Fit:
    """The curve with the points of `dense` that lie within the reach's radius of it."""
    dense = dense.in_box_around(curve_mm, reach.radius_mm)
    away_mm, nearest = KDTree(curve_mm).query(dense.points_mm, distance_upper_bound=reach.radius_mm)
    return Fit(curve_mm, dense[np.isfinite(away_mm)], nearest[np.isfinite(away_mm)])


def _cross_sections(fit: Fit) -> tuple[np.ndarray, np.ndarray]:
    """The weight and the centre of the voxels at each point of the curve."""
    count, voxels = len(fit.curve_mm), fit.voxels
    weights = np.bincount(fit.nearest, voxels.weights, count)
    moments = [
        np.bincount(fit.nearest, voxels.weights * axis, count) for axis in voxels.points_mm.T
    ]
    return weights, np.column_stack(moments) / np.maximum(weights, 1e-9)[:, None]


def _best_run(weights: np.ndarray, gap_cost: float) -> slice:
    """The stretch with the most filled points, less the cost of its gaps."""
    if not weights.any():
        return slice(0)
    usual_weight = np.median(weights[weights > 0])
    filled = (weights / usual_weight * 2).clip(max=1)
    total = np.concatenate([[0], np.where(weights > 0, filled, -gap_cost).cumsum()])
    stop = int((total - np.minimum.accumulate(total)).argmax())
    return slice(int(total[:stop].argmin()), stop)


def _smooth(centres_mm: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Weighted least squares with a penalty on bending, which also carries it over gaps."""
    trust = (weights / np.median(weights[weights > 0])).clip(max=1)
    # The diagonal of D'D, for second differences D, and the two below it.
    bends = np.ones(len(weights) - 2)
    bands = _STIFFNESS * np.array(
        [np.convolve(bends, k) for k in ([1, 4, 1], [-2, -2, 0], [1, 0, 0])]
    )
    bands[0] += trust
    return solveh_banded(bands, trust[:, None] * centres_mm, lower=True)


def _trim(curve_mm: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The curve without the last thin scraps at its ends."""
    along_mm, profile = arc_lengths_mm(curve_mm), gaussian_filter1d(weights, 0.6, mode="constant")
    start_mm, stop_mm = _rise_mm(along_mm, profile), _rise_mm(along_mm[::-1], profile[::-1])
    return cut_between(curve_mm, start_mm, stop_mm)


def _rise_mm(along_mm: np.ndarray, profile: np.ndarray) -> float:
    """Where the profile first reaches `END_FRACTION` of its height near that end."""
    rising = np.maximum.accumulate(profile[:4])
    return float(np.interp(END_FRACTION * rising[-1], rising, along_mm[:4]))
