"""The working grid: isotropic, cropped to the echo, with depth along k and grey levels near 0-1."""

import numpy as np
import SimpleITK as sitk

from .errors import InputError
from .sector import Outline
from .volume import Volume

COARSEST_VOXEL_MM = 2.0
SMALLEST_EXTENT_MM = 5.0
LARGEST_EXTENT_MM = 400.0
BRIGHTEST = 1.275
"""White is 1. Glints may pass it, up to here."""
_MARGIN_MM = 2.0


def to_working_grid(volume: Volume, voxel_mm: float) -> Volume:
    """What every method sees. Flipping or permuting the input's axes does not change it."""
    _check_scale(volume)
    volume = _binned(_in_canonical_order(volume.with_voxels(_from_black(volume.voxels))), voxel_mm)
    local = volume.in_own_frame()
    grid = local.resampled_like(_grid_along_beam(local, voxel_mm))
    local_to_ras = volume.ijk_to_ras @ np.linalg.inv(local.ijk_to_ras)
    voxels = (grid.voxels / _white_level(grid.voxels)).clip(max=BRIGHTEST)
    return Volume(voxels, local_to_ras @ grid.ijk_to_ras)


def _grid_along_beam(volume: Volume, voxel_mm: float) -> Volume:
    outline = Outline(volume)
    frame = outline.frame_at()
    echo_mm, box_mm = outline.corners_ras @ frame.T, volume.corners_ras @ frame.T
    low_mm = np.maximum(echo_mm.min(axis=0) - _MARGIN_MM, box_mm.min(axis=0))
    high_mm = np.minimum(echo_mm.max(axis=0) + _MARGIN_MM, box_mm.max(axis=0))
    shape = np.maximum(np.round((high_mm - low_mm) / voxel_mm).astype(int) + 1, 2)
    return Volume.from_steps(np.empty(shape, np.uint8), voxel_mm * frame, low_mm @ frame)


def _check_scale(volume: Volume) -> None:
    spacing_mm = volume.spacing_kji_mm[::-1]
    extent_mm = spacing_mm * volume.voxels.shape[::-1]
    spacing, extent = (" x ".join(f"{mm:.3g}" for mm in sizes) for sizes in (spacing_mm, extent_mm))
    if spacing_mm.max() > COARSEST_VOXEL_MM:
        raise InputError(
            f"Voxels of {spacing} mm are too coarse to show a catheter: the limit is "
            f"{COARSEST_VOXEL_MM:g} mm. Export at a finer resolution, or correct the spacing."
        )
    if extent_mm.min() < SMALLEST_EXTENT_MM or extent_mm.max() > LARGEST_EXTENT_MM:
        raise InputError(
            f"The volume measures {extent} mm, but each side must be {SMALLEST_EXTENT_MM:g} to "
            f"{LARGEST_EXTENT_MM:g} mm. Check that its spacing ({spacing}) is in mm."
        )


def _from_black(voxels: np.ndarray) -> np.ndarray:
    """Float32 with black, and whatever is not a number, at zero."""
    levels = voxels.astype(np.float32)
    is_number = np.isfinite(levels)
    if not is_number.any():
        return np.zeros_like(levels)
    levels -= levels.min(where=is_number, initial=np.inf)
    levels[~is_number] = 0

    # Spline resampling undershoots, so a flat, dark surround is black even if it is not darkest.
    faces = np.concatenate([np.moveaxis(levels, a, 0)[[0, -1]].ravel() for a in range(3)])
    surround, tolerance = np.median(faces), 1e-3 * levels.max()
    if 0 < surround < 0.25 * levels.max() and np.mean(np.abs(faces - surround) < tolerance) > 0.5:
        levels -= surround
        levels[levels < tolerance] = 0
    return levels


def _in_canonical_order(volume: Volume) -> Volume:
    """Order and flip the axes by where the image's brightness lies, not by how it was stored."""
    planes = volume.voxels.sum(axis=2, dtype=float)
    profiles = planes.sum(axis=1), planes.sum(axis=0), volume.voxels.sum(axis=(0, 1), dtype=float)
    leans = np.array([profile @ np.linspace(-1, 1, len(profile)) for profile in profiles])
    return volume.reordered(np.argsort(np.abs(leans)), leans < 0)


def _binned(volume: Volume, voxel_mm: float) -> Volume:
    """Average voxels that are far finer than the working grid, which would otherwise alias."""
    factors = volume.voxels_within(voxel_mm)
    if factors.max() == 1:
        return volume
    image = sitk.BinShrink(sitk.GetImageFromArray(volume.voxels), factors[::-1].tolist())
    steps_ras, origin_ras = volume.steps_ras * factors[:, None], volume.to_ras((factors - 1) / 2)
    return Volume.from_steps(sitk.GetArrayFromImage(image), steps_ras, origin_ras)


def _white_level(voxels: np.ndarray) -> float:
    lit = voxels[::2, ::2, ::2]
    lit = lit[lit > 0]
    return float(np.percentile(lit, 99.9)) if len(lit) else 1.0
