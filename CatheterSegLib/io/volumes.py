"""Reading any supported file as a recording or a volume, and writing volumes."""

from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

import numpy as np
import SimpleITK as sitk

from ..core.recording import Recording
from ..core.volume import Volume
from ..utils.errors import InputError, NoSpacingError, about
from . import arrays, images
from .atomic import atomically
from .coordinates import ijk_to_ras_of, image_from_volume
from .itk import itk_name
from .signatures import geometry_path, is_dicom, is_kretz
from .source import FramesOnDemand, Source, is_default_grid

VOLUME_SUFFIXES = tuple(images.FORMATS)
"""The formats that carry their own geometry and are known by their names."""
_GE_SUFFIXES = (".vol", ".v00", ".4dv", ".mvl")


def read_volume(
    path: str | Path,
    spacing_mm: Sequence[float] | None = None,
    *,
    calibration: str | Path | None = None,
    trust_1_mm: bool = False,
) -> Volume:
    """Read a file that holds one 3D frame.

    Args:
        path: A file, or a folder that holds one DICOM series.
        spacing_mm: The voxel size along i, j and k, to replace the file's.
        calibration: For a tracked sweep: PLUS's XML, or a file with the image-to-probe matrix.
        trust_1_mm: Whether to believe a grid of 1 mm that looks like a writer's default.

    Returns:
        The volume, placed in RAS.

    Raises:
        InputError: The file cannot be used as it is, or it has several frames.
    """
    frames = read_recording(path, spacing_mm, calibration=calibration, trust_1_mm=trust_1_mm).frames
    if len(frames) > 1:
        raise InputError(
            f"{path} has several frames ({len(frames)}), and one is needed here. "
            "In Python, use read_recording()."
        )
    return frames[0]


def read_recording(
    path: str | Path,
    spacing_mm: Sequence[float] | None = None,
    *,
    calibration: str | Path | None = None,
    trust_1_mm: bool = False,
) -> Recording:
    """Open a file of any number of frames.

    Args:
        path, spacing_mm, calibration, trust_1_mm: As for `read_volume`.

    Returns:
        The frames, which are read as they are used, and their times if the file gives them.

    Raises:
        InputError: The file cannot be used as it is. The message says what to do.
    """
    if spacing_mm is not None and not (
        len(spacing_mm) == 3 and all(0 < s < np.inf for s in spacing_mm)
    ):
        raise InputError(f"The spacing must be three positive numbers, not {list(spacing_mm)}.")
    path = Path(path)
    if not path.exists():
        raise InputError(f"There is no file {path}.")
    with about(path):
        file = (_only_recording_in(path) if path.is_dir() else path).absolute()
        stamp, source = _stamp(file), _source(file, Path(calibration) if calibration else None)
        if spacing_mm is not None and source.raw_sha256:
            raise InputError("Its poses or its beams give its size. Leave out --spacing.")

    @lru_cache(maxsize=1)
    def frame(index: int) -> Volume:
        with about(path):
            if _stamp(file) != stamp:
                raise InputError("It has changed since it was opened. Read it again.")
            volume = Volume(source.read(index), source.ijk_to_ras, apex_ras=source.apex_ras)
            return _with_spacing(volume, spacing_mm)

    # Reading the last frame finds a file that is cut short, or whose checksum is wrong.
    last = frame(source.frame_count - 1)
    if spacing_mm is None and source.spacing_fault:
        raise NoSpacingError(f"{path} {source.spacing_fault}. Give it in mm with --spacing.")
    if spacing_mm is None and source.has_default_spacing and not trust_1_mm:
        raise NoSpacingError(
            f"{path} states voxels of exactly 1 mm, as a file does that was saved without their "
            "size. Give it in mm with --spacing, even if that is 1 1 1."
        )
    frames = FramesOnDemand(frame, range(source.frame_count))
    times_s = None if source.times_s is None else tuple(map(float, source.times_s))
    return Recording(frames if len(frames) > 1 else (last,), times_s, source.raw_sha256)


def recordings_among(paths: Sequence[Path]) -> list[Path]:
    """The files that hold recordings. A DICOM series is named by its first file."""
    files = [path for path in sorted(paths) if path.is_file() and not path.name.startswith(".")]
    found = [path for path in files if has_known_suffix(path)]
    if dicom_files := [path for path in files if not has_known_suffix(path) and is_dicom(path)]:
        from .dicom import dicom_recordings_in

        found += dicom_recordings_in(dicom_files)
    return sorted(found)


def has_known_suffix(path: Path) -> bool:
    """Whether its name alone says that it holds a recording."""
    return path.name.lower().endswith(VOLUME_SUFFIXES + arrays.SUFFIXES)


def is_beam_array(path: Path) -> bool:
    """Whether it is an array with the geometry of its beams beside it."""
    return path.suffix.lower() in arrays.SUFFIXES and geometry_path(path).exists()


def write_image(image: sitk.Image, path: Path) -> None:
    """Write a compressed image, whole or not at all."""
    if is_default_grid(ijk_to_ras_of(image)):
        image.SetMetaData("ITK_FileNotes", images.SPACING_NOTE)
    with atomically(path) as draft:
        with about(path.parent):
            name = itk_name(draft)
        try:
            sitk.WriteImage(image, name, useCompression=True, compressionLevel=1)
            images.ImageFile(draft).read_layers()  # SimpleITK misses a disk that fills near the end
        except (InputError, RuntimeError) as error:
            raise InputError(f"Cannot write {path.name}. Check that its disk has room.") from error


def write_volume(volume: Volume, path: Path) -> None:
    """Write NRRD, NIfTI or MetaImage, as the suffix says."""
    write_image(image_from_volume(volume), path)


def _with_spacing(volume: Volume, spacing_mm: Sequence[float] | None) -> Volume:
    if spacing_mm is None:
        return volume
    scales = [*np.divide(spacing_mm, volume.spacing_kji_mm[::-1]), 1]
    return Volume(volume.voxels, volume.ijk_to_ras * scales)


def _stamp(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_size, status.st_mtime_ns


def _source(path: Path, calibration: Path | None) -> Source:
    """The rarer readers are imported here, because pydicom and scipy are slow to import."""
    if is_beam_array(path):
        from .beams import read_beams

        return read_beams(path)
    if path.suffix.lower() in arrays.SUFFIXES:
        return arrays.read_array_file(path)
    if not has_known_suffix(path) and (path.suffix.lower() in _GE_SUFFIXES or is_kretz(path)):
        raise InputError(
            "It is a native GE (Kretz) file. Load it in 3D Slicer with the SlicerHeart extension, "
            "and segment it there or save it as NRRD."
        )
    if not has_known_suffix(path) and is_dicom(path):
        from .dicom import read_dicom

        return read_dicom(path)
    if (file := images.ImageFile(path)).is_tracked_sweep:
        from .sweeps import read_sweep

        return read_sweep(file, path, calibration)
    return images.read_image_file(file)


def _only_recording_in(folder: Path) -> Path:
    paths = recordings_among(list(folder.iterdir()))
    if len(paths) == 1:
        return paths[0]
    for path in filter(is_dicom, paths):
        from .dicom import check_header

        check_header(path)  # a damaged slice is listed as a recording of its own
    raise InputError(f"It holds {len(paths)} recordings. Give one file, or one series' folder.")
