"""Where in a patch Scout's overview and its tracer practise."""

import numpy as np
import torch
from torch import Tensor

_CROPPED_FRACTION = 0.2


def draw_views(rng: np.random.Generator, count: int, side: int) -> np.ndarray:
    """`[count, 1, side, side, side]`: cells in view. Some are cropped, as tracked frames are."""
    cuts = rng.integers(1 + side // 3, size=(2, 3, count, 1))
    cuts *= rng.random((count, 1)) < _CROPPED_FRACTION
    k, j, i = (np.arange(side) >= cuts[0]) & (np.arange(side) < side - cuts[1])
    return k[:, None, :, None, None] & j[:, None, None, :, None] & i[:, None, None, None, :]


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
