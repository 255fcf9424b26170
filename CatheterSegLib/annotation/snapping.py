"""Follows an echo between two clicks."""

import numpy as np
from scipy.ndimage import gaussian_filter, gaussian_filter1d

from ..core.curves import frame_around, resample
from ..core.volume import Volume
from ..preprocessing.intensity import as_numbers, grey_at

_WIDEST_BOW_MM = 25
_TUBE_SCALE_MM = 1.7
# What a millimetre costs on the clearest tube, against 1 where there is none.
_MIN_COST = 0.15
# Without this, a path may ride a brighter streak and then cut across to the far click.
_SWERVE_COST = 0.15
_STIFFNESS_MM = 2.5
_SIDESTEPS = np.array(list(np.ndindex(5, 5))) - 2


def snap_to_echo(volume: Volume, start_ras: np.ndarray, stop_ras: np.ndarray) -> np.ndarray:
    """The cheapest path through the planes across the chord, where tubes are cheap to follow."""
    chord_mm = float(np.linalg.norm(stop_ras - start_ras))
    _, *sideways = frame_around(stop_ras - start_ras, _most_across(volume, stop_ras - start_ras))
    across = np.array(sideways)
    bow_mm = min(round(0.4 * chord_mm) + 5, _WIDEST_BOW_MM)
    chord_ras = np.linspace(start_ras, stop_ras, round(chord_mm) + 2)
    offsets_mm = np.moveaxis(np.mgrid[-bow_mm : bow_mm + 1, -bow_mm : bow_mm + 1], 0, -1)
    planes = _grey(volume, chord_ras[:, None, None] + offsets_mm @ across)

    path_mm = _cheapest_path(1 - (1 - _MIN_COST) * _tubeness(planes)) - float(bow_mm)
    # Mirrored through its ends, so that smoothing leaves them where they were clicked.
    mirrored_mm = np.concatenate([-path_mm[:0:-1], path_mm, -path_mm[-2::-1]])
    smooth_mm = gaussian_filter1d(mirrored_mm, _STIFFNESS_MM, axis=0)
    return resample(chord_ras + smooth_mm[len(path_mm) - 1 :][: len(path_mm)] @ across, 1.0)


def echo_radius_mm(volume: Volume, line_ras: np.ndarray) -> float:
    """Of a circle with the area that is above half height in the mean cross-section."""
    step_mm = 0.4
    offsets_mm = step_mm * np.moveaxis(np.mgrid[-12:13, -12:13], 0, -1)
    hint = _most_across(volume, line_ras[-1] - line_ras[0])
    sections_ras = [
        point_ras + offsets_mm @ frame_around(along, hint)[1:]
        for point_ras, along in zip(line_ras, np.gradient(line_ras, axis=0), strict=True)
    ]
    section = _grey(volume, np.array(sections_ras)).mean(axis=0)
    half_height = (section[9:16, 9:16].max() + np.percentile(section, 25)) / 2
    area_mm2 = np.count_nonzero(section > half_height) * step_mm**2
    return float(np.clip(np.sqrt(area_mm2 / np.pi), 1.0, 2.5))


def _most_across(volume: Volume, direction: np.ndarray) -> np.ndarray:
    return volume.steps_ras[np.abs(volume.steps_ras @ direction / volume.spacing_kji_mm).argmin()]


def _grey(volume: Volume, points_ras: np.ndarray) -> np.ndarray:
    box = volume.around(points_ras.reshape(-1, 3))
    voxels = as_numbers(box.voxels).astype(np.float32)
    return grey_at(box.with_voxels(voxels - voxels.min()), points_ras)


def _tubeness(planes: np.ndarray) -> np.ndarray:
    """From 0 to 1: how sharply the grey level falls in every direction within its plane."""
    aa, ab, bb = (
        gaussian_filter(planes, _TUBE_SCALE_MM, order=(0, 2 - n, n), mode="nearest")
        for n in range(3)
    )
    gentlest_fall = (-(aa + bb) / 2 - np.hypot((aa - bb) / 2, ab)).clip(min=0)
    # Against a typical plane's best, so that one glint does not make the shaft look faint.
    return (gentlest_fall / (np.median(gentlest_fall.max(axis=(1, 2))) or 1)).clip(max=1)


def _cheapest_path(costs: np.ndarray) -> np.ndarray:
    """One (row, column) for each plane, from the centre of the first to that of the last."""
    size = costs.shape[1]
    centre = np.array([size // 2, size // 2])
    swerves = (_SIDESTEPS**2).sum(axis=1)[:, None, None]
    totals, choices = np.full((size, size), np.inf), []
    totals[tuple(centre)] = 0
    for cost in costs[1:]:
        padded = np.pad(totals, 2, constant_values=np.inf)
        before = np.array([padded[a : a + size, b : b + size] for a, b in _SIDESTEPS + 2])
        options = before + np.sqrt(1 + swerves) * cost + _SWERVE_COST * swerves
        totals = options.min(axis=0)
        choices.append(options.argmin(axis=0))
    path = [centre]
    for choice in reversed(choices):
        path.append(path[-1] + _SIDESTEPS[choice[tuple(path[-1])]])
    return np.array(path[::-1])
