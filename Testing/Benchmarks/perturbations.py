"""The same case as another scanner, or a careless export, would give it."""

import numpy as np
from scipy.spatial.transform import Rotation

from CatheterSegLib import Volume
from CatheterSegLib.core.case import Case


def with_grey(case, gamma=1.0, gain=1.0):
    grey = 255 * gain * (case.volume.voxels / 255) ** gamma
    voxels = grey.round().clip(0, 255).astype(np.uint8)
    return Case(case.volume.with_voxels(voxels), case.mask, case.centrelines_ras)


def with_spacing(case, factor):
    volume = Volume(
        case.volume.voxels, np.diag([factor, factor, factor, 1]) @ case.volume.ijk_to_ras
    )
    lines = case.centrelines_ras and tuple(factor * line for line in case.centrelines_ras)
    return Case(volume, case.mask, lines)


def oblique(case, *degrees):
    volume, voxel_mm = case.volume, case.volume.spacing_kji_mm.mean()
    axes = Rotation.from_euler("xyz", degrees, degrees=True).as_matrix()
    corners_mm = volume.corners_ras @ axes.T
    shape = (np.ptp(corners_mm, axis=0) / voxel_mm).astype(int) + 1
    box = Volume.from_steps(np.broadcast_to(0, shape), voxel_mm * axes, corners_mm.min(0) @ axes)
    mask = case.mask
    if mask is not None:
        mask = volume.with_voxels(mask).resample_like(box, nearest=True).voxels.astype(np.uint8)
    voxels = volume.resample_like(box).voxels.round().astype(np.uint8)
    return Case(box.with_voxels(voxels), mask, case.centrelines_ras)


def crop_to_truth(case):
    return Case(case.volume.around(case.centrelines_ras[0], 9.5), None, case.centrelines_ras)


PERTURBATIONS = {
    "gamma 0.7": lambda case: with_grey(case, gamma=0.7),
    "gamma 1.4": lambda case: with_grey(case, gamma=1.4),
    "gain 0.75": lambda case: with_grey(case, gain=0.75),
    "gain 1.25": lambda case: with_grey(case, gain=1.25),
    "spacing 0.8": lambda case: with_spacing(case, 0.8),
    "spacing 1.2": lambda case: with_spacing(case, 1.2),
    "oblique a": lambda case: oblique(case, 25, -15, 40),
    "oblique b": lambda case: oblique(case, -40, 30, 10),
}
