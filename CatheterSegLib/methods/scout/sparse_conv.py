"""Convolution on scattered cells. A box around a slanting catheter would be mostly empty."""

from functools import reduce

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from ...utils.tensors import to_index
from ..nn.layers import ConvBlock
from .network import Residual

# The neighbourhoods of so many cells stay in a CPU's cache.
_CELLS_AT_ONCE = 1024


class SparseConv:
    """Some cells of a grid. Their features are rows, and all other cells count as zero."""

    def __init__(self, index_kji: np.ndarray, device: torch.device) -> None:
        local_kji = index_kji - index_kji.min(axis=0) + 1
        rows = np.full(local_kji.max(axis=0) + 2, len(index_kji), np.int32)
        strides = np.array(rows.strides) // rows.itemsize
        places = local_kji @ strides
        rows.flat[places] = np.arange(len(index_kji))
        steps = (np.indices((3, 3, 3)).reshape(3, -1).T - 1) @ strides
        self._neighbours = to_index(rows.take(places[:, None] + steps), device)

    def apply(self, layer: nn.Module, rows: Tensor) -> Tensor:
        """What a part of a network makes of the rows. Its norms must be folded."""
        match layer:
            case Residual():
                return rows + self.apply(layer.convs, rows)
            case ConvBlock():
                padded = functional.pad(rows, (0, 0, 0, 1))
                windows = (
                    padded.index_select(0, near.flatten()).view(len(near), -1)
                    for near in self._neighbours.split(_CELLS_AT_ONCE if rows.is_cpu else 2**16)
                )
                return torch.cat([_convolve(each, layer.conv) for each in windows]).relu_()
            case nn.Conv3d(kernel_size=(1, 1, 1)):
                return _convolve(rows, layer)
            case nn.Sequential():
                return reduce(lambda rows, part: self.apply(part, rows), layer, rows)
        raise TypeError(f"{layer} cannot run on scattered cells.")


def rows_at(index_kji: np.ndarray, *features: Tensor) -> Tensor:
    """A row for each cell, with the channels of all `features`, each `[1, channel, k, j, i]`."""
    index = tuple(to_index(index_kji.T, features[0].device))
    return torch.cat([each[0].movedim(0, -1)[index] for each in features], dim=1)


def _convolve(windows: Tensor, conv: nn.Conv2d | nn.Conv3d) -> Tensor:
    """Each row holds one window, channels last."""
    return functional.linear(windows, conv.weight.movedim(1, -1).flatten(1), conv.bias)
