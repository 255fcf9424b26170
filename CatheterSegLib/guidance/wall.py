"""How far the tip is from the first bright wall on its heading."""

import numpy as np
from scipy.ndimage import gaussian_filter1d

from ..core.curves import frame_around
from ..core.volume import Volume
from .aim import tip_heading
from .grey import GreyScale

REACH_MM = 60.0
# A wall is wide, while the tip's own echo and its ring-down fit inside this ring of rays.
_RING_MM, _RAYS = 4.0, 16
_STEP_MM, _BEHIND_MM = 0.5, 2.0
# A dim wall counts if it stands out from the blood by this part of tissue's level.
_RISE = 0.45
_MAX_GLOW_MM = 6.0


def wall_ahead_mm(
    volume: Volume, centreline_ras: np.ndarray, grey_scale: GreyScale | None = None
) -> float | None:
    """The distance along the heading to where the echo first turns from blood to tissue.

    Args:
        volume: The frame.
        centreline_ras: The instrument's curve, tip first.
        grey_scale: The volume's, if it is at hand.

    Returns:
        0 if the tip is at a wall or in one. `None` if no wall shows within 60 mm, which does not
        mean that there is none: it may be dark, or out of view.
    """
    grey_scale = grey_scale or GreyScale.of(volume)
    profile = _profile(volume, centreline_ras, _RING_MM, grey_scale)
    blood = np.minimum.accumulate(profile)
    is_wall = profile > np.minimum(blood + _RISE * grey_scale.tissue, grey_scale.tissue)
    if 0 < (glow := int(is_wall.argmin())) <= _MAX_GLOW_MM / _STEP_MM:
        # In a wide beam the tip's own glow reaches the ring. A septum at the tip reaches further.
        wider = _profile(volume, centreline_ras, 2 * _RING_MM, grey_scale)
        is_wall[:glow] = wider[:glow].max() > grey_scale.tissue
    return float(_STEP_MM * is_wall.argmax()) if is_wall.any() else None


def _profile(
    volume: Volume, centreline_ras: np.ndarray, radius_mm: float, grey_scale: GreyScale
) -> np.ndarray:
    """The median grey on a ring around the heading, at each step from the tip."""
    heading = tip_heading(centreline_ras)
    _, *across = frame_around(heading, np.eye(3)[abs(heading).argmin()])
    turns_rad = np.linspace(0, 2 * np.pi, _RAYS, endpoint=False)
    ring_mm = radius_mm * np.column_stack([np.cos(turns_rad), np.sin(turns_rad)]) @ across
    ahead_mm = np.arange(-_BEHIND_MM, REACH_MM, _STEP_MM)
    rays_ras = centreline_ras[0] + ring_mm[:, None] + ahead_mm[:, None] * heading
    rays = gaussian_filter1d(grey_scale.scale(grey_scale.sample(volume, rays_ras)), 1.5)
    return np.median(rays, axis=0)[ahead_mm >= 0]
