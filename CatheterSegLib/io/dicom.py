"""DICOM: a series of slices, an Enhanced US Volume, or Philips Cartesian.

Only voxels, geometry and times are taken.
"""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from pydicom import Dataset

from ..utils.errors import InputError
from . import philips
from .dicom_file import DicomFile, Pixels, reading_quietly
from .dicom_planes import Plane, stack_planes
from .signatures import is_dicom
from .source import Source, check_size


def read_dicom(path: Path) -> Source:
    """Read a file. One that is a slice brings in the rest of its series, from the same folder."""
    with reading_quietly(path):
        header = (file := _whole(DicomFile(path))).header
        if philips.SLICES_TAG in header:
            return philips.read_philips(file)
        if "PerFrameFunctionalGroupsSequence" in header:
            if not (planes := list(_tissue_planes(file))):
                raise InputError(
                    "It holds only Doppler or other maps. Export the greyscale volume."
                )
            return stack_planes(planes)
        if _is_stack(header):
            return stack_planes(list(_stacked_planes(file)))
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


def _is_stack(header: Dataset) -> bool:
    """Whether its frames follow each other in space. In a clip they do so in time."""
    is_timed = bool(header.get("FrameTime") or header.get("FrameTimeVector"))
    is_spaced = bool(header.get("SpacingBetweenSlices"))
    return int(header.get("NumberOfFrames") or 1) > 1 and is_spaced and not is_timed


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
                    planes.append(Plane.of(Pixels(file), 0, file.header))
        except InputError as error:
            if is_of_series:
                raise
            damage.append(error)
    try:
        return stack_planes(planes)
    except InputError as error:  # a file too damaged to name its series may be the missing slice
        raise (damage or [error])[0] from None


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
        if fields.get("DataType", "TISSUE_INTENSITY") == "TISSUE_INTENSITY":
            # If nothing else orders the frames, the file's own order does.
            yield Plane.of(pixels, index, fields | {"InstanceNumber": index})


def _stacked_planes(file: DicomFile) -> Iterator[Plane]:
    header, pixels = file.header, Pixels(file)
    check_size((*pixels.shape[::-1], pixels.count), 1, 4)
    fields = {name: header.get(name) for name in ("PixelSpacing", "SequenceOfUltrasoundRegions")}
    fields["ImageOrientationPatient"] = header.get("ImageOrientationPatient") or [1, 0, 0, 0, 1, 0]
    along_row, down_column = np.array(fields["ImageOrientationPatient"], float).reshape(2, 3)
    step_lps = np.cross(along_row, down_column) * float(header.SpacingBetweenSlices)
    first_lps = np.array(header.get("ImagePositionPatient") or [0, 0, 0], float)
    for index in range(pixels.count):
        origin_lps = (first_lps + index * step_lps).tolist()
        yield Plane.of(pixels, index, fields | {"ImagePositionPatient": origin_lps})
