"""The few operations on arrays that Scout needs, as numpy does them."""

from collections.abc import Sequence

import numpy as np

from .network import Features


class Backend:
    """numpy, on its BLAS. A subclass does the same in torch."""

    batch = 2**19
    """How many numbers are gathered for one matrix product. So many stay in the cache."""

    def upload(self, array: np.ndarray) -> Features:
        """An array of the host, where this back end can use it."""
        return array

    def download(self, array: Features) -> np.ndarray:
        """The inverse of `upload`."""
        return array

    def zeros(self, rows: int, channels: int) -> Features:
        """As float32."""
        return np.zeros((rows, channels), np.float32)

    def take(self, array: Features, rows: Features) -> Features:
        """Whole rows, which must exist."""
        return array.take(rows, axis=0, mode="clip")  # checking them would take as long again

    def join(self, arrays: Sequence[Features]) -> Features:
        """Side by side."""
        return np.concatenate(arrays, axis=1)

    def affine(self, rows: Features, weights: Features, bias: Features, out: Features) -> None:
        """`out = rows @ weights + bias`."""
        np.matmul(rows, weights, out=out)
        out += bias

    def relu(self, array: Features) -> None:
        """In place."""
        np.maximum(array, 0, out=array)
