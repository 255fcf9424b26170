"""NRRD, NIfTI and MetaImage files, of one frame or several."""

import gzip
import os
import re
import zlib
from contextlib import suppress
from pathlib import Path

import numpy as np
import SimpleITK as sitk

from ..errors import InputError
from ..recording import Recording, as_grey, check_size
from ..volume import check_is_3d
from .coordinates import ijk_to_ras_of

READERS = {
    ".nrrd": "NrrdImageIO",
    ".nhdr": "NrrdImageIO",
    ".nii": "NiftiImageIO",
    ".nii.gz": "NiftiImageIO",
    ".mha": "MetaImageIO",
    ".mhd": "MetaImageIO",
}
_HEADER_BYTES = 1_000_000
_SECONDS = {"s": 1.0, "ms": 0.001}


def read_image_file(path: Path) -> tuple[Recording, bool]:
    """The frames, and whether the file states their spacing. SimpleITK says 1 mm if it does not."""
    image = read_image(path)
    with path.open("rb") as file:
        header = re.split(rb"\r?\n\r?\n|ElementDataFile", file.read(_HEADER_BYTES))[0].decode(
            "latin-1"
        )
    check_is_3d(image.GetSize()[:3])
    voxels = sitk.GetArrayFromImage(image)
    if voxels.ndim > image.GetDimension():  # SimpleITK reads both colours and frames as a vector
        is_list = re.search(r"^kinds:.*\b(list|time)\b", header, re.M) and image.GetDimension() == 3
        is_colour = voxels.shape[-1] in (3, 4) and not is_list
        voxels = as_grey(voxels) if is_colour else np.ascontiguousarray(np.moveaxis(voxels, -1, 0))
    if voxels.ndim > 4 or np.iscomplexobj(voxels):
        raise InputError("It has several values for each voxel. Export the greyscale volume.")
    voxels = voxels.reshape(-1, *voxels.shape[-3:])
    recording = Recording.of(voxels, ijk_to_ras_of(image), _times_s(image, header, len(voxels)))
    return recording, image.GetSpacing()[:3] != (1, 1, 1) or _states_spacing(image, header)


def read_image(path: Path) -> sitk.Image:
    reader = sitk.ImageFileReader()
    reader.SetFileName(str(path))
    named_io = next((io for end, io in READERS.items() if path.name.lower().endswith(end)), "")
    if not named_io and reader.GetImageIOFromFileName(str(path)) == "GDCMImageIO":
        # SimpleITK would take a clip for a volume, and drop slices and spacing, without a word.
        raise InputError("It is DICOM without its file header. Load it in 3D Slicer.")
    reader.SetImageIO(named_io)
    try:
        reader.ReadImageInformation()
        size, sample = reader.GetSize(), sitk.Image([1, 1], reader.GetPixelID())
        frames = int(np.prod(size[3:], dtype=float)) * reader.GetNumberOfComponents()
        check_size(size[:3], frames, sample.GetSizeOfPixelComponent())
        if named_io == "NiftiImageIO":
            _check_nifti_is_whole(path, reader)
        return reader.Execute()
    except (EOFError, RuntimeError, gzip.BadGzipFile, zlib.error) as error:
        raise InputError(
            "Cannot read it: it is damaged, or it is not NRRD, NIfTI, MetaImage or DICOM."
        ) from error


def _check_nifti_is_whole(path: Path, reader: sitk.ImageFileReader) -> None:
    """SimpleITK fills the missing part of a NIfTI file with zeros."""
    voxel_bytes = np.prod(reader.GetSize()) * int(reader.GetMetaData("bitpix")) // 8
    last_byte = int(float(reader.GetMetaData("vox_offset"))) + int(voxel_bytes) - 1
    with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
        file.seek(last_byte, os.SEEK_SET)
        if not file.read(1):
            raise EOFError(path)


def _states_spacing(image: sitk.Image, header: str) -> bool:
    if image.HasMetaDataKey("xyzt_units"):
        return int(image.GetMetaData("xyzt_units")) % 8 > 0
    return bool(
        re.search(r"^(space directions|spacings|ElementSpacing|ElementSize)\b", header, re.M)
    )


def _times_s(image: sitk.Image, header: str, frames: int) -> np.ndarray | None:
    if image.HasMetaDataKey("xyzt_units"):
        has_unit = image.GetDimension() == 4 and int(image.GetMetaData("xyzt_units")) >= 8
        return np.arange(frames) * image.GetSpacing()[3] if has_unit else None
    # Slicer's sequences, whose index can also count frames or be text.
    values = re.search(r"^axis \d index values:=([-+.\deE ]+)\r?$", header, re.M)
    unit = re.search(r'^units:.*"(m?s)"', header, re.M)
    if values and unit and len(times := values[1].split()) == frames:
        with suppress(ValueError):
            return np.array(times, float) * _SECONDS[unit[1]]
    return None
