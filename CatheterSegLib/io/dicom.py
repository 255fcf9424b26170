"""DICOM: a series of slices, an Enhanced US Volume, or Philips Cartesian.

Only voxels, geometry and times are taken.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from pydicom import Dataset

from ..core.volume import Volume
from ..utils.errors import InputError
from . import philips
from .coordinates import swap_lps_ras
from .dicom_file import DicomFile, Pixels, reading_quietly
from .signatures import is_dicom
from .source import Source, check_size

_UNEVEN_FRACTION = 0.1


class Plane(NamedTuple):
    """One slice of one frame, and its place."""

    read: Callable[[], np.ndarray]
    shape: tuple[int, int]
    origin_lps: np.ndarray
    directions_lps: np.ndarray
    """Along a row, then down a column."""
    spacing_mm: np.ndarray
    """Between rows, then between columns."""
    time_s: float


def read_dicom(path: Path) -> Source:
    """A file that is one slice brings in the rest of its series, from the same folder."""
    with reading_quietly(path):
        header = (file := _whole(DicomFile(path))).header
        if philips.SLICES_TAG in header:
            return philips.read_philips(file)
        if "PerFrameFunctionalGroupsSequence" in header:
            return _stack(list(_tissue_planes(file)))
        if not _is_slice(header):
            raise InputError(
                "It holds a 2D image or clip, or a vendor's native 3D data. For Philips, export "
                "'Cartesian DICOM' from QLAB. For GE, Siemens and Canon, load it with SlicerHeart."
            )
        return _series_in(path.parent, _series(header))


def dicom_recordings_in(paths: Sequence[Path]) -> list[Path]:
    """One file for each recording among these DICOM files, so only the first of a series."""
    firsts: dict[object, Path] = {}
    for path in paths:
        try:
            with reading_quietly(path):
                if (file := _whole(DicomFile(path))).has_pixels:  # not an index or a report
                    key = (path.parent, _series(file.header)) if _is_slice(file.header) else path
                    firsts.setdefault(key, path)
        except InputError:  # kept, so that reading it reports the damage
            firsts[path] = path
    return list(firsts.values())


def check_header(path: Path) -> None:
    """Refuse a file whose header is damaged or cut short."""
    with reading_quietly(path):
        _whole(DicomFile(path))


def _whole(file: DicomFile) -> DicomFile:
    """pydicom takes a header that is cut short for a whole one."""
    kind = file.header.file_meta.MediaStorageSOPClassUID
    is_image = kind == philips.SOP_CLASS or "Image" in kind.name or "Volume" in kind.name
    if is_image and not file.has_pixels:
        raise EOFError
    return file


def _is_slice(header: Dataset) -> bool:
    return "ImagePositionPatient" in header and int(header.get("NumberOfFrames") or 1) == 1


def _series(header: Dataset) -> object:
    return header.get("SeriesInstanceUID")


def _series_in(folder: Path, series: object) -> Source:
    planes, damage = [], []
    for path in sorted(folder.iterdir()):
        if path.name.startswith(".") or not (path.is_file() and is_dicom(path)):
            continue
        is_of_series = False
        try:
            with reading_quietly(path):
                file = DicomFile(path)
                is_of_series = _series(file.header) == series
                if _whole(file).has_pixels and is_of_series:
                    planes.append(_plane_of_slice(file))
        except InputError as error:
            if is_of_series:
                raise
            damage.append(error)
    try:
        return _stack(planes)
    except InputError as error:  # a file too damaged to name its series may be the missing slice
        raise (damage or [error])[0] from None


def _plane_of_slice(file: DicomFile) -> Plane:
    header = file.header
    place = header.ImagePositionPatient, header.ImageOrientationPatient, header.PixelSpacing
    return _plane(Pixels(file), 0, place, float(header.get("TriggerTime") or 0) / 1000)


def _tissue_planes(file: DicomFile) -> Iterator[Plane]:
    header, pixels = file.header, Pixels(file)
    for index, own in zip(
        range(pixels.count), header.PerFrameFunctionalGroupsSequence, strict=True
    ):
        groups = [*header.get("SharedFunctionalGroupsSequence", ()), own]
        items = (
            each.value[0] for group in groups for each in group if each.VR == "SQ" and each.value
        )
        fields = {field.keyword: field.value for item in items for field in item}
        # Ultrasound is placed in the volume's own frame, and only sometimes in the patient.
        frame = "Patient" if "ImagePositionPatient" in fields else "Volume"
        names = f"ImagePosition{frame}", f"ImageOrientation{frame}", "PixelSpacing"
        time_s = float(fields.get("TemporalPositionTimeOffset", 0))
        if fields.get("DataType", "TISSUE_INTENSITY") == "TISSUE_INTENSITY":
            yield _plane(pixels, index, [fields[name] for name in names], time_s)


def _plane(pixels: Pixels, index: int, place: Sequence[Sequence[float]], time_s: float) -> Plane:
    origin, directions, spacing = (np.array(each, float) for each in place)
    read = partial(pixels.plane, index)
    return Plane(
        read, pixels.shape, origin.reshape(3), directions.reshape(2, 3), spacing.reshape(2), time_s
    )


def _stack(planes: Sequence[Plane]) -> Source:
    if not planes:
        raise InputError("It holds only Doppler or other maps. Export the greyscale volume.")
    _, *fields = zip(*planes, strict=True)
    shapes, origins, directions, spacings, times_s = map(np.array, fields)
    along_row, down_column = directions[0]
    order = np.lexsort([origins @ np.cross(along_row, down_column), times_s])
    times_s, counts = np.unique(times_s, return_counts=True)
    if counts.max() < 2 or not np.ptp(origins, axis=0).any():
        raise InputError("It is a 2D image or clip. CatheterSeg needs a 3D volume.")
    check_size((*planes[0].shape[::-1], counts.max()), len(counts), 4)
    if np.ptp(shapes, axis=0).any() or np.ptp(spacings, axis=0).max() > 1e-3:
        raise InputError("Its slices differ in size. Export the volume's slices alone.")

    first, last = origins[order[[0, counts[0] - 1]]]
    step = (last - first) / max(counts[0] - 1, 1)
    expected = np.resize(first + np.arange(counts[0])[:, None] * step, origins.shape)
    is_even = np.abs(origins[order] - expected).max() < _UNEVEN_FRACTION * np.linalg.norm(step)
    if np.ptp(counts) or not is_even or np.ptp(directions, axis=0).max() > 1e-3:
        raise InputError("Its slices are not parallel and evenly spaced. Some may be missing.")
    steps_lps = np.array([step, down_column * spacings[0, 0], along_row * spacings[0, 1]])
    placed = Volume.from_steps(np.empty((2, 2, 2)), swap_lps_ras(steps_lps), swap_lps_ras(first))
    readers = np.array([plane.read for plane in planes])[order].reshape(len(counts), -1)

    def read(index: int) -> np.ndarray:
        return np.stack([each() for each in readers[index]])

    return Source(len(counts), read, placed.ijk_to_ras, times_s if len(counts) > 1 else None)
