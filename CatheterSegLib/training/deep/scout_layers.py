"""Runs Scout's description as torch modules on whole patches, so that it can learn."""

from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn import functional

from ...methods.nn.layers import ConvBlock, crop_like, logit_head, use_channels_last
from ...methods.scout import network
from ...methods.scout.architecture import ScoutArchitecture
from ...methods.scout.network import CORNERS

# From this level up, most cells of a patch touch its faces. A network that had only seen zeros
# there would score lower in a whole volume, so most patches go on as they end.
_FIRST_REPLICATED_LEVEL = 2
# One patch in so many keeps its zeros, as a small volume has them in use.
_ZERO_PADDED_EVERY = 4


class ScoutNet(nn.Module):
    """The weights, under the names that the description gives them. `DenseLayers` applies them."""

    def __init__(self, architecture: ScoutArchitecture) -> None:
        super().__init__()
        # Each layer is made when it is first used.
        self.eval()
        layers = DenseLayers(self, torch.ones(1, 1, 1, 1, 1))
        inputs = torch.zeros(1, len(CORNERS), 2, 2, 2), torch.zeros(1, 3, 1, 1, 1)
        if architecture.has_overview:
            network.overview(layers, architecture, *inputs)
        network.trace(layers, architecture, network.survey(layers, architecture, *inputs))
        use_channels_last(self.train())

    def layer(self, name: str, make: Callable[[], nn.Module]) -> nn.Module:
        """The module with that dotted name, which is made if it is new."""
        path, _, last = name.rpartition(".")
        parent = self.layer(path, nn.Module) if path else self
        if not hasattr(parent, last):
            parent.add_module(last, make().train(self.training))
        return parent.get_submodule(last)


class DenseLayers:
    """`Layers` whose features are `[n, channel, k, j, i]`."""

    def __init__(self, weights: ScoutNet, cells: Tensor) -> None:
        """`cells` is `[n, 1, k, j, i]`: 1 in the cells of level 1 that have features, else 0."""
        self._weights, self._cells = weights, [functional.interpolate(cells, scale_factor=2), cells]

    def cells(self, level: int) -> Tensor:
        """The same at any level."""
        while level >= len(self._cells):
            self._cells.append(functional.max_pool3d(self._cells[-1], 2, ceil_mode=True))
        return self._cells[level]

    def conv(self, name: str, features: Tensor, level: int, width: int, stride: int) -> Tensor:
        """See `Layers`."""
        is_replicated = level >= _FIRST_REPLICATED_LEVEL

        def make() -> ConvBlock:
            normalise = "stem." in name or None
            block = ConvBlock(3, features.shape[1], width, stride=stride, normalise=normalise)
            block.conv.padding = (int(not is_replicated),) * 3
            return block

        block = self._weights.layer(name, make)
        return self._keep(block(_pad(features) if is_replicated else features), level)

    def up(self, name: str, features: Tensor, level: int, width: int) -> Tensor:
        """See `Layers`."""
        layer = self._weights.layer(
            name, lambda: nn.ConvTranspose3d(features.shape[1], width, 2, 2)
        )
        return self._keep(crop_like(layer(features), self.cells(level)), level)

    def linear(
        self, name: str, features: Tensor, level: int, width: int, prior: float | None
    ) -> Tensor:
        """See `Layers`."""

        def make() -> nn.Module:
            if prior is None:
                return nn.Conv3d(features.shape[1], width, 1, bias=False)
            return logit_head(3, features.shape[1], width, prior)

        return self._keep(self._weights.layer(name, make)(features), level)

    def join(self, *features: Tensor) -> Tensor:
        """See `Layers`."""
        return torch.cat([each.to(features[-1].dtype) for each in features], dim=1)

    def _keep(self, features: Tensor, level: int) -> Tensor:
        return features * self.cells(level).to(features.dtype)


def _pad(features: Tensor) -> Tensor:
    is_inside = torch.arange(len(features), device=features.device) % _ZERO_PADDED_EVERY > 0
    # In float32, because older torch cannot replicate bfloat16 on a GPU.
    replicated = functional.pad(features.float(), [1] * 6, "replicate").to(features.dtype)
    zeros = functional.pad(features, [1] * 6)
    padded = torch.where(is_inside.view(-1, 1, 1, 1, 1), replicated, zeros)
    return padded.contiguous(memory_format=torch.channels_last_3d)


def pixel_unshuffle(images: Tensor) -> Tensor:
    """Each 2x2x2 voxels as 8 channels."""
    corners = [images[:, 0, k::2, j::2, i::2] for k, j, i in CORNERS.tolist()]
    return torch.stack(corners, -1).movedim(-1, 1)


def pixel_shuffle(cells: Tensor) -> Tensor:
    """Each 8 channels as 2x2x2 voxels: the inverse of `pixel_unshuffle`."""
    voxels = cells.unflatten(1, (-1, 2, 2, 2)).permute(0, 1, 5, 2, 6, 3, 7, 4)
    return voxels.reshape(*voxels.shape[:2], *(2 * side for side in cells.shape[2:]))
