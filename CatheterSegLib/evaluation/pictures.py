"""A picture of a result, in planes through its best instrument."""

from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy.ndimage import map_coordinates

from ..core.curves import frame_around, principal_frame
from ..core.result import Result, instrument_colour
from ..core.volume import Volume
from ..io.atomic import atomically
from .overlays import brightness_at

_PIXEL_MM = 0.2
_IN_PLANE_MM = 4.0


def write_picture(volume: Volume, result: Result, path: Path) -> None:
    """The best-fit plane, the plane at right angles, and the cross-section behind the tip."""
    if result.instruments:
        best = result.instruments[0]
        curve_ras, half_mm = best.centreline_ras, best.length_mm / 2 + 18
        centre_ras, (along, bend, normal) = curve_ras.mean(axis=0), principal_frame(curve_ras)
        near_tip_ras = curve_ras[:6]
        _, right, up = frame_around(near_tip_ras[0] - near_tip_ras[-1], normal)
        planes = {
            "Best-fit plane": (centre_ras, along, bend),
            "At right angles": (centre_ras, along, normal),
            "Across, just behind the tip": (near_tip_ras.mean(axis=0), right, up),
        }
    else:
        centre_ras = volume.corners_ras.mean(axis=0)
        half_mm = np.ptp(volume.corners_ras, axis=0).max() / 2
        r, a, s = np.eye(3)
        planes = {"R-S": (centre_ras, r, s), "A-S": (centre_ras, a, s), "R-A": (centre_ras, r, a)}

    figure = Figure(figsize=(13, 4.9), layout="constrained")
    figure.suptitle(result.summary())
    for axes, (title, plane) in zip(figure.subplots(1, 3), planes.items(), strict=True):
        axes.set(title=title, xlabel="mm")
        _draw_plane(axes, volume, result, *plane, half_mm)
    with atomically(path) as draft:
        figure.savefig(draft, dpi=100)


def _draw_plane(
    axes: Axes,
    volume: Volume,
    result: Result,
    centre_ras: np.ndarray,
    right: np.ndarray,
    up: np.ndarray,
    half_mm: float,
) -> None:
    ticks_mm = np.arange(-half_mm, half_mm, _PIXEL_MM)
    plane_ras = centre_ras + ticks_mm[:, None, None] * up + ticks_mm[:, None] * right
    plane_kji = np.moveaxis(volume.to_kji(plane_ras), -1, 0)
    grey = brightness_at(volume, plane_ras)
    extent = (-half_mm, half_mm, -half_mm, half_mm)
    axes.imshow(grey, cmap="gray", vmin=0, vmax=1, origin="lower", extent=extent)

    to_plane = np.column_stack([right, up, np.cross(right, up)])
    for instrument in result.instruments:
        label, colour = instrument.label, instrument_colour(instrument.label)
        inside = map_coordinates(result.mask == label, plane_kji, output=np.float32, order=1)
        if inside.max() > 0.5:
            axes.contour(ticks_mm, ticks_mm, inside, [0.5], colors=[colour], linewidths=0.9)
        curve_mm = (instrument.centreline_ras - centre_ras) @ to_plane
        curve_mm[np.abs(curve_mm[:, 2]) > _IN_PLANE_MM] = np.nan
        axes.plot(*curve_mm.T[:2], color=colour, linewidth=0.8, linestyle="--")
        axes.plot(*curve_mm[0, :2], color="red", marker="+", markersize=10)
    axes.axis(extent)
