"""The one place where LPS (files, SimpleITK) and RAS (memory, Slicer) are converted."""

import numpy as np
import SimpleITK as sitk
from numpy.typing import ArrayLike

from ..core.volume import Volume


def swap_lps_ras(points: ArrayLike) -> np.ndarray:
    """Points or vectors in one system, in the other."""
    return np.asarray(points, dtype=float) * [-1, -1, 1]


def ijk_to_ras_of(image: sitk.Image | sitk.ImageFileReader) -> np.ndarray:
    """The matrix of an image's first three axes. A 2D image gets a third."""
    dimension = image.GetDimension()
    shared, ijk_to_ras = min(dimension, 3), np.eye(4)
    axes_lps = np.reshape(image.GetDirection(), (dimension, dimension)) * image.GetSpacing()
    ijk_to_ras[:shared, :shared] = axes_lps[:shared, :shared]
    ijk_to_ras[:shared, 3] = image.GetOrigin()[:shared]
    ijk_to_ras[:3] = swap_lps_ras(ijk_to_ras[:3].T).T
    return ijk_to_ras


def image_from_volume(volume: Volume) -> sitk.Image:
    """The same voxels in the same place, as a SimpleITK image."""
    image = sitk.GetImageFromArray(volume.voxels, isVector=False)
    spacing_mm = volume.spacing_kji_mm[::-1]
    image.SetSpacing(spacing_mm.tolist())
    image.SetDirection((swap_lps_ras(volume.steps_ras[::-1]).T / spacing_mm).ravel().tolist())
    image.SetOrigin(swap_lps_ras(volume.origin_ras).tolist())
    return image
