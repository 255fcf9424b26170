"""The filter peer: SimpleITK's Frangi measure at four scales, with no threshold and no fit."""

import numpy as np
import SimpleITK as sitk
from timing import finished, seconds

from CatheterSegLib import read_volume

FRANGI_SIGMAS_MM = (0.8, 1.2, 1.8, 2.7)


def filtering(path):
    volume = read_volume(path)

    def run():
        image = sitk.GetImageFromArray(volume.voxels.astype(np.float32))
        image.SetSpacing(volume.spacing_kji_mm[::-1].tolist())
        smoothed = (sitk.SmoothingRecursiveGaussian(image, sigma) for sigma in FRANGI_SIGMAS_MM)
        sitk.NaryMaximum([sitk.ObjectnessMeasure(each, objectDimension=1) for each in smoothed])

    return finished([seconds(run)])
