"""`NAME.beams.json`, which says where the samples of a beam-space array lie."""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ..utils.errors import InputError, about, reporting_damage
from .calibration import parse_matrix
from .signatures import BEAMS_FORMAT_VERSION

AXES = ("range", "azimuth", "elevation")
_SAMPLE_KEYS = ("range_mm", "azimuth_deg", "elevation_deg")
_KEYS = (*_SAMPLE_KEYS, "steering", "axes", "probe_to_lps", "frame_time_s", "format_version")
_SHORTEST_DEPTH_MM = 5
# Smaller angles than this, with the probe this near, are radians.
_NARROWEST_DEG, _NEAR_PROBE_MM = 3.2, 100

Triple = tuple[np.ndarray, np.ndarray, np.ndarray]


class Steering(NamedTuple):
    """How two angles give a beam. x lies along azimuth, y along elevation, and z along depth."""

    direction: Callable[[np.ndarray, np.ndarray], Triple]
    """From azimuth and elevation to x, y and z, of any length."""
    angles: Callable[[np.ndarray, np.ndarray, np.ndarray], tuple[np.ndarray, np.ndarray]]
    """The way back."""


STEERINGS = {
    "tangent": Steering(
        lambda a, e: (np.tan(a), np.tan(e), np.ones_like(a)),
        lambda x, y, z: (np.arctan2(x, z), np.arctan2(y, z)),
    ),
    "sine": Steering(
        lambda a, e: (np.sin(a), np.sin(e), np.sqrt((np.cos(a) ** 2 - np.sin(e) ** 2).clip(0))),
        lambda x, y, z: (np.arctan2(x, np.hypot(y, z)), np.arctan2(y, np.hypot(x, z))),
    ),
    "tilted": Steering(
        lambda a, e: (np.sin(a), np.cos(a) * np.sin(e), np.cos(a) * np.cos(e)),
        lambda x, y, z: (np.arctan2(x, np.hypot(y, z)), np.arctan2(y, z)),
    ),
}


@dataclass(frozen=True, eq=False)
class BeamGeometry:
    """The range of each sample and the angles of each beam, measured from the apex."""

    range_mm: np.ndarray
    azimuth_rad: np.ndarray
    elevation_rad: np.ndarray
    steering: Steering
    probe_to_lps: np.ndarray
    axes: tuple[int, ...]
    """Which axes of the array run through frames, if any does, range, azimuth and elevation."""
    frame_time_s: float | None


def read_beam_geometry(path: Path, shape: tuple[int, ...]) -> BeamGeometry:
    """Read the geometry of an array of this shape, and check that it fits."""
    with about(Path(path.name)):
        given = _read_object(path)
        if given.get("format_version", BEAMS_FORMAT_VERSION) != BEAMS_FORMAT_VERSION:
            raise InputError("It is of a newer format. Update CatheterSeg.")
        if unknown := sorted(given.keys() - _KEYS):
            raise InputError(f"'{unknown[0]}' is not one of its keys: {', '.join(_KEYS)}.")
        if (steering := str(given.get("steering")).strip().lower()) not in STEERINGS:
            raise InputError(f"'steering' must be one of {', '.join(STEERINGS)}.")
        axes = _read_axes(given, shape)
        range_mm, *angles_deg = (
            _read_samples(given, key, shape[axis])
            for key, axis in zip(_SAMPLE_KEYS, axes[-3:], strict=True)
        )
        _check_units(range_mm, angles_deg)
        return BeamGeometry(
            range_mm,
            np.radians(angles_deg[0]),
            np.radians(angles_deg[1]),
            STEERINGS[steering],
            _read_pose(given),
            axes,
            _read_frame_time_s(given),
        )


def _read_object(path: Path) -> dict[str, Any]:
    with reporting_damage((RecursionError, TypeError, ValueError), "It is not a JSON object."):
        try:
            return {**json.loads(path.read_bytes())}
        except json.JSONDecodeError as error:
            raise InputError(f"Line {error.lineno} is not valid JSON: {error.msg}.") from None


def _read_axes(given: Mapping[str, Any], shape: tuple[int, ...]) -> tuple[int, ...]:
    wanted = ["frame", *AXES][-max(len(shape), 3) :]
    names = given.get("axes", list(AXES))
    if (
        not isinstance(names, list)
        or len(names) != len(shape)
        or any(n not in names for n in wanted)
    ):
        raise InputError(
            f"For the array of {shape}, 'axes' must list these in its order: {', '.join(wanted)}."
        )
    return tuple(map(names.index, wanted))


def _read_samples(given: Mapping[str, Any], key: str, count: int) -> np.ndarray:
    message = (
        f"'{key}' must list the first and the last of {count} samples, or all of them in order."
    )
    with reporting_damage((KeyError, OverflowError, TypeError, ValueError), message):
        values = np.array(given[key], float).reshape(-1)
    if len(values) == 2 and np.isfinite(values).all():
        values = np.linspace(values[0], values[1], count)
    steps = np.diff(values)
    is_ordered = np.isfinite(values).all() and ((steps > 0).all() or (steps < 0).all())
    if not (len(values) == count > 1 and is_ordered):
        raise InputError(message)
    return values


def _check_units(range_mm: np.ndarray, angles_deg: list[np.ndarray]) -> None:
    if range_mm.min() < 0 or np.ptp(range_mm) < _SHORTEST_DEPTH_MM:
        raise InputError(f"'range_mm' must be from 0 up, and span {_SHORTEST_DEPTH_MM} mm or more.")
    if max(np.abs(each).max() for each in angles_deg) >= 90:
        raise InputError("Angles must be under 90 degrees, with 0 straight ahead of the probe.")
    if min(map(np.ptp, angles_deg)) < _NARROWEST_DEG and range_mm.min() < _NEAR_PROBE_MM:
        raise InputError("Its angles span so little that they must be radians. Give degrees.")


def _read_pose(given: Mapping[str, Any]) -> np.ndarray:
    with reporting_damage((ValueError,), message := "'probe_to_lps' must be a rigid 4 x 4 matrix."):
        pose = parse_matrix(json.dumps(given.get("probe_to_lps", np.eye(4).tolist())))
    if not np.allclose(pose[:3, :3] @ pose[:3, :3].T, np.eye(3), atol=0.01):
        raise InputError(message)
    return pose


def _read_frame_time_s(given: Mapping[str, Any]) -> float | None:
    time_s = given.get("frame_time_s")
    if time_s is not None and not (isinstance(time_s, int | float) and 0 < time_s < np.inf):
        raise InputError("'frame_time_s' must be a positive number.")
    return time_s
