"""Statistics of the cube around a voxel (section 2.1.4), at a cost that its size hardly changes."""

from functools import cached_property
from itertools import pairwise, product

import numpy as np
from scipy.special import entr

from ...utils.extremes import box_extremes

GREY_BINS = 16
MAX_SIDE = 40
"""Its voxels can still be counted in 16 bits."""


class Cubes:
    """Each method gives one value for each voxel. Cubes stop at the image's faces.

    A cube with an even side reaches one voxel farther back than forward, as in scipy.
    """

    def __init__(self, voxels: np.ndarray) -> None:
        self._voxels = voxels

    def mean(self, side: int, index_kji: np.ndarray) -> np.ndarray:
        """From a summed-volume table, which all sides share."""
        return self._cube_means(self._sums, side, index_kji)

    def deviation(self, side: int, index_kji: np.ndarray) -> np.ndarray:
        """The standard deviation of the grey levels."""
        mean_square = self._cube_means(self._square_sums, side, index_kji)
        return np.sqrt((mean_square - self.mean(side, index_kji) ** 2).clip(0))

    def maximum(self, side: int, index_kji: np.ndarray) -> np.ndarray:
        """The brightest level. It filters the whole image, however few voxels are asked for."""
        return box_extremes(np.maximum, self._voxels, side)[tuple(index_kji.T)]

    def minimum(self, side: int, index_kji: np.ndarray) -> np.ndarray:
        """The darkest level, at the same cost as `maximum`."""
        return box_extremes(np.minimum, self._voxels, side)[tuple(index_kji.T)]

    def entropy(self, side: int, index_kji: np.ndarray) -> np.ndarray:
        """In bits, over even bins from black to white."""
        return entr(self._cube_means(self._bin_counts, side, index_kji)).sum(axis=0) / np.log(2)

    @cached_property
    def _sums(self) -> np.ndarray:
        return _accumulate(np.pad(self._voxels, (1, 0)).astype(float))

    @cached_property
    def _square_sums(self) -> np.ndarray:
        return _accumulate(np.square(np.pad(self._voxels, (1, 0)), dtype=float))

    @cached_property
    def _bin_counts(self) -> np.ndarray:
        # The counts overflow, but a cube's count is a difference of them, and comes out right.
        bins = np.pad(self._voxels * GREY_BINS, (1, 0)).astype(np.uint8)
        return _accumulate(np.eye(GREY_BINS, dtype=np.uint16).take(bins, axis=0, mode="clip"))

    def _cube_means(self, table: np.ndarray, side: int, index_kji: np.ndarray) -> np.ndarray:
        """From a summed-volume table, by its entries at the eight corners."""
        first = index_kji.T - side // 2
        start, stop = first.clip(0), np.minimum(first + side, np.c_[list(self._voxels.shape)])
        height, width = table.shape[1:3]
        k, j, i = np.stack([stop, start], axis=1)
        rows = table.reshape(-1, *table.shape[3:])
        total = np.zeros((len(index_kji), *table.shape[3:]), table.dtype)
        corners = product(k * height * width, j * width, i)
        for number, corner in enumerate(corners):
            combine = np.subtract if number.bit_count() % 2 else np.add
            combine(total, rows.take(sum(corner), axis=0), out=total)
        return total.T / (stop - start).prod(axis=0).astype(np.float32)


def _accumulate(table: np.ndarray) -> np.ndarray:
    """In place, the running sums along all three axes."""
    for axis in range(3):
        # Plane by plane, which is several times faster than `cumsum`.
        for before, plane in pairwise(table.swapaxes(0, axis)):
            plane += before
    return table
