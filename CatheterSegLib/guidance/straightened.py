"""The echo around a catheter, unbent, so that all of it lies in one plane."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.ndimage import gaussian_filter1d
from scipy.spatial import KDTree

from ..core.curves import arc_lengths_mm, length_mm, tangents
from ..core.volume import Volume
from .aim import tip_heading
from .axes import SteadyAxes, turn_onto
from .grey import GreyScale

# The picture grows in such steps and never shrinks, so that it keeps its size as a loop plays.
_GROWTH_MM = 20.0
_PAST_TAIL_MM = 5.0
# Unsmoothed, each wobble of the curve would swing the picture's edges about.
_SMOOTHING_MM = 3.0


@dataclass(frozen=True, eq=False)
class Straightened:
    """A straightened volume, and the way between its space and the patient's."""

    volume: Volume
    """In a space of its own, in mm: the tip is the origin, and the shaft runs along -x. The
    catheter lies in the middle plane, z = 0. Its levels are those of the input, as float32."""
    spine_ras: np.ndarray
    """For each i, where the x axis is in the patient."""
    axes_ras: np.ndarray
    """For each i, rows that say where x, y and z point."""

    def to_ras(self, points_mm: ArrayLike) -> np.ndarray:
        """Where `[..., 3]` points of the straightened volume are in the patient."""
        places = self.volume.to_kji(points_mm)[..., 2]
        stations = places.round().clip(0, len(self.spine_ras) - 1).astype(int)
        offsets_mm = points_mm - self._x_axis_mm()[stations]
        moves_mm = np.einsum("...a,...ab->...b", offsets_mm, self.axes_ras[stations])
        return self.spine_ras[stations] + moves_mm

    def from_ras(self, points_ras: ArrayLike) -> np.ndarray:
        """Where `[..., 3]` points of the patient are, beside the nearest part of the curve."""
        stations = KDTree(self.spine_ras).query(points_ras)[1]
        offsets_mm = points_ras - self.spine_ras[stations]
        moves_mm = np.einsum("...b,...ab->...a", offsets_mm, self.axes_ras[stations])
        return self._x_axis_mm()[stations] + moves_mm

    def _x_axis_mm(self) -> np.ndarray:
        indices_kji = np.outer(np.arange(len(self.spine_ras)), [0, 0, 1])
        return self.volume.to_ras(indices_kji) * [1, 0, 0]


class Straightener:
    """Straightens one instrument in frame after frame. The tip keeps its place, and nothing spins.

    Args:
        width_mm: Across the catheter, in the plane of the picture.
        thickness_mm: Out of that plane. Time grows in step with it.
        ahead_mm: How far the picture runs straight on past the tip.
        voxel_mm: Of the straightened volume.
        axes: They choose the plane. Other views of the instrument can share them.
    """

    def __init__(
        self,
        *,
        width_mm: float = 30.0,
        thickness_mm: float = 1.0,
        ahead_mm: float = 20.0,
        voxel_mm: float = 0.5,
        axes: SteadyAxes | None = None,
    ) -> None:
        self._voxel_mm, self._ahead_mm, self._behind_mm = voxel_mm, ahead_mm, 0.0
        self._y_mm, self._z_mm = (self._ticks(-mm / 2, mm / 2) for mm in (width_mm, thickness_mm))
        self._axes = axes or SteadyAxes()

    def update(
        self, volume: Volume, centreline_ras: np.ndarray, grey_scale: GreyScale | None = None
    ) -> Straightened:
        """Straighten the next frame along a curve that starts at the tip."""
        needed_mm = length_mm(centreline_ras) + _PAST_TAIL_MM
        self._behind_mm = max(self._behind_mm, _GROWTH_MM * np.ceil(needed_mm / _GROWTH_MM))
        x_mm = self._ticks(-self._behind_mm, self._ahead_mm)
        spine_ras = _prolong(centreline_ras, -x_mm)
        smooth_ras = gaussian_filter1d(spine_ras, _SMOOTHING_MM / self._voxel_mm, 0, mode="nearest")
        axes = _carry_along(self._axes.follow(centreline_ras), tangents(smooth_ras))
        plane_ras = spine_ras + self._y_mm[:, None, None] * axes[:, 1]
        points_ras = plane_ras + self._z_mm[:, None, None, None] * axes[:, 2]
        voxels = (grey_scale or GreyScale.of(volume)).sample(volume, points_ras)
        origin_mm = x_mm[0], self._y_mm[0], self._z_mm[0]
        straight = Volume.from_steps(voxels, self._voxel_mm * np.eye(3)[::-1], origin_mm)
        return Straightened(straight, spine_ras, axes)

    def _ticks(self, low_mm: float, high_mm: float) -> np.ndarray:
        """With one at zero, and at least one on either side of it."""
        below, above = (max(round(abs(mm) / self._voxel_mm), 1) for mm in (low_mm, high_mm))
        return np.arange(-below, above + 1) * self._voxel_mm


def _prolong(centreline_ras: np.ndarray, from_tip_mm: np.ndarray) -> np.ndarray:
    """Points at these distances along the curve, which runs straight on past both of its ends."""
    far_mm, ends = np.abs(from_tip_mm).max(), (centreline_ras, centreline_ras[::-1])
    before, after = (line[0] + far_mm * tip_heading(line) for line in ends)
    longer_ras = np.vstack([before, centreline_ras, after])
    along_mm = arc_lengths_mm(longer_ras) - far_mm
    return np.column_stack([np.interp(from_tip_mm, along_mm, axis) for axis in longer_ras.T])


def _carry_along(axes: np.ndarray, directions: np.ndarray) -> np.ndarray:
    """Axes for each direction, with no twist, from where the curve runs most like the first."""
    carried, start = np.empty((len(directions), 3, 3)), int((directions @ axes[0]).argmax())
    for stations in (range(start, len(directions)), range(start, -1, -1)):
        last = axes
        for first in range(0, len(stations), 16):  # a catheter bends little in so short a stretch
            part = list(stations[first : first + 16])
            carried[part] = turn_onto(last, directions[part])
            last = carried[part[-1]]
    return carried
