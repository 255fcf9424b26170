"""DICOM: a series of slices, an Enhanced US Volume, or Philips Cartesian.

Only voxels, geometry and times are taken. No message repeats a value from a header.
"""

import struct
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple
from warnings import catch_warnings, simplefilter

import numpy as np
import SimpleITK as sitk
from pydicom import Dataset, dcmread
from pydicom.errors import BytesLengthException, InvalidDicomError

from ..errors import InputError
from ..recording import Recording, as_grey, check_size
from ..volume import Volume
from .coordinates import swap_lps_ras
from .philips import SLICES_TAG, read_philips

_UNEVEN_SHARE = 0.1
_DAMAGE = (
    *(AttributeError, BytesLengthException, EOFError, InvalidDicomError, LookupError, OSError),
    *(NotImplementedError, OverflowError, RuntimeError, TypeError, ValueError, struct.error),
)


class Plane(NamedTuple):
    origin_lps: Sequence[float]
    directions_lps: Sequence[float]
    """Along a row, then down a column."""
    spacing_mm: Sequence[float]
    """Between rows, then between columns."""
    time_s: float = 0.0
    is_tissue: bool = True


def read_dicom(path: Path) -> Recording:
    """A file that is one slice brings in the rest of its series, from the same folder."""
    with _read_quietly():
        header = dcmread(path, stop_before_pixels=True)
        if SLICES_TAG in header:
            return read_philips(dcmread(path))
        if "PerFrameFunctionalGroupsSequence" in header:
            paths, planes = [path], _planes_of_enhanced(header)
        elif _is_slice(header):
            headers = {p: h for p, h in _headers_in(path.parent) if _series(h) == _series(header)}
            paths, planes = list(headers), list(map(_plane_of_slice, headers.values()))
        else:
            raise InputError(
                "It holds a 2D image or clip, or a vendor's native 3D data. For Philips, export "
                "'Cartesian DICOM' from QLAB. For GE, Siemens and Canon, load it with SlicerHeart."
            )
        frames = len({plane.time_s for plane in planes})
        check_size((header.Columns, header.Rows, len(planes) // frames), frames, 4)
        return _stacked(planes, np.concatenate([_pixels(each) for each in paths]))


def dicom_recordings_in(paths: Sequence[Path]) -> list[Path]:
    """One file for each recording among these DICOM files, so only the first of a series."""
    firsts: dict[object, Path] = {}
    for path in paths:
        try:
            with _read_quietly():
                header = dcmread(path, stop_before_pixels=True)
                if "Rows" in header:  # and so not an index or a report
                    key = (path.parent, _series(header)) if _is_slice(header) else path
                    firsts.setdefault(key, path)
        except InputError:  # kept, so that reading it reports the damage
            firsts[path] = path
    return list(firsts.values())


def is_dicom(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(132)[128:] == b"DICM"


@contextmanager
def _read_quietly() -> Iterator[None]:
    """pydicom's warnings and errors quote header values, which may name the patient."""
    try:
        with catch_warnings():
            simplefilter("ignore")
            yield
    except InputError:
        raise
    except _DAMAGE:
        raise InputError("It is damaged DICOM, or it lacks its voxel size or position.") from None


def _headers_in(folder: Path) -> Iterator[tuple[Path, Dataset]]:
    for path in sorted(folder.iterdir()):
        if path.is_file() and is_dicom(path):
            yield path, dcmread(path, stop_before_pixels=True)


def _is_slice(header: Dataset) -> bool:
    return "ImagePositionPatient" in header and int(header.get("NumberOfFrames") or 1) == 1


def _series(header: Dataset) -> object:
    return header.get("SeriesInstanceUID")


def _plane_of_slice(header: Dataset) -> Plane:
    place = header.ImagePositionPatient, header.ImageOrientationPatient, header.PixelSpacing
    return Plane(*place, time_s=float(header.get("TriggerTime") or 0) / 1000)


def _planes_of_enhanced(header: Dataset) -> list[Plane]:
    planes = []
    for own in header.PerFrameFunctionalGroupsSequence:
        groups = [*header.get("SharedFunctionalGroupsSequence", ()), own]
        items = (
            each.value[0] for group in groups for each in group if each.VR == "SQ" and each.value
        )
        fields = {field.keyword: field.value for item in items for field in item}
        # Ultrasound is placed in the volume's own frame, and only sometimes in the patient.
        frame = "Patient" if "ImagePositionPatient" in fields else "Volume"
        place = fields[f"ImagePosition{frame}"], fields[f"ImageOrientation{frame}"]
        time_s = float(fields.get("TemporalPositionTimeOffset", 0))
        is_tissue = fields.get("DataType", "TISSUE_INTENSITY") == "TISSUE_INTENSITY"
        planes.append(Plane(*place, fields["PixelSpacing"], time_s, is_tissue))
    return planes


def _pixels(path: Path) -> np.ndarray:
    """`[plane, row, column]`. SimpleITK decodes more kinds of compression than pydicom."""
    pixels = sitk.GetArrayFromImage(sitk.ReadImage(str(path), imageIO="GDCMImageIO"))
    return as_grey(pixels) if pixels.ndim == 4 else pixels


def _stacked(planes: Sequence[Plane], pixels: np.ndarray) -> Recording:
    tissue = np.flatnonzero([plane.is_tissue for plane in planes])
    if not len(tissue):
        raise InputError("It holds only Doppler or other maps. Export the greyscale volume.")
    origins, directions, spacings, times_s, _ = (
        np.array(field, float)[tissue] for field in zip(*planes, strict=True)
    )
    along_row, down_column = directions[0].reshape(2, 3)
    order = np.lexsort([origins @ np.cross(along_row, down_column), times_s])
    times_s, counts = np.unique(times_s, return_counts=True)
    if counts.max() < 2:
        raise InputError("It is a 2D image or clip. CatheterSeg needs a 3D volume.")

    first, last = origins[order[[0, counts[0] - 1]]]
    step = (last - first) / max(counts[0] - 1, 1)
    expected = np.resize(first + np.arange(counts[0])[:, None] * step, origins.shape)
    is_even = np.abs(origins[order] - expected).max() < _UNEVEN_SHARE * np.linalg.norm(step)
    if np.ptp(counts) or not is_even or np.ptp(directions, axis=0).max() > 1e-3:
        raise InputError("Its slices are not parallel and evenly spaced. Some may be missing.")
    steps_lps = np.array([step, down_column * spacings[0, 0], along_row * spacings[0, 1]])
    voxels = pixels[tissue[order]].reshape(len(times_s), -1, *pixels.shape[1:])
    placed = Volume.from_steps(voxels[0], swap_lps_ras(steps_lps), swap_lps_ras(first))
    return Recording.of(voxels, placed.ijk_to_ras, times_s if len(times_s) > 1 else None)
