"""The Cartesian DICOM that Philips QLAB exports. General readers silently drop most of it."""

import numpy as np
from pydicom import Dataset

from ..errors import InputError
from ..recording import Recording, check_size

SLICES_TAG = (0x3001, 0x1001)
_SLICE_SPACING_TAG = (0x3001, 0x1003)
_MM_PER_CM = 10


def read_philips(dataset: Dataset) -> Recording:
    """Placed as SlicerHeart places it: at the origin, along the RAS axes."""
    frames = int(dataset.get("NumberOfFrames", 1))
    sides = (dataset.Columns, dataset.Rows, int(_private_number(dataset, SLICES_TAG, "<u4")))
    check_size(sides, frames, 1)
    if dataset.get("SamplesPerPixel", 1) != 1 or dataset.BitsAllocated != 8:
        raise InputError("It is not 8-bit grey. Export the tissue volume as Cartesian DICOM.")
    count = frames * int(np.prod(sides))
    if len(dataset.PixelData) < count:
        whole = len(dataset.PixelData) * frames // count
        raise InputError(
            f"It is cut short: it announces {frames} volume(s) and holds {whole}. Export it again."
        )
    voxels = np.frombuffer(dataset.PixelData, np.uint8, count).reshape(frames, *sides[::-1])
    slice_cm = _private_number(dataset, _SLICE_SPACING_TAG, "<f8")
    spacing_mm = _MM_PER_CM * np.array([dataset.PhysicalDeltaX, dataset.PhysicalDeltaY, slice_cm])
    frame_ms = dataset.get("FrameTime")
    times_s = np.arange(frames) * float(frame_ms) / 1000 if frame_ms else None
    return Recording.of(voxels, np.diag([*spacing_mm, 1]), times_s)


def _private_number(dataset: Dataset, tag: tuple[int, int], dtype: str) -> float:
    """With implicit VR, a private value arrives as bytes."""
    value = dataset[tag].value
    return float(np.frombuffer(value, dtype)[0] if isinstance(value, bytes) else value)
