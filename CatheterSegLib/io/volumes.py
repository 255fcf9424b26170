"""Reading any supported file as a recording or a volume, and writing volumes."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import SimpleITK as sitk

from ..errors import InputError, NoSpacingError, about
from ..recording import Recording
from ..volume import Volume
from . import arrays, images
from .atomic import atomically
from .coordinates import image_from_volume

VOLUME_SUFFIXES = tuple(images.READERS)
"""The formats that carry their own geometry and are known by their names."""
_GE_SUFFIXES = (".vol", ".v00", ".4dv", ".mvl")


def read_volume(path: str | Path, spacing_mm: Sequence[float] | None = None) -> Volume:
    """Read one 3D frame. `spacing_mm`, as (i, j, k), replaces the spacing in the file."""
    frames = read_recording(path, spacing_mm).frames
    if len(frames) > 1:
        raise InputError(
            f"{path} has several frames ({len(frames)}), and one is needed here. "
            "In Python, use read_recording()."
        )
    return frames[0]


def read_recording(path: str | Path, spacing_mm: Sequence[float] | None = None) -> Recording:
    """Read all the frames of a file, or of a folder that holds one DICOM series."""
    if spacing_mm is not None and not (
        len(spacing_mm) == 3 and all(0 < s < np.inf for s in spacing_mm)
    ):
        raise InputError(f"The spacing must be three positive numbers, not {list(spacing_mm)}.")
    path = Path(path)
    if not path.exists():
        raise InputError(f"There is no file {path}.")
    try:
        with about(path):
            recording, states_spacing = _read(_only_recording_in(path) if path.is_dir() else path)
    except MemoryError:
        raise InputError(f"{path} does not fit in memory. Crop it, or split it.") from None
    if spacing_mm is not None:
        scales = [*np.divide(spacing_mm, recording.frames[0].spacing_kji_mm[::-1]), 1]
        frames = (Volume(each.voxels, each.ijk_to_ras * scales) for each in recording.frames)
        return replace(recording, frames=tuple(frames))
    if not states_spacing:
        raise NoSpacingError(f"{path} does not state its voxel size. Give it in mm with --spacing.")
    return recording


def recordings_among(paths: Sequence[Path]) -> list[Path]:
    """The files that hold recordings. A DICOM series is named by its first file."""
    from .dicom import dicom_recordings_in, is_dicom

    files = [path for path in sorted(paths) if path.is_file() and not path.name.startswith(".")]
    named = [path for path in files if has_known_suffix(path)]
    return sorted(named + dicom_recordings_in([p for p in files if p not in named and is_dicom(p)]))


def has_known_suffix(path: Path) -> bool:
    return path.name.lower().endswith(VOLUME_SUFFIXES + arrays.SUFFIXES)


def write_image(image: sitk.Image, path: Path) -> None:
    with atomically(path) as draft:
        try:
            sitk.WriteImage(image, str(draft), useCompression=True, compressionLevel=1)
        except RuntimeError as error:
            raise InputError(f"Cannot write {path}. Check that its disk has room.") from error


def write_volume(volume: Volume, path: Path) -> None:
    write_image(image_from_volume(volume), path)


def _read(path: Path) -> tuple[Recording, bool]:
    """The recording, and whether the file states its spacing."""
    if path.suffix.lower() in arrays.SUFFIXES:
        return arrays.read_array_file(path), False
    if path.suffix.lower() in _GE_SUFFIXES:
        raise InputError("It is a native GE file. Load it in 3D Slicer with SlicerHeart.")
    if not has_known_suffix(path):
        from .dicom import is_dicom, read_dicom  # here, because pydicom is slow to import

        if is_dicom(path):
            return read_dicom(path), True
    return images.read_image_file(path)


def _only_recording_in(folder: Path) -> Path:
    paths = recordings_among(list(folder.iterdir()))
    if len(paths) != 1:
        raise InputError(f"It holds {len(paths)} recordings. Give one file, or one series' folder.")
    return paths[0]
