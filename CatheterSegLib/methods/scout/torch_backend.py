"""The same operations on a torch device."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from ...utils.tensors import to_array
from .backend import Backend


class TorchBackend(Backend):
    """Always float32, so that a GPU gives the same instruments as a CPU."""

    def __init__(self, device: str) -> None:
        self._device = torch.device(device)
        if self._device.type != "cpu":
            self.batch = 2**26

    def upload(self, array: np.ndarray) -> Tensor:
        """See `Backend`."""
        return torch.from_dlpack(np.require(array, requirements=["C", "W"])).to(self._device)

    def download(self, array: Tensor) -> np.ndarray:
        """See `Backend`."""
        return to_array(array)

    def zeros(self, rows: int, channels: int) -> Tensor:
        """See `Backend`."""
        return torch.zeros(rows, channels, dtype=torch.float32, device=self._device)

    def take(self, array: Tensor, rows: Tensor) -> Tensor:
        """See `Backend`."""
        return array.index_select(0, rows)

    def join(self, arrays: Sequence[Tensor]) -> Tensor:
        """See `Backend`."""
        return torch.cat(list(arrays), dim=1)

    def affine(self, rows: Tensor, weights: Tensor, bias: Tensor, out: Tensor) -> None:
        """See `Backend`."""
        torch.addmm(bias, rows, weights, out=out)

    def relu(self, array: Tensor) -> None:
        """See `Backend`."""
        array.relu_()
