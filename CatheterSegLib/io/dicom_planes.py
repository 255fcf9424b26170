"""From DICOM's planes, each with its own place and time, to evenly spaced volumes."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from pydicom import Dataset
from pydicom.valuerep import DT, TM

from ..core.volume import Volume
from ..utils.errors import InputError
from .coordinates import swap_lps_ras
from .dicom_file import Pixels, find_pixel_spacing_mm
from .source import NO_SPACING, Source, check_size

_UNEVEN_FRACTION = 0.1
_SAME_PLACE_MM = 0.005
_UNEVEN = "Its slices are not parallel and evenly spaced. Some may be missing."


def _from_ms(value: float) -> float:
    return float(value) / 1000


def _from_date(value: str) -> float:
    return DT(value).timestamp()


def _from_time_of_day(value: str) -> float:
    time = TM(value)
    return 3600 * time.hour + 60 * time.minute + time.second + time.microsecond / 1e6


# The fields that can tell frames apart, best first. The first two kinds give seconds.
_DELAYS: dict[str, Callable[[Any], float]] = {
    "TemporalPositionTimeOffset": float,
    "NominalCardiacTriggerDelayTime": _from_ms,
    "ActualCardiacTriggerDelayTime": _from_ms,
    "TriggerTime": _from_ms,
    "FrameReferenceTime": _from_ms,
}
_CLOCKS: dict[str, Callable[[Any], float]] = {
    "FrameReferenceDateTime": _from_date,
    "FrameAcquisitionDateTime": _from_date,
    "AcquisitionDateTime": _from_date,
    "AcquisitionTime": _from_time_of_day,
}
_PHASES = ("NominalPercentageOfCardiacPhase",)
_COUNTERS = ("TemporalPositionIndex", "TemporalPositionIdentifier", "AcquisitionNumber")
_ORDERS = {
    **_DELAYS,
    **dict.fromkeys(_PHASES, float),
    **_CLOCKS,
    **dict.fromkeys((*_COUNTERS, "InstanceNumber"), float),
}


class Plane(NamedTuple):
    """One slice of one frame, and its place."""

    read: Callable[[], np.ndarray]
    shape: tuple[int, int]
    origin_lps: np.ndarray
    directions_lps: np.ndarray
    """Along a row, then down a column."""
    spacing_mm: np.ndarray
    """Between rows, then between columns. NaN if it is not stated."""
    stamps: Mapping[str, Any]
    """Its values of the fields that can tell frames apart."""

    @classmethod
    def of(cls, pixels: Pixels, index: int, fields: Dataset | Mapping[str, Any]) -> "Plane":
        """The nth plane of a file, as `fields` place it."""
        # Ultrasound is placed in the volume's own frame, and only sometimes in the patient.
        frame = "Patient" if fields.get("ImagePositionPatient") else "Volume"
        origin, directions = (fields.get(f"Image{n}{frame}") for n in ("Position", "Orientation"))
        if not (origin and directions):
            raise InputError("It does not say where its slices lie. Load it in 3D Slicer.")
        return cls(
            partial(pixels.plane, index),
            pixels.shape,
            np.array(origin, float).reshape(3),
            np.array(directions, float).reshape(2, 3),
            find_pixel_spacing_mm(fields),
            {name: fields.get(name) for name in _ORDERS if name in fields},
        )


def stack_planes(planes: Sequence[Plane]) -> Source:
    """Planes in one place belong to different frames."""
    _, *fields, _ = zip(*planes, strict=True)
    shapes, origins, directions, spacings = map(np.array, fields)
    along_row, down_column = directions[0]
    if not np.ptp(origins, axis=0).any():
        raise InputError("It is a 2D image or clip. CatheterSeg needs a 3D volume.")
    if np.ptp(directions, axis=0).max() > 1e-3:
        raise InputError(_UNEVEN)
    by_place = _group_by_place(origins @ np.cross(along_row, down_column))
    slice_count, frame_count = by_place.shape
    check_size((*planes[0].shape[::-1], slice_count), frame_count, 4)
    spacing_fault = NO_SPACING if np.isnan(spacings).any() else ""
    spacings = np.ones_like(spacings) if spacing_fault else spacings
    if np.ptp(shapes, axis=0).any() or np.ptp(spacings, axis=0).max() > 1e-3:
        raise InputError("Its slices differ in size. Export the volume's slices alone.")

    first, last = origins[by_place[[0, -1], 0]]
    step = (last - first) / (slice_count - 1)
    expected = np.linspace(first, last, slice_count)[:, None]
    if np.abs(origins[by_place] - expected).max() >= _UNEVEN_FRACTION * np.linalg.norm(step):
        raise InputError(_UNEVEN)
    steps_lps = np.array([step, down_column * spacings[0, 0], along_row * spacings[0, 1]])
    placed = Volume.from_steps(np.empty((2, 2, 2)), swap_lps_ras(steps_lps), swap_lps_ras(first))
    by_place, times_s = _order_frames(planes, by_place) if frame_count > 1 else (by_place, None)
    readers = np.array([plane.read for plane in planes])[by_place.T]

    def read(index: int) -> np.ndarray:
        return np.stack([each() for each in readers[index]])

    return Source(frame_count, read, placed.ijk_to_ras, times_s, spacing_fault)


def _group_by_place(heights_mm: np.ndarray) -> np.ndarray:
    """A row for each slice of the volume, with the indices of the planes that lie there."""
    order = np.argsort(heights_mm)
    rows = np.split(order, 1 + np.flatnonzero(np.diff(heights_mm[order]) > _SAME_PLACE_MM))
    if len(rows) < 2 or len(set(map(len, rows))) > 1:
        raise InputError(_UNEVEN)
    return np.array(rows)


def _order_frames(
    planes: Sequence[Plane], by_place: np.ndarray
) -> tuple[np.ndarray, np.ndarray | None]:
    """Each row in the order of time, and the times of the frames if they are known."""
    for name, convert in _ORDERS.items():
        with suppress(AttributeError, KeyError, TypeError, ValueError):  # absent, or left empty
            stamps = np.array([convert(plane.stamps[name]) for plane in planes])
            ordered = np.take_along_axis(by_place, stamps[by_place].argsort(axis=1), axis=1)
            if (np.diff(stamps[ordered], axis=1) > 0).all():
                starts = stamps[ordered].min(axis=0)
                # A date or a time of day could identify the patient.
                times_s = (starts - starts[0]).round(6) if name in _CLOCKS else starts
                return ordered, times_s if name in _DELAYS | _CLOCKS else None
    raise InputError("It has several slices in each place, and no order for them. Are some copies?")
