"""Volume files: NRRD, NIfTI and MetaImage."""

import gzip
import os
import re
import zlib
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import SimpleITK as sitk

from ..errors import InputError
from ..volume import Volume
from .atomic import atomically
from .coordinates import image_from_volume, volume_from_image

VOLUME_SUFFIXES = (".nrrd", ".nhdr", ".nii", ".nii.gz", ".mha", ".mhd")
_HEADER_BYTES = 65_536


def read_volume(path: str | Path, spacing_mm: Sequence[float] | None = None) -> Volume:
    """Read one 3D frame. `spacing_mm`, as (i, j, k), replaces the spacing in the file."""
    path = Path(path)
    if spacing_mm is not None and not (
        len(spacing_mm) == 3 and all(0 < s < np.inf for s in spacing_mm)
    ):
        raise InputError(f"The spacing must be three positive numbers, not {list(spacing_mm)}.")
    image = _only_frame(_read_image(path))
    if spacing_mm is not None and image.GetDimension() == 3:
        image.SetSpacing([float(mm) for mm in spacing_mm])
    try:
        volume = volume_from_image(image)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    if spacing_mm is None and image.GetSpacing() == (1, 1, 1) and not _states_spacing(path, image):
        raise InputError(f"{path} does not state its voxel size. Give it in mm with --spacing.")
    return volume


def write_image(image: sitk.Image, path: Path) -> None:
    with atomically(path) as draft:
        try:
            sitk.WriteImage(image, str(draft), useCompression=True, compressionLevel=1)
        except RuntimeError as error:
            raise InputError(f"Cannot write {path}. Check that its disk has room.") from error


def write_volume(volume: Volume, path: Path) -> None:
    write_image(image_from_volume(volume), path)


def _read_image(path: Path) -> sitk.Image:
    if not path.is_file():
        raise InputError(f"There is no file {path}.")
    reader = sitk.ImageFileReader.GetImageIOFromFileName(str(path))
    if reader == "GDCMImageIO":
        # SimpleITK would drop slices and spacing from echo DICOM without a word.
        raise InputError(
            f"{path} is DICOM. Load it in 3D Slicer, and segment it there or save it as NRRD."
        )
    try:
        image = sitk.ReadImage(str(path), imageIO=reader)
        if path.name.lower().endswith((".nii", ".nii.gz")):
            _check_nifti_is_whole(path, image)
    except (EOFError, RuntimeError, gzip.BadGzipFile, zlib.error) as error:
        raise InputError(
            f"Cannot read {path}: it is damaged, or it is not a NRRD, NIfTI or MetaImage file."
        ) from error
    return image


def _only_frame(image: sitk.Image) -> sitk.Image:
    """A sequence of one frame, as that frame. SimpleITK reads frames as an axis or a vector."""
    if image.GetDimension() == 4 and image.GetSize()[3] == 1:
        return image[:, :, :, 0]
    if "vector" in image.GetPixelIDTypeAsString() and image.GetNumberOfComponentsPerPixel() == 1:
        return sitk.VectorIndexSelectionCast(image, 0)
    return image


def _check_nifti_is_whole(path: Path, image: sitk.Image) -> None:
    """SimpleITK fills the missing part of a NIfTI file with zeros."""
    voxel_bytes = image.GetNumberOfPixels() * int(image.GetMetaData("bitpix")) // 8
    with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
        if file.seek(0, os.SEEK_END) < float(image.GetMetaData("vox_offset")) + voxel_bytes:
            raise EOFError(path)


def _states_spacing(path: Path, image: sitk.Image) -> bool:
    """SimpleITK reports 1 mm for a file that gives no spacing."""
    with path.open("rb") as file:
        header = file.read(_HEADER_BYTES)
    field = re.search(rb"^(space directions|spacings|ElementSpacing|ElementSize)\b", header, re.M)
    return bool(field) or image.HasMetaDataKey("pixdim[1]")
