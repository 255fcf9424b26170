"""What a camera at the tip would see."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.ndimage import gaussian_filter

from ..core.volume import Volume
from ..preprocessing.intensity import as_numbers
from .aim import tip_heading
from .axes import SteadyAxes, turn_onto
from .grey import GreyScale

SIDE_MM, DEPTH_MM = 40.0, 40.0
_LAYERS = 32
# The tip's own echo would hide all else.
_NEAREST_MM = 2.0
_LAYER_MM = (DEPTH_MM - _NEAREST_MM) / (_LAYERS - 1)
# Bronze is near and blue is far, as on a scanner. Far is darker too, so colour is not the only cue.
_NEAR_RGB, _FAR_RGB = (255, 215, 150), (45, 85, 170)


@dataclass(frozen=True, eq=False)
class ViewAhead:
    """The echo in front of a tip, seen along its heading without perspective."""

    volume: Volume
    """The box ahead, in its true place: k runs along the heading, j down and i to the right."""
    picture: np.ndarray
    """uint8 RGB, `[j, i, 3]`: the first tissue on each ray. The heading runs through its middle."""

    def place_of(self, point_ras: ArrayLike) -> np.ndarray:
        """The column and the row in which a point shows. They may lie outside the picture."""
        return self.volume.to_kji(point_ras)[..., :0:-1]


def view_ahead(
    volume: Volume,
    centreline_ras: np.ndarray,
    axes: SteadyAxes | None = None,
    grey_scale: GreyScale | None = None,
    *,
    pixels: int = 61,
) -> ViewAhead:
    """Look ahead from the tip. Give the same `axes` for each frame, so that up stays up.

    The picture has so many `pixels` on a side. Time grows with their square.
    """
    pixel_mm = SIDE_MM / (pixels - 1)
    grey_scale = grey_scale or GreyScale.of(volume)
    around = (axes or SteadyAxes()).follow(centreline_ras)
    heading, right, down = turn_onto(around, tip_heading(centreline_ras))
    box = Volume.from_steps(
        np.broadcast_to(0, (_LAYERS, pixels, pixels)),
        np.array([_LAYER_MM * heading, pixel_mm * down, pixel_mm * right]),
        centreline_ras[0] + _NEAREST_MM * heading - SIDE_MM / 2 * (right + down),
    )
    source = volume.around(box.corners_ras)
    source = source.with_voxels(as_numbers(source.voxels, grey_scale.black))
    box = source.resample_like(box, outside=grey_scale.black)
    return ViewAhead(box, _composite(grey_scale.scale(box.voxels), grey_scale.tissue, pixel_mm))


def _composite(grey: np.ndarray, tissue: float, pixel_mm: float) -> np.ndarray:
    """Front to back. Blood is clear, and what is as bright as tissue soon turns opaque."""
    opacity = (1.5 * (grey / tissue - 0.75)).clip(0, 0.9)
    light = np.ones_like(opacity)
    np.cumprod(1 - opacity[:-1], axis=0, out=light[1:])
    colours = np.linspace(_NEAR_RGB, _FAR_RGB, len(grey), dtype=np.float32)
    # Lit from the tip, so a wall that slopes away is darker, and its relief shows.
    slopes = np.gradient(gaussian_filter(light.sum(axis=0), 1) * _LAYER_MM, pixel_mm)
    shade = 0.45 + 0.55 / np.sqrt(1 + (slopes[0] ** 2 + slopes[1] ** 2) / 2)
    return np.tensordot(light * opacity * shade, colours, (0, 0)).round().astype(np.uint8)
