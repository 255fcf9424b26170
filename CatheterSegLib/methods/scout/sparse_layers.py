"""Runs the network in scattered cells: each convolution is a gather and a matrix product."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from .backend import Backend
from .cells import Cells, subdivide
from .network import CORNERS, Features

_NORM_EPSILON = 1e-5


class Matrix(NamedTuple):
    """A layer, with its batch norm folded in. It takes rows of windows, with channels last."""

    weights: Features
    bias: Features


def to_matrices(arrays: Mapping[str, np.ndarray], backend: Backend) -> dict[str, Matrix]:
    """A model's layers by name, from the arrays of torch's state dict."""
    matrices = {}
    for key in (key for key, array in arrays.items() if array.ndim == 5):
        name, kernel = key.removesuffix(".weight"), arrays[key].astype(np.float32)
        if kernel.shape[-1] == 2:  # transposed: a row gives the rows of its eight corners
            weights = np.moveaxis(kernel, 1, -1).reshape(len(kernel), -1)
            bias = np.tile(arrays[f"{name}.bias"], len(CORNERS))
        else:
            weights = np.moveaxis(kernel, 1, -1).reshape(len(kernel), -1).T
            bias = arrays.get(f"{name}.bias", np.zeros(len(kernel)))
        name = name.removesuffix(".conv")
        if f"{name}.norm.weight" in arrays:
            parts = ("weight", "bias", "running_mean", "running_var")
            gain, shift, mean, variance = (arrays[f"{name}.norm.{p}"].astype("f4") for p in parts)
            gain /= np.sqrt(variance + _NORM_EPSILON)
            weights, bias = weights * gain, shift - gain * mean
        pair = (np.ascontiguousarray(each, np.float32) for each in (weights, bias))
        matrices[name] = Matrix(*map(backend.upload, pair))
    return matrices


class SparseLayers:
    """`Layers` whose features are `[cell + 1, channel]`, with zeros in the last row."""

    def __init__(
        self, matrices: Mapping[str, Matrix], backend: Backend, cells_kji: np.ndarray
    ) -> None:
        """`cells_kji` are the cells of level 1, in the order of their rows."""
        self._matrices, self._backend = matrices, backend
        self._finest, self._rated = Cells(subdivide(cells_kji)), Cells(cells_kji)

    def cells(self, level: int) -> Cells:
        """Those that have features."""
        return (self._finest, self._rated)[level] if level < 2 else self.cells(level - 1).above

    def rows(self, values: np.ndarray) -> Features:
        """`[cell, channel]` on the host, as features."""
        return self._backend.upload(np.concatenate([values, np.zeros_like(values[:1])]))

    def take(self, features: Features, rows: np.ndarray) -> Features:
        """Some rows, as the features of other cells."""
        index = np.concatenate([rows, [len(features) - 1]])
        return self._backend.take(features, self._backend.upload(index))

    def conv(self, name: str, features: Features, level: int, width: int, stride: int) -> Features:
        """See `Layers`."""
        backend, cells, matrix = self._backend, self.cells(level), self._matrix(name, width)
        windows = backend.upload(
            cells.windows
            if stride == 1
            else self.cells(level - 1).windows_around(2 * cells.index_kji)
        )
        result, step = backend.zeros(len(cells) + 1, width), backend.batch // len(matrix.weights)
        for first in range(0, len(cells), step):
            some = windows[first : first + step]
            rows = result[first : first + len(some)]
            gathered = backend.take(features, some.reshape(-1)).reshape(len(some), -1)
            backend.affine(gathered, *matrix, rows)
            backend.relu(rows)
        return result

    def up(self, name: str, features: Features, level: int, width: int) -> Features:
        """See `Layers`."""
        index_kji = self.cells(level).index_kji
        corners = self._apply(self._matrix(name, len(CORNERS) * width), features).reshape(-1, width)
        if level == 0:  # its cells are in this order already
            return corners[: len(index_kji) + 1]
        rows = len(CORNERS) * self.cells(level + 1).rows_of(index_kji // 2)
        return self.take(corners, rows + index_kji % 2 @ [4, 2, 1])

    def linear(
        self, name: str, features: Features, level: int, width: int, prior: float | None
    ) -> Features:
        """See `Layers`."""
        return self._apply(self._matrix(name, width), features)

    def join(self, *features: Features) -> Features:
        """See `Layers`."""
        return self._backend.join(features)

    def _apply(self, matrix: Matrix, features: Features) -> Features:
        result = self._backend.zeros(len(features), len(matrix.bias))
        self._backend.affine(features[:-1], *matrix, result[:-1])
        return result

    def _matrix(self, name: str, width: int) -> Matrix:
        if len((matrix := self._matrices[name]).bias) != width:
            raise ValueError(f"{name} has {len(matrix.bias)} channels, not {width}.")
        return matrix
