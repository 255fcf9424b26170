"""Scattered cells of a grid, at every level. A box around a slanting catheter is mostly empty."""

from functools import cached_property

import numpy as np

from ...core.volume import nonzero_kji
from .network import CORNERS

_WINDOW_KJI = np.indices((3, 3, 3)).reshape(3, -1).T - 1
# Their places are worked out so many cells at a time, which stay in the processor's cache.
_CELLS_AT_ONCE = 2048


class Cells:
    """The cells of one level. Their features are rows, and one more row of zeros is all others."""

    def __init__(self, index_kji: np.ndarray) -> None:
        self.index_kji = index_kji
        # With room for the windows of the cells above, which may overhang by a cell.
        self._first_kji = index_kji.min(axis=0) - 2
        self._rows = np.full(index_kji.max(axis=0) + 3 - self._first_kji, len(self), np.int32)
        self._strides = np.array(self._rows.strides) // self._rows.itemsize
        self._rows.flat[self._places(index_kji)] = np.arange(len(self))

    def __len__(self) -> int:
        return len(self.index_kji)

    def rows_of(self, index_kji: np.ndarray) -> np.ndarray:
        """Of any cells. Those that are not among these get the row of zeros."""
        # The table's faces hold no cell.
        last_kji = self._first_kji + self._rows.shape - 1
        return self._rows.take(self._places(index_kji.clip(self._first_kji, last_kji)))

    def windows_around(self, index_kji: np.ndarray) -> np.ndarray:
        """`[cell, 27]`: the rows of the 3x3x3 around places that are in or beside these cells."""
        places, steps = self._places(index_kji)[:, None], _WINDOW_KJI @ self._strides
        windows = np.empty((len(places), len(steps)), np.int32)
        for first in range(0, len(places), _CELLS_AT_ONCE):
            some = slice(first, first + _CELLS_AT_ONCE)
            self._rows.take(places[some] + steps, out=windows[some], mode="clip")
        return windows

    @cached_property
    def windows(self) -> np.ndarray:
        """Around each of these cells."""
        return self.windows_around(self.index_kji)

    @cached_property
    def above(self) -> "Cells":
        """The cells of twice the size that hold these."""
        halved_kji = self.index_kji // 2
        is_held = np.zeros(halved_kji.max(axis=0) + 1, bool)
        is_held[tuple(halved_kji.T)] = True
        return Cells(nonzero_kji(is_held))

    def _places(self, index_kji: np.ndarray) -> np.ndarray:
        k, j, i = index_kji.T
        return k * self._strides[0] + j * self._strides[1] + i - self._first_kji @ self._strides


def subdivide(cells_kji: np.ndarray) -> np.ndarray:
    """The eight cells of half the size in each, in the order of `CORNERS`."""
    # Stored by column: numpy is several times slower along rows of three.
    columns = 2 * np.ascontiguousarray(cells_kji.T)[..., None] + CORNERS.T[:, None]
    return np.ascontiguousarray(columns).reshape(3, -1).T
