"""What Scout is shown in training, and what it should answer."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from ...methods.scout.network import CELL_VOXELS, beam_directions
from ...utils.tensors import to_tensor
from .sampling import PatchLocation, PatchSampler

AXIS_SIGMA_MM = 0.9
TIP_SIGMA_MM = 1.2


class Patches(NamedTuple):
    """Each is `[n, channel, k, j, i]`, or can be broadcast to that."""

    images: Tensor
    echo: Tensor
    axis: Tensor
    tip: Tensor
    beams: Tensor
    knows_tips: Tensor
    """A mask alone does not say which end is the tip."""

    def cell_truth(self) -> list[Tensor]:
        """Which cells hold part of an instrument, and which a tip."""
        truths = torch.maximum(self.echo, self.axis), self.tip
        return [(functional.max_pool3d(truth, CELL_VOXELS) > 0.4).float() for truth in truths]


def cut_patches(
    sampler: PatchSampler,
    rng: np.random.Generator,
    locations: Sequence[PatchLocation],
    size: int,
    voxel_mm: float,
    coarseness: int = 1,
) -> Patches:
    """In voxels that are `coarseness` times the usual `voxel_mm`, which the heatmaps grow with."""
    images, echo = sampler.extract_patches(rng, locations, (size,) * 3, coarseness)
    device, examples = images.device, [location.example for location in locations]
    axes = [location.to_patch(location.example.axes_kji) for location in locations]
    tips = [location.to_patch(location.example.tips_kji) for location in locations]
    cells_kji = np.moveaxis(np.indices((size // CELL_VOXELS,) * 3), 0, -1)
    beams = np.array([beam_directions(cells_kji, location.apex) for location in locations])
    knows_tips = np.array([len(each.tips_kji) or not len(each.axes_kji) for each in examples], bool)
    return Patches(
        images,
        echo,
        heatmaps(axes, AXIS_SIGMA_MM / voxel_mm, size, device),
        heatmaps(tips, TIP_SIGMA_MM / voxel_mm, size, device),
        to_tensor(beams, device).movedim(-1, 1),
        to_tensor(knows_tips, device).view(-1, 1, 1, 1, 1),
    )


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
