"""Compounding: from 2D images at any poses to a volume."""

from collections.abc import Iterable, Iterator
from functools import reduce
from itertools import chain

import numpy as np

from ..core.curves import unit
from ..core.volume import Volume
from ..utils.errors import InputError
from ..utils.extremes import box_extremes
from .source import check_reconstruction_size, find_black

VOXEL_MM = 0.5
"""Finer than any method's working grid. The nearest whole number of pixels is taken."""
WIDEST_GAP_MM = 5.0
"""Successive frames that are farther apart have nothing filled in between them."""
# Against 1 for a recorded image, so that it counts only where none of them falls.
_INTERPOLATED_WEIGHT = 0.05
_MARGIN_VOXELS = 2
_HOLES_AT_ONCE = 200_000


def compound(images: Iterable[np.ndarray], places_ras: np.ndarray, is_echo: np.ndarray) -> Volume:
    """Average the pixels that fall in each voxel, and fill the holes between the images.

    `places_ras` holds three vectors for each image: a pixel's step along x, its step along y, and
    the first pixel's position. `is_echo` marks the pixels to use. The middle image sets the axes.
    """
    pixel_mm = np.linalg.norm(places_ras[len(places_ras) // 2, :2], axis=1)
    voxel_mm = pixel_mm.max() * max(1, round(VOXEL_MM / pixel_mm.max()))
    bins = _Bins(is_echo, (voxel_mm / pixel_mm + 1e-3).astype(int))
    places_ras = bins.place(places_ras)
    grid = _lay_out_grid(places_ras, bins.shape, voxel_mm)
    places_kji = places_ras @ np.linalg.inv(grid.steps_ras)
    places_kji[:, 2] = grid.to_kji(places_ras[:, 2])

    images = iter(images)
    black = find_black(first := next(images))
    sums, weights = np.zeros((2, grid.voxels.size), np.float32)
    is_lit = np.zeros(bins.shape, bool)
    binned = (bins.average(image, black) for image in chain([first], images))
    for image, place_kji, weight in _fill_gaps(binned, places_kji, WIDEST_GAP_MM / voxel_mm):
        # A pixel that has always been black is around the fan, and would darken another pass.
        is_lit |= image > 0
        pixel_weights = is_lit * np.float32(weight)
        indices = _find_nearest_voxels(place_kji, bins.shape, grid.voxels.shape)
        np.add.at(sums, indices, (image * pixel_weights).ravel())
        np.add.at(weights, indices, pixel_weights.ravel())

    is_hit = weights > 0
    means = np.divide(sums, weights, out=sums, where=is_hit)
    _fill_pinholes(means, is_hit.reshape(grid.voxels.shape))
    means += black
    voxels = means if first.dtype.kind == "f" else np.rint(means, out=means).astype(first.dtype)
    return grid.with_voxels(voxels.reshape(grid.voxels.shape))


class _Bins:
    """Blocks of pixels about as wide as a voxel. Placing blocks is what makes this fast."""

    def __init__(self, is_echo: np.ndarray, sides_xy: np.ndarray) -> None:
        echo_yx = np.argwhere(is_echo)
        self._start_yx, extent_yx = echo_yx.min(axis=0), np.ptp(echo_yx, axis=0) + 1
        self._sides_yx = np.minimum(sides_xy[::-1], extent_yx)
        self.shape = tuple(extent_yx // self._sides_yx)
        self._box = tuple(map(slice, self._start_yx, self._start_yx + self.shape * self._sides_yx))
        self._is_outside = ~is_echo[self._box]

    def place(self, places: np.ndarray) -> np.ndarray:
        """The places of the images, for blocks instead of pixels."""
        first_xy = (self._start_yx + (self._sides_yx - 1) / 2)[::-1]
        block_to_pixel = np.diag([*self._sides_yx[::-1], 1.0])
        block_to_pixel[2, :2] = first_xy
        return block_to_pixel @ places

    def average(self, image: np.ndarray, black: float) -> np.ndarray:
        """How far each block is above black."""
        values = np.subtract(image[self._box], black, dtype=np.float32)
        values[self._is_outside] = 0
        if image.dtype.kind == "f":
            np.nan_to_num(values, copy=False, posinf=0, neginf=0)
        height, width = self._sides_yx.tolist()
        rows = values.reshape(self.shape[0], height, -1).sum(axis=1)
        blocks = reduce(np.add, (rows[:, offset::width] for offset in range(width)))
        return blocks / np.float32(height * width)


def _find_corners(places: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    last_y, last_x = np.subtract(shape, 1)
    return np.array([[0, 0, 1], [last_x, 0, 1], [0, last_y, 1], [last_x, last_y, 1]]) @ places


def _lay_out_grid(places_ras: np.ndarray, shape: tuple[int, ...], voxel_mm: float) -> Volume:
    along_x, along_y, origin_ras = places_ras[len(places_ras) // 2]
    normal = unit(np.cross(along_x, along_y))
    steps_ras = voxel_mm * np.array([normal, np.cross(normal, unit(along_x)), unit(along_x)])
    corners_ras = _find_corners(places_ras, shape).reshape(-1, 3)
    corners_kji = (corners_ras - origin_ras) @ np.linalg.inv(steps_ras)
    if np.ptp(corners_kji[:, 0]) < 1:
        raise InputError("Its frames all lie in one plane. Sweep the probe across the volume.")
    low_kji = corners_kji.min(axis=0).round() - _MARGIN_VOXELS
    sides = corners_kji.max(axis=0).round() + _MARGIN_VOXELS - low_kji + 1
    check_reconstruction_size(sides, voxel_mm, "Check its poses and its calibration.")
    voxels = np.broadcast_to(0, sides.astype(int))
    return Volume.from_steps(voxels, steps_ras, origin_ras + low_kji @ steps_ras)


def _fill_gaps(
    images: Iterable[np.ndarray], places_kji: np.ndarray, widest_gap: float
) -> Iterator[tuple[np.ndarray, np.ndarray, float]]:
    """Each image with its place and weight, and blends of neighbours over a voxel apart."""
    last = None
    for image, place in zip(images, places_kji, strict=True):
        yield image, place, 1.0
        if last is not None:
            last_image, last_place = last
            normal = unit(np.cross(place[0], place[1]))
            gap = np.abs(_find_corners(place - last_place, image.shape) @ normal).max()
            steps = int(np.ceil(gap - 1e-3)) if gap <= widest_gap else 1
            for fraction in (step / steps for step in range(1, steps)):
                blend = last_image + fraction * (image - last_image)
                yield blend, last_place + fraction * (place - last_place), _INTERPOLATED_WEIGHT
        last = image, place


def _find_nearest_voxels(
    place_kji: np.ndarray, shape: tuple[int, ...], grid_shape: tuple[int, ...]
) -> np.ndarray:
    """For each pixel of an image, the flat index of its voxel."""
    y, x = (np.arange(side, dtype=np.float32) for side in shape)
    indices = np.zeros(shape, np.int32)
    for (along_x, along_y, start), side in zip(place_kji.T.tolist(), grid_shape, strict=True):
        indices *= side
        indices += np.add.outer(y * along_y + (start + 0.5), x * along_x).astype(np.int32)
    return indices.ravel()


def _fill_pinholes(means: np.ndarray, is_hit: np.ndarray) -> None:
    """Give the voxels that a tilted image misses the mean of the neighbours that it hits."""
    is_inside = box_extremes(np.minimum, box_extremes(np.maximum, is_hit, 3), 3)
    holes = np.flatnonzero(is_inside & ~is_hit)
    _, height, width = is_hit.shape
    offsets = (np.indices((3, 3, 3)).reshape(3, -1).T - 1) @ [height * width, width, 1]
    for start in range(0, len(holes), _HOLES_AT_ONCE):
        some = holes[start : start + _HOLES_AT_ONCE]
        around = some[:, None] + offsets
        means[some] = means[around].mean(axis=1, where=is_hit.ravel()[around])
