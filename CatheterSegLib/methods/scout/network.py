"""A 3D UNet whose last level is so wide that it is only worth running near instruments."""

from itertools import pairwise, product
from typing import NamedTuple

import torch
from torch import Tensor, nn

from ..nn.layers import ConvBlock, conv_stack, crop_like, logit_head, use_channels_last
from .architecture import ScoutArchitecture

CELL_VOXELS = 4
"""The side of the cells that the survey rates."""
OUTPUTS = ("echo", "axis", "tip")
CORNERS = tuple(product((0, 1), repeat=3))


class Survey(NamedTuple):
    """What the survey of a volume hands on to the tracer."""

    voxels: Tensor
    """The image, in cells of 2 voxels."""
    detail: Tensor
    """Features in the same cells."""
    context: Tensor
    """Features in cells of `CELL_VOXELS`."""


class ScoutNet(nn.Module):
    """It has no `forward`: call `survey`, and then `trace` on all or part of what that gives."""

    def __init__(self, architecture: ScoutArchitecture) -> None:
        super().__init__()
        widths, wide = architecture.widths, architecture.tracer_width
        self.stem = conv_stack(3, 8, widths[0], widths[0], normalise=True)
        self.downs = nn.ModuleList(ConvBlock(3, *pair, stride=2) for pair in pairwise(widths))
        self.beam = nn.Conv3d(3, widths[1], 1, bias=False)
        self.levels = nn.ModuleList(Residual(width) for width in widths[1:])
        self.ups = nn.ModuleList(nn.ConvTranspose3d(*pair, 2, 2) for pair in pairwise(widths[::-1]))
        self.merges = nn.ModuleList(
            [
                *(
                    nn.Sequential(ConvBlock(3, width, width), Residual(width))
                    for width in widths[-2:1:-1]
                ),
                ConvBlock(3, widths[1], widths[1]),
            ]
        )
        self.interest = logit_head(3, widths[1], outputs=2, prior=-5.0)
        self.tracer = nn.Sequential(
            ConvBlock(3, 8 + 2 * widths[0], wide),
            Residual(wide),
            logit_head(3, wide, outputs=8 * len(OUTPUTS), prior=-7.0),
        )
        use_channels_last(self)

    def survey(self, voxels: Tensor, beams: Tensor) -> tuple[Survey, Tensor]:
        """Features, and logits for each cell that it holds part of an instrument, and a tip.

        `voxels` are images of whole cells, after `pixel_unshuffle`.
        `beams` has each cell's direction, or zero.
        """
        detail = self.stem(voxels)
        skips = [self.levels[0](self.downs[0](detail) + self.beam(beams))]
        for down, level in zip(self.downs[1:], self.levels[1:], strict=True):
            skips.append(level(down(skips[-1])))
        context = skips.pop()
        for up, merge, skip in zip(self.ups, self.merges, skips[::-1], strict=False):
            context = merge(crop_like(up(context), skip) + skip)
        return Survey(voxels, detail, context), self.interest(context)

    def trace(self, survey: Survey) -> Tensor:
        """A logit of each of `OUTPUTS` for each voxel."""
        context = self.ups[-1](survey.context)
        features = torch.cat([survey.voxels.to(context.dtype), survey.detail, context], dim=1)
        return pixel_shuffle(self.tracer(features))


class Residual(nn.Module):
    """Two 3D convolution blocks with a skip connection around them."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.convs = conv_stack(3, width, width, width)

    def forward(self, features: Tensor) -> Tensor:
        """Keeps the shape of `[n, width, k, j, i]`."""
        return features + self.convs(features)


def pixel_unshuffle(images: Tensor) -> Tensor:
    """Each 2x2x2 voxels as 8 channels: a convolution of one channel wastes most of a processor."""
    return torch.stack([images[:, 0, k::2, j::2, i::2] for k, j, i in CORNERS], -1).movedim(-1, 1)


def pixel_shuffle(cells: Tensor) -> Tensor:
    """Each 8 channels as 2x2x2 voxels: the inverse of `pixel_unshuffle`."""
    voxels = cells.unflatten(1, (-1, 2, 2, 2)).permute(0, 1, 5, 2, 6, 3, 7, 4)
    return voxels.reshape(*voxels.shape[:2], *(2 * side for side in cells.shape[2:]))


def beam_directions(apexes: Tensor, shape: tuple[int, ...]) -> Tensor:
    """For images of `shape` with the probe at `apexes` (`[n, 3]` voxels, NaN if unknown)."""
    centres = [torch.arange(1.5, side, CELL_VOXELS, device=apexes.device) for side in shape]
    offsets = torch.stack(torch.meshgrid(centres, indexing="ij")) - apexes[..., None, None, None]
    return (offsets * offsets.square().sum(1, keepdim=True).rsqrt()).nan_to_num()
