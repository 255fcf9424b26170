"""The other formats that SimpleITK knows, such as TIFF and VTK. It reads their voxels too."""

from pathlib import Path

import numpy as np
import SimpleITK as sitk

from ...utils.errors import InputError
from ..coordinates import ijk_to_ras_of
from ..itk import dtype_of, itk_name, read_information, read_pixels
from ..source import NO_SPACING
from ..stored import LoadedVoxels
from .header import Header, Role, count_values


def read_other_header(path: Path) -> Header:
    """Read whatever SimpleITK takes the file for, unless that is DICOM."""
    if sitk.ImageFileReader.GetImageIOFromFileName(itk_name(path)) == "GDCMImageIO":
        # SimpleITK would take a clip for a volume, and drop slices and spacing, without a word.
        raise InputError("It is DICOM without its file header. Load it in 3D Slicer.")
    reader = read_information(path)
    shape = (*reader.GetSize()[::-1], reader.GetNumberOfComponents())
    roles = (*[Role.FRAMES] * (len(shape) - 4), *[Role.SPACE] * 3, Role.COMPONENTS)[-len(shape) :]
    count_values(shape, roles, dtype_of(reader))
    # A TIFF stack, say, has a pixel size but no distance between its slices.
    fault = NO_SPACING if np.isclose(reader.GetSpacing()[:3], 1).any() else ""
    voxels = LoadedVoxels(lambda: read_pixels(reader))
    return Header(shape, roles, voxels, ijk_to_ras_of(reader), {}, fault)
