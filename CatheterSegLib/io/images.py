"""NRRD, NIfTI and MetaImage files, of one frame or several."""

import gzip
import struct
import zlib
from collections.abc import Callable
from functools import partial
from math import prod
from pathlib import Path

import numpy as np
import SimpleITK as sitk

from ..core.volume import check_is_3d
from ..utils.errors import InputError, reporting_damage
from .coordinates import ijk_to_ras_of
from .headers import dtype_of, metaimage_header, nifti_header, nrrd_header, other_header
from .source import Source, as_grey, check_size

FORMATS = {
    **dict.fromkeys((".nrrd", ".nhdr"), ("NrrdImageIO", nrrd_header)),
    **dict.fromkeys((".nii", ".nii.gz"), ("NiftiImageIO", nifti_header)),
    **dict.fromkeys((".mha", ".mhd"), ("MetaImageIO", metaimage_header)),
}
_DAMAGE = (
    *(EOFError, KeyError, OverflowError, RuntimeError, ValueError),
    *(gzip.BadGzipFile, struct.error, zlib.error),
)
_DAMAGED = (
    "Cannot read it: it is damaged or incomplete, or it is not NRRD, NIfTI, MetaImage or DICOM."
)


class ImageFile:
    """SimpleITK reads the geometry, but the voxels only if they are stored in an unusual way.

    It holds all frames at once, and allocates whatever a header claims. In NIfTI it turns NaN
    into 0, which is white in dB, and takes `a.nii` for `a.nii.gz`. It fills the rest of a damaged
    NIfTI or MetaImage file with zeros.
    """

    def __init__(self, path: Path) -> None:
        known = (each for end, each in FORMATS.items() if path.name.lower().endswith(end))
        named_io, read_header = next(known, ("", other_header))
        self._reader = reader = sitk.ImageFileReader()
        reader.SetFileName(itk_name(path))
        reader.SetImageIO(named_io)
        if not named_io and reader.GetImageIOFromFileName(str(path)) == "GDCMImageIO":
            # SimpleITK would take a clip for a volume, and drop slices and spacing, without a word.
            raise InputError("It is DICOM without its file header. Load it in 3D Slicer.")
        with reporting_damage(_DAMAGE, _DAMAGED):
            reader.ReadImageInformation()
            size, self.components = reader.GetSize(), reader.GetNumberOfComponents()
            self.shape: tuple[int, ...] = size[::-1]
            check_size(size[:3], prod(size[3:]) * self.components, dtype_of(reader).itemsize)
            self.header = read_header(path, reader)

    @property
    def ijk_to_ras(self) -> np.ndarray:
        return np.diag([*[self.header.mm_per_unit] * 3, 1]) @ ijk_to_ras_of(self._reader)

    @property
    def fields(self) -> dict[str, str]:
        keys = filter(str.isascii, self._reader.GetMetaDataKeys())  # it cannot look up all others
        return {key: self._reader.GetMetaData(key) for key in keys}

    def voxels(self) -> np.ndarray:
        """In the file's `shape`, and then by component."""
        if self.header.is_planar and self.header.stored:
            return np.moveaxis(self.block((self.components, *self.shape)), 0, -1)
        return self.block((*self.shape, self.components))

    def block(self, shape: tuple[int, ...], index: int = 0) -> np.ndarray:
        with reporting_damage(_DAMAGE, _DAMAGED):
            if not self.header.stored:
                return sitk.GetArrayFromImage(self._reader.Execute()).reshape(shape)
            voxels = self.header.stored.block(shape, index)
        if not self.header.slope_and_intercept:
            return voxels
        slope, intercept = np.array(self.header.slope_and_intercept, np.float32)
        return voxels * slope + intercept


def read_image_file(path: Path) -> Source:
    file = ImageFile(path)
    header, shape = file.header, file.shape[-3:]
    check_is_3d(shape)
    if header.is_clip:
        raise InputError("It is a clip of 2D images. CatheterSeg needs a 3D volume.")
    is_colour = file.components in (3, 4) and not (header.is_list and len(file.shape) == 3)
    frames_in_components = 1 if is_colour else file.components
    if len(file.shape) + (frames_in_components > 1) > 4:
        raise InputError("It has several values for each voxel. Export the greyscale volume.")
    count = prod(file.shape[:-3]) * frames_in_components
    read: Callable[[int], np.ndarray]
    if header.stored and not is_colour and (file.components == 1 or header.is_planar):
        read = partial(file.block, shape)
    else:
        voxels = as_grey(file.voxels()) if is_colour else np.moveaxis(file.voxels(), -1, 0)
        read = np.ascontiguousarray(voxels).reshape(count, *shape).__getitem__
    has_times = header.times_s is not None and len(header.times_s) == count
    times_s = header.times_s if has_times else None
    return Source(count, read, file.ijk_to_ras, times_s, header.states_spacing)


def itk_name(path: Path) -> str:
    """SimpleITK ends the whole process if it is given a name that is not Unicode."""
    try:
        return str(path).encode().decode()
    except UnicodeEncodeError:
        raise InputError("Its path is not UTF-8 text. Rename the file or its folder.") from None
