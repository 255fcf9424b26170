"""The one place where LPS (files, SimpleITK) and RAS (memory, Slicer) are converted."""

import numpy as np
import SimpleITK as sitk
from numpy.typing import ArrayLike

from ..volume import Volume, check_is_3d


def swap_lps_ras(points: ArrayLike) -> np.ndarray:
    """Points or vectors in one system, in the other."""
    return np.asarray(points, dtype=float) * [-1, -1, 1]


def volume_from_image(image: sitk.Image) -> Volume:
    voxels = sitk.GetArrayFromImage(image)
    check_is_3d(voxels.shape, image.GetNumberOfComponentsPerPixel())
    steps_lps = (np.reshape(image.GetDirection(), (3, 3)) * image.GetSpacing()).T[::-1]
    return Volume.from_steps(voxels, swap_lps_ras(steps_lps), swap_lps_ras(image.GetOrigin()))


def image_from_volume(volume: Volume) -> sitk.Image:
    image = sitk.GetImageFromArray(volume.voxels, isVector=False)
    spacing_mm = volume.spacing_kji_mm[::-1]
    image.SetSpacing(spacing_mm.tolist())
    image.SetDirection((swap_lps_ras(volume.steps_ras[::-1]).T / spacing_mm).ravel().tolist())
    image.SetOrigin(swap_lps_ras(volume.origin_ras).tolist())
    return image
