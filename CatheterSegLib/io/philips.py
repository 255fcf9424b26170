"""The Cartesian DICOM that Philips QLAB exports. General readers silently drop most of it."""

from math import prod
from pathlib import Path

import numpy as np
from pydicom import Dataset

from ..utils.errors import InputError
from .dicom_file import MM_PER_CM, DicomFile, find_pixel_spacing_mm, reading_quietly
from .source import NO_SPACING, Source, check_size
from .stored import StoredVoxels

SOP_CLASS = "1.2.840.113543.6.6.1.3.10002"
SLICES_TAG = (0x3001, 0x1001)
_SLICE_SPACING_TAG = (0x3001, 0x1003)


def is_cartesian(path: Path) -> bool:
    """Whether a DICOM file is such an export. A damaged header raises an `InputError`."""
    with reading_quietly(path):
        return SLICES_TAG in DicomFile(path).header


def read_philips(file: DicomFile) -> Source:
    """Placed as SlicerHeart places it: at the origin, along the RAS axes."""
    header, path = file.header, file.path
    frames = int(header.get("NumberOfFrames") or 1)
    sides = (header.Columns, header.Rows, int(_private_number(header, SLICES_TAG, "<u4")))
    check_size(sides, frames, 1)
    grey = header.get("PhotometricInterpretation") or "MONOCHROME2"
    is_grey = grey.startswith("MONOCHROME") and header.get("SamplesPerPixel", 1) == 1
    if not is_grey or header.BitsAllocated != 8:
        raise InputError("It is not 8-bit grey. Export the tissue volume as Cartesian DICOM.")
    if file.has_pixels and file.plain_start is None:
        raise InputError("It was compressed after its export. Use the file that QLAB wrote.")
    start = file.plain_start or path.stat().st_size
    if (whole := (path.stat().st_size - start) // prod(sides)) < frames:
        raise InputError(
            f"It is cut short: it announces {frames} volume(s) and holds {whole}. Export it again."
        )
    stored = StoredVoxels(path, start, np.uint8, frames * prod(sides))

    def read(index: int) -> np.ndarray:
        voxels = stored.block(sides[::-1], index)
        return 255 - voxels if grey == "MONOCHROME1" else voxels

    slice_mm = MM_PER_CM * _private_number(header, _SLICE_SPACING_TAG, "<f8")
    spacing_mm = np.array([*find_pixel_spacing_mm(header)[::-1], slice_mm])
    is_stated = (spacing_mm > 0).all()
    ijk_to_ras = np.diag([*spacing_mm, 1]) if is_stated else np.eye(4)
    return Source(
        frames, read, ijk_to_ras, _times_s(header, frames), "" if is_stated else NO_SPACING
    )


def _times_s(header: Dataset, frames: int) -> np.ndarray | None:
    steps_ms = np.array(header.get("FrameTimeVector") or [], float).reshape(-1)
    if len(steps_ms) == frames and steps_ms.any():
        return steps_ms.cumsum() / 1000
    frame_ms = header.get("FrameTime")
    return np.arange(frames) * float(frame_ms) / 1000 if frame_ms else None


def _private_number(header: Dataset, tag: tuple[int, int], dtype: str) -> float:
    """0 if it is not there. With implicit VR, a private value arrives as bytes."""
    value = (tag in header and header[tag].value) or 0
    return float(np.frombuffer(value, dtype)[0] if isinstance(value, bytes) else value)
