"""VOI-ConvNet (after Yang et al. 2019c): a classifier of the voxels that a line filter picks."""

from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from ...utils.tensors import to_array, to_index
from ..baselines import line_filter
from ..nn.layers import conv_stack, standardise
from .architecture import ComparisonArchitecture
from .network import ComparisonNetwork

MAX_VOXELS_OF_INTEREST = 20_000
_MIN_RESPONSE = 0.005


def voxels_of_interest(image: np.ndarray, max_count: int = MAX_VOXELS_OF_INTEREST) -> np.ndarray:
    """`[n, kji]`: those with the strongest response to Frangi's filter."""
    response = line_filter(image)
    index_kji = np.argwhere(response > _MIN_RESPONSE)
    return index_kji[np.argsort(-response[tuple(index_kji.T)], kind="stable")[:max_count]]


def three_planes(image: Tensor, index_kji: np.ndarray, size: int) -> Tensor:
    """`[n, 3, size, size]`: the orthogonal planes of `[k, j, i]` around each of the voxels."""
    padded = functional.pad(image, [size // 2] * 6)
    cubes = padded.unfold(0, size, 1).unfold(1, size, 1).unfold(2, size, 1)
    k, j, i = to_index(index_kji, image.device).T
    return torch.stack([cubes.select(axis, size // 2)[k, j, i] for axis in (3, 4, 5)], dim=1)


class VoiConvNet(ComparisonNetwork):
    """One small 2D network sees each of three planes, and dense layers judge them together."""

    def __init__(self, architecture: ComparisonArchitecture) -> None:
        super().__init__(architecture)
        widths = architecture.widths
        self.shared = nn.Sequential(
            *(
                nn.Sequential(conv_stack(2, a, b, b), nn.MaxPool2d(2))
                for a, b in pairwise((1, *widths))
            )
        )
        inputs = 3 * widths[-1] * (architecture.patch_size // 2 ** len(widths)) ** 2
        self.dense = nn.Sequential(nn.Linear(inputs, 128), nn.ReLU(), nn.Linear(128, 1))

    def forward(self, planes: Tensor) -> Tensor:
        """`[n, 1]`: a logit for the middle voxel of each set of `three_planes`."""
        features = self.shared(standardise(planes).flatten(0, 1)[:, None])
        return self.dense(features.reshape(len(planes), -1))

    def volume_logits(self, image: Tensor, batch_voxels: int) -> Tensor:
        """Minus infinity outside the voxels of interest."""
        logits, size = torch.full_like(image, -torch.inf), self.architecture.patch_size
        if len(index_kji := voxels_of_interest(to_array(image))):
            batches = three_planes(image, index_kji, size).split(1 + batch_voxels // (3 * size**2))
            k, j, i = to_index(index_kji, image.device).T
            logits[k, j, i] = torch.cat(list(map(self, batches)))[:, 0].float()
        return logits
