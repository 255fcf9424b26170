"""What Scout should answer, beside the echo, and where in a sample its tracer should practise."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from ...utils.tensors import to_tensor


def heatmaps(points: Sequence[np.ndarray], sigma: float, size: int, device: torch.device) -> Tensor:
    """`[n, 1, size, size, size]`: a Gaussian of the distance to the nearest of a cube's points."""
    cubes = np.repeat(np.arange(len(points)), [len(each) for each in points])
    rows = to_tensor(np.column_stack([cubes, np.concatenate(points)]), device)[:, None]
    reach = np.arange(-round(3 * sigma), round(3 * sigma) + 1)
    offsets = to_tensor(np.reshape(np.meshgrid(reach, reach, reach), (3, -1)).T, device)
    voxels = (rows[..., 1:].round() + offsets).clamp(0, size - 1)
    heights = ((voxels - rows[..., 1:]).square().sum(-1) / (-2 * sigma**2)).exp()
    k, j, i = voxels.long().unbind(-1)
    flat_index = ((rows[..., 0].long() * size + k) * size + j) * size + i
    field = torch.zeros(len(points) * size**3, device=device)
    field.scatter_reduce_(0, flat_index.flatten(), heights.flatten(), "amax")
    return field.view(-1, 1, size, size, size)


class Windows:
    """A cube of `side` cells in each sample, around a cell that is drawn by its weight."""

    def __init__(self, weights: Tensor, side: int, uniforms: Tensor) -> None:
        """`weights` is `[n, 1, cells, cells, cells]`, and `uniforms` is `[n, 4]` from 0 to 1."""
        self._cells, self._side = weights.shape[-1], side
        totals = weights.flatten(1).cumsum(1)
        drawn = (totals < uniforms[:, :1] * totals[:, -1:]).sum(1)
        centres = torch.stack([drawn // self._cells**n % self._cells for n in (2, 1, 0)], dim=1)
        offsets = side * (0.15 + 0.7 * uniforms[:, 1:])
        self._starts = (centres - offsets).clamp(0, self._cells - side).long()

    def of(self, field: Tensor) -> Tensor:
        """The cubes' part of `[n, channel, ...]`, which may be finer than the cells."""
        factor, field = field.shape[-1] // self._cells, field.movedim(1, -1)
        along = torch.arange(factor * self._side, device=field.device)
        for axis in (1, 2, 3):
            index = (factor * self._starts[:, axis - 1, None] + along)[..., None, None, None]
            shape = (*field.shape[:axis], -1, *field.shape[axis + 1 :])
            field = field.gather(axis, index.movedim(1, axis).expand(shape))
        return field.movedim(-1, 1)
