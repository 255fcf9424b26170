"""The Cartesian DICOM that Philips QLAB exports. General readers silently drop most of it."""

from functools import partial
from math import prod

import numpy as np
from pydicom import Dataset

from ..utils.errors import InputError
from .dicom_file import DicomFile
from .source import Source, check_size
from .stored import StoredVoxels

SOP_CLASS = "1.2.840.113543.6.6.1.3.10002"
SLICES_TAG = (0x3001, 0x1001)
_SLICE_SPACING_TAG = (0x3001, 0x1003)
_MM_PER_CM = 10


def read_philips(file: DicomFile) -> Source:
    """Placed as SlicerHeart places it: at the origin, along the RAS axes."""
    header, path = file.header, file.path
    frames = int(header.get("NumberOfFrames", 1))
    sides = (header.Columns, header.Rows, int(_private_number(header, SLICES_TAG, "<u4")))
    check_size(sides, frames, 1)
    if header.get("SamplesPerPixel", 1) != 1 or header.BitsAllocated != 8:
        raise InputError("It is not 8-bit grey. Export the tissue volume as Cartesian DICOM.")
    if file.has_pixels and file.plain_start is None:
        raise InputError("It was compressed after its export. Use the file that QLAB wrote.")
    start = file.plain_start or path.stat().st_size
    if (whole := (path.stat().st_size - start) // prod(sides)) < frames:
        raise InputError(
            f"It is cut short: it announces {frames} volume(s) and holds {whole}. Export it again."
        )
    stored = StoredVoxels(path, start, np.uint8, frames * prod(sides))
    slice_cm = _private_number(header, _SLICE_SPACING_TAG, "<f8")
    spacing_cm = np.array([header.PhysicalDeltaX, header.PhysicalDeltaY, slice_cm], float)
    frame_ms = header.get("FrameTime")
    times_s = np.arange(frames) * float(frame_ms) / 1000 if frame_ms else None
    ijk_to_ras = np.diag([*_MM_PER_CM * spacing_cm, 1])
    return Source(frames, partial(stored.block, sides[::-1]), ijk_to_ras, times_s)


def _private_number(header: Dataset, tag: tuple[int, int], dtype: str) -> float:
    """With implicit VR, a private value arrives as bytes."""
    value = header[tag].value
    return float(np.frombuffer(value, dtype)[0] if isinstance(value, bytes) else value)
