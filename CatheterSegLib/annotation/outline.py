"""The mask for a stretch of curve that a user has drawn or moved."""

import numpy as np
from scipy.ndimage import gaussian_filter

from ..core.curves import heading
from ..core.volume import Volume, nonzero_kji
from ..preprocessing.intensity import as_numbers
from .draft import NO_VOXELS

# A flat echo may reach this many radii from the curve. The core is in the mask, echo or not.
_REACH_RADII = 1.9
_CORE_RADII = 0.5
_SPECKLE_MM = 0.7
_END_MM = 0.25
_BATCH = 1024


def outline_kji(
    volume: Volume, line_ras: np.ndarray, radius_mm: float, wanted: np.ndarray | None = None
) -> np.ndarray:
    """Voxels around the `wanted` points of a line that is sampled at about 1 mm.

    Each cross-section has the area of a circle of `radius_mm`. It takes the echo's shape where
    there is one, and is round elsewhere.
    """
    wanted = np.ones(len(line_ras), bool) if wanted is None else wanted
    if not wanted.any():
        return NO_VOXELS
    reach_mm = _REACH_RADII * max(radius_mm, volume.spacing_kji_mm.max())
    start_kji, stop_kji = volume.box_around(line_ras[wanted], reach_mm)
    box = volume.crop(start_kji, stop_kji)
    near_kji = _near_kji(box, line_ras[wanted], reach_mm)
    near_ras = box.to_ras(near_kji)
    station = nearest_stations(near_ras, line_ras)
    away_mm = np.linalg.norm(near_ras - line_ras[station], axis=1)
    is_near = (away_mm <= reach_mm) & wanted[station]
    for end, line in ((0, line_ras), (len(line_ras) - 1, line_ras[::-1])):
        is_near &= (station != end) | ((near_ras - line[0]) @ heading(line) <= _END_MM)
    if not is_near.any():
        return NO_VOXELS

    near_kji, away_mm, station = near_kji[is_near], away_mm[is_near], station[is_near]
    grey = as_numbers(box.voxels).astype(np.float32)
    grey = gaussian_filter(grey, _SPECKLE_MM / box.spacing_kji_mm, truncate=2)[tuple(near_kji.T)]
    merit = (grey - grey.min()) / (np.ptp(grey) or 1) - away_mm / reach_mm
    is_best = _fraction_ahead(merit, station) < _REACH_RADII**-2
    return start_kji + near_kji[is_best | (away_mm <= _CORE_RADII * radius_mm)]


def nearest_stations(points_ras: np.ndarray, line_ras: np.ndarray) -> np.ndarray:
    """The index of the line's nearest point to each. A line is too short for a tree to pay."""
    weights = np.vstack([-2 * line_ras.T, (line_ras**2).sum(axis=1)])
    points = np.column_stack([points_ras, np.ones(len(points_ras))])
    batches = np.array_split(points, 1 + len(points) // _BATCH)
    return np.concatenate([(batch @ weights).argmin(axis=1) for batch in batches])


def _near_kji(box: Volume, points_ras: np.ndarray, reach_mm: float) -> np.ndarray:
    """Cubes around the points: far fewer voxels than a slanted curve's box."""
    near = np.zeros(box.voxels.shape, bool)
    for point_ras in points_ras:
        near[tuple(map(slice, *box.box_around(point_ras[None], reach_mm)))] = True
    return nonzero_kji(near)


def _fraction_ahead(merit: np.ndarray, station: np.ndarray) -> np.ndarray:
    """For each voxel, the fraction of those at its station that have more merit."""
    rank = np.lexsort((-merit, station)).argsort()
    counts = np.bincount(station)
    return (rank - (counts.cumsum() - counts)[station]) / counts[station]
