"""Refuses what is not echo as a scanner shows it. A method would find false instruments in it."""

import numpy as np

from ..core.volume import Volume
from ..utils.errors import InputError
from .intensity import flat_surround, inner_levels

COARSEST_VOXEL_MM = 2.0
SMALLEST_EXTENT_MM = 5.0
LARGEST_EXTENT_MM = 400.0
# No probe that could show a catheter has voxels this fine in a view this small: they are cm.
_FINEST_VOXEL_MM, _TINY_VIEW_MM = 0.1, 25.0
_MAX_LABELS = 8
_AIR_HU, _SOFT_TISSUE_HU = (-1100, -900), (-150, 300)


def check_scale(volume: Volume) -> None:
    """Refuse a size that no scanner gives. It usually means that the spacing is not in mm."""
    spacing_mm = volume.spacing_kji_mm[::-1]
    extent_mm = spacing_mm * volume.voxels.shape[::-1]
    spacing, extent = (" x ".join(f"{mm:.3g}" for mm in sizes) for sizes in (spacing_mm, extent_mm))
    if spacing_mm.max() > COARSEST_VOXEL_MM:
        raise InputError(
            f"Voxels of {spacing} mm are too coarse to show a catheter: the limit is "
            f"{COARSEST_VOXEL_MM:g} mm. Export at a finer resolution, or correct the spacing."
        )
    if spacing_mm.max() < _FINEST_VOXEL_MM and extent_mm.max() < _TINY_VIEW_MM:
        raise InputError(
            f"The volume measures only {extent} mm, so its spacing ({spacing}) is probably in cm "
            "or m. Check that it is in mm."
        )
    if extent_mm.min() < SMALLEST_EXTENT_MM or extent_mm.max() > LARGEST_EXTENT_MM:
        raise InputError(
            f"The volume measures {extent} mm, but each side must be {SMALLEST_EXTENT_MM:g} to "
            f"{LARGEST_EXTENT_MM:g} mm. Check that its spacing ({spacing}) is in mm."
        )


def check_grey(voxels: np.ndarray, thumbnail: np.ndarray, black: float, white: float) -> None:
    """Refuse grey levels that are not log-compressed echo, bright on black."""
    if _is_label_map(voxels, thumbnail):
        raise InputError(
            "It does not look like echo: it has only a few grey levels, as a label map has. "
            "Give the echo volume."
        )
    if _is_ct(thumbnail):
        raise InputError(
            "It does not look like echo: its levels are those of air and tissue in CT. "
            "CatheterSeg needs 3D ultrasound."
        )
    if (surround := flat_surround(thumbnail, white - black)) is not None and surround >= white:
        raise InputError(
            "Its grey looks inverted: it is white around the sector. "
            "Export it with bright echo on black."
        )
    if _is_linear(thumbnail, black, white):
        raise InputError(
            "It does not look log-compressed: nearly all of its echo is almost black. "
            "Convert the envelope to decibels first."
        )


def _is_label_map(voxels: np.ndarray, thumbnail: np.ndarray) -> bool:
    """A few labels, which count up from 0 or are spread up to 255."""
    for sample in (thumbnail[::3, ::3, ::3], thumbnail, voxels):  # echo is cleared by the first
        if len(levels := np.unique(sample)) > _MAX_LABELS:
            return False
    is_numbered = np.isin(levels, range(4 * _MAX_LABELS)).all()
    return len(levels) > 1 and bool(is_numbered or levels[-1] == 255)


def _is_ct(thumbnail: np.ndarray) -> bool:
    """Air is noisy, unlike a fill of the same level."""
    if thumbnail.min() > _AIR_HU[1]:
        return False
    is_air, is_tissue = ((thumbnail > a) & (thumbnail < b) for a, b in (_AIR_HU, _SOFT_TISSUE_HU))
    is_noisy_air = is_air[1:] & is_air[:-1] & (np.abs(np.diff(thumbnail, axis=0)) >= 1)
    return bool(min(is_noisy_air.mean(), is_tissue.mean()) > 0.03)


def _is_linear(thumbnail: np.ndarray, black: float, white: float) -> bool:
    """Tissue spans decades of amplitude. The noise around wires in water, also dark, does not."""
    if thumbnail.dtype == np.uint8 or not len(inner := inner_levels(thumbnail, black)):
        return False
    middle, bright = (np.percentile(inner, [50, 90]) - black) / (white - black)
    return bool(5 * middle < bright < 0.15 and middle < 0.02)
