"""The one place where LPS (files, SimpleITK) and RAS (memory, Slicer) are converted."""

import numpy as np
import SimpleITK as sitk
from numpy.typing import ArrayLike

from ..core.volume import Volume


def swap_lps_ras(points: ArrayLike) -> np.ndarray:
    """Points or vectors in one system, in the other."""
    return np.asarray(points, dtype=float) * [-1, -1, 1]


def build_ijk_to_ras(steps_lps: np.ndarray, origin_lps: np.ndarray) -> np.ndarray:
    """From a row for each axis, of which the first three count. A 2D image gets a third."""
    steps_lps, origin_lps, to_lps = steps_lps[:3, :3], origin_lps[:3], np.eye(4)
    to_lps[: steps_lps.shape[1], : len(steps_lps)] = steps_lps.T
    to_lps[: len(origin_lps), 3] = origin_lps
    return np.vstack([swap_lps_ras(to_lps[:3].T).T, to_lps[3]])


def ijk_to_ras_of(image: sitk.Image | sitk.ImageFileReader) -> np.ndarray:
    """The matrix of an image's first three axes."""
    axes_lps = np.reshape(image.GetDirection(), (image.GetDimension(), -1)) * image.GetSpacing()
    return build_ijk_to_ras(axes_lps.T, np.array(image.GetOrigin()))


def image_from_volume(volume: Volume) -> sitk.Image:
    """The same voxels in the same place, as a SimpleITK image."""
    image = sitk.GetImageFromArray(volume.voxels, isVector=False)
    spacing_mm = volume.spacing_kji_mm[::-1]
    image.SetSpacing(spacing_mm.tolist())
    image.SetDirection((swap_lps_ras(volume.steps_ras[::-1]).T / spacing_mm).ravel().tolist())
    image.SetOrigin(swap_lps_ras(volume.origin_ras).tolist())
    return image
