"""One DICOM file: its header, and its pixels. No message or log repeats a value from a header."""

import struct
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from itertools import chain
from math import prod
from pathlib import Path
from threading import RLock
from typing import Any
from warnings import catch_warnings, simplefilter

import numpy as np
from pydicom import Dataset, config, dcmread, uid
from pydicom.errors import BytesLengthException, InvalidDicomError

from ..utils.errors import InputError, reporting_damage
from .itk import read_information, read_pixels
from .source import as_grey
from .stored import StoredVoxels

MM_PER_CM = 10
_CM_CODE = 3
_SYNTAX_WITHIN_BYTES = 1024  # only the preamble and four short fields come before it
_PIXEL_DATA_TAG = struct.pack("<2H", 0x7FE0, 0x0010)
_PIXEL_DATA_HEADER_BYTES = {uid.ExplicitVRLittleEndian: 12, uid.ImplicitVRLittleEndian: 8}
# Warnings and logs are switched for the whole process.
_QUIET_LOCK = RLock()
_DAMAGE = (
    *(AttributeError, BytesLengthException, EOFError, InvalidDicomError, LookupError, OSError),
    *(NotImplementedError, OverflowError, RuntimeError, TypeError, ValueError, struct.error),
)


class DicomFile:
    """Use it inside `reading_quietly`: pydicom parses a value only when it is asked for."""

    def __init__(self, path: Path) -> None:
        self.path = path
        with path.open("rb") as file:
            # pydicom would unpack all of it before any size could be checked.
            if uid.DeflatedExplicitVRLittleEndian.encode() in file.read(_SYNTAX_WITHIN_BYTES):
                raise InputError(f"{path.name} is deflated DICOM. Load it in 3D Slicer.")
            file.seek(0)
            self.header = dcmread(file, stop_before_pixels=True)
            start, tag = file.tell(), file.read(4)
        syntax = self.header.file_meta.TransferSyntaxUID
        self.has_pixels = bool(tag)
        is_plain = tag == _PIXEL_DATA_TAG and syntax in _PIXEL_DATA_HEADER_BYTES
        self.plain_start = start + _PIXEL_DATA_HEADER_BYTES[syntax] if is_plain else None
        """Where its pixels start, unless they are compressed."""


class Pixels:
    """The planes of a file. Unless they are plain grey, all are decoded with the first."""

    def __init__(self, file: DicomFile) -> None:
        header, self._path = file.header, file.path
        self.count = int(header.get("NumberOfFrames") or 1)
        self.shape = int(header.Rows), int(header.Columns)
        self._decoded: np.ndarray | None = None
        self._stored = None
        if file.plain_start is not None:
            dtype = f"<{'ui'[header.PixelRepresentation]}{header.BitsAllocated // 8}"
            stored = StoredVoxels(file.path, file.plain_start, dtype, self.count * prod(self.shape))
            self._stored = stored if _is_plain_grey(header) else None

    def plane(self, index: int) -> np.ndarray:
        """The grey levels of the nth plane."""
        with reading_quietly(self._path):
            if self._stored:
                return self._stored.block(self.shape, index)
            planes = self._decode() if self._decoded is None else self._decoded
        self._decoded = planes if self.count > 1 else None
        return planes[index]

    def _decode(self) -> np.ndarray:
        """SimpleITK knows more kinds of compression than pydicom."""
        pixels = read_pixels(read_information(self._path, "GDCMImageIO"))
        return (as_grey(pixels) if pixels.ndim == 4 else pixels).reshape(self.count, *self.shape)


def find_pixel_spacing_mm(fields: Dataset | Mapping[str, Any]) -> np.ndarray:
    """Between rows, then between columns, or NaN. Ultrasound often states it by region, in cm."""
    if not (spacing_mm := fields.get("PixelSpacing")):
        regions = fields.get("SequenceOfUltrasoundRegions") or [fields]
        in_cm = {
            (region.get("PhysicalDeltaY") or 0, region.get("PhysicalDeltaX") or 0)
            for region in regions
            if {region.get(f"PhysicalUnits{way}Direction", _CM_CODE) for way in "XY"} == {_CM_CODE}
        }
        spacing_mm = MM_PER_CM * np.abs(in_cm.pop() if len(in_cm) == 1 else [0, 0])
    spacing_mm = np.array(spacing_mm, float).reshape(2)
    return np.where(spacing_mm > 0, spacing_mm, np.nan)


@contextmanager
def reading_quietly(path: Path) -> Iterator[None]:
    """pydicom's warnings, log and errors quote header values, which may name the patient."""
    message = f"{path.name} is damaged DICOM. Export it again."
    with _QUIET_LOCK, catch_warnings(), reporting_damage(_DAMAGE, message):
        simplefilter("ignore")
        was_disabled, config.logger.disabled = config.logger.disabled, True
        try:
            yield
        finally:
            config.logger.disabled = was_disabled


def _is_plain_grey(header: Dataset) -> bool:
    """Whether the stored numbers are the grey levels, with no table, scale or spare bits."""
    transformations = (
        group.get("PixelValueTransformationSequence", ())
        for name in ("SharedFunctionalGroupsSequence", "PerFrameFunctionalGroupsSequence")
        for group in header.get(name, ())
    )
    return (
        (header.PhotometricInterpretation, header.SamplesPerPixel) == ("MONOCHROME2", 1)
        and header.BitsStored == header.BitsAllocated
        and all(
            (each.get("RescaleSlope", 1), each.get("RescaleIntercept", 0)) == (1, 0)
            for each in chain([header], *transformations)
        )
    )
