"""Interpolating an array at the voxels of another."""

import numpy as np
import SimpleITK as sitk

from .lazy import Lazy

VOXELS_IN_CACHE = 200_000
"""So many stay in the processor's cache from one pass over them to the next."""
_SAME_AXIS_SLOPE = 1e-5


def resample(
    voxels: np.ndarray,
    to_source: np.ndarray,
    shape: tuple[int, ...],
    nearest: bool,
    outside: float,
    device: str = "cpu",
) -> np.ndarray:
    """A float32 array of `shape`. The 4x4 `to_source` takes its `(i, j, k, 1)` to the source's."""
    slopes_kji, start_kji = to_source[2::-1, 2::-1], to_source[2::-1, 3]
    if device != "cpu":
        on_device = Lazy("utils.tensors:resample_on")
        return on_device(device, voxels, slopes_kji, start_kji, shape, nearest, outside)
    if nearest or np.count_nonzero(np.abs(slopes_kji) > _SAME_AXIS_SLOPE) != 3:
        image = sitk.Resample(
            sitk.GetImageFromArray(voxels, isVector=False),
            size=shape[::-1],
            transform=sitk.AffineTransform(to_source[:3, :3].ravel(), to_source[:3, 3]),
            interpolator=sitk.sitkNearestNeighbor if nearest else sitk.sitkLinear,
            defaultPixelValue=outside,
            outputPixelType=sitk.sitkFloat32,
        )
        return sitk.GetArrayFromImage(image)

    # The axes are parallel, and one axis at a time is three times as fast.
    target, axes = np.empty(shape, np.float32), np.abs(slopes_kji).argmax(axis=1)
    places = [start_kji[n] + slopes_kji[n, a] * np.arange(shape[a]) for n, a in enumerate(axes)]
    _fill_axis_by_axis(target.transpose(axes), voxels, places, outside)
    return target


def _fill_axis_by_axis(
    target: np.ndarray, voxels: np.ndarray, places: list[np.ndarray], outside: float
) -> None:
    step = 1 + VOXELS_IN_CACHE // max(voxels[0].size, target[0].size)
    for first in range(0, len(target), step):
        planes = slice(first, first + step)
        slab = _along(1, _along(0, voxels, places[0][planes]), places[1])
        target[planes] = _along(2, slab, places[2])
    for axis, (index, count) in enumerate(zip(places, voxels.shape, strict=True)):
        target.swapaxes(0, axis)[(index < -0.5) | (index >= count - 0.5)] = outside


def _along(axis: int, voxels: np.ndarray, places: np.ndarray) -> np.ndarray:
    places = places.clip(0, voxels.shape[axis] - 1)
    below = np.minimum(places.astype(int), voxels.shape[axis] - 2)
    # `take` is the faster, but would copy the whole of a cropped volume first.
    low, high = (
        (voxels.take(index, axis, mode="clip") if axis else voxels[index]).astype("f4", copy=False)
        for index in (below, below + 1)
    )
    high -= low
    high *= (places - below).astype(np.float32).reshape(-1, *[1] * (2 - axis))
    high += low
    return high
