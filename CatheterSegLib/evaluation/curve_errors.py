"""The distances between a detected curve and a true one. Both start at the tip."""

import numpy as np

from ..core.curves import arc_lengths_mm, distances_mm, heading, resample

SKELETON_POINTS = 5


def end_errors_mm(curve: np.ndarray, true_curve: np.ndarray) -> np.ndarray:
    """Tip to tip, and tail to tail (Yang et al. 2019, section 2.3.3)."""
    offsets = curve[[0, -1]] - true_curve[[0, -1]]
    return np.linalg.norm(offsets, axis=1)


def skeleton_points(curve: np.ndarray) -> np.ndarray:
    """Five even points between the detected ends (Yang et al. 2019, section 3.3)."""
    curve = resample(curve, 0.1)
    along_mm = arc_lengths_mm(curve)
    stations_mm = np.linspace(0, along_mm[-1], SKELETON_POINTS + 2)[1:-1]
    return curve[np.searchsorted(along_mm, stations_mm)]


def axis_end_point_error_mm(curve: np.ndarray, true_curve: np.ndarray) -> float:
    """From the true ends to the detected axis (Yang et al. 2021, Table 7).

    An axis has no ends, so the curve runs on straight past its own.
    """
    ends, curve = true_curve[[0, -1]], resample(curve, 1.0)
    away_mm = [distances_mm(ends, curve)]
    for way in (curve, curve[::-1]):
        offsets, direction = ends - way[0], heading(way)
        beyond_mm = np.maximum(offsets @ direction, 0)
        away_mm.append(np.linalg.norm(offsets - beyond_mm[:, None] * direction, axis=1))
    return float(np.min(away_mm, axis=0).mean())
