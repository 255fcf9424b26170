"""The networks with atrous spatial pyramid pooling that Table 1 sets beside the Pyramid-UNet."""

from itertools import pairwise
from typing import cast

import torch
from monai.networks.blocks import SimpleASPP
from torch import Tensor, nn
from torch.nn import functional

from ..nn.layers import conv_stack, convolve, logit_head, standardise
from .architecture import Architecture

DILATIONS = (1, 2, 4, 8)


class AtrousNet(nn.Module):
    """ASPPv1 pools the Compact-UNet's coarsest features. ASPPv2 pools its first, at full size."""

    def __init__(self, architecture: Architecture) -> None:
        super().__init__()
        widths = architecture.pyramid_widths[: None if architecture.atrous == "v1" else 1]
        finest, coarsest = widths[0], widths[-1]
        self.stem = conv_stack(3, 1, finest, finest)
        self.downs = nn.Sequential(
            *(nn.Sequential(nn.MaxPool3d(2), conv_stack(3, a, b, b)) for a, b in pairwise(widths))
        )
        self.pyramid = SimpleASPP(3, coarsest, finest, (3,) * 4, DILATIONS, acti_type="RELU")
        # A tap that meets only padding in a training patch never learns, yet a larger patch
        # reads it. So all but the middle ones start at zero.
        middle = functional.pad(torch.ones(1, 1, 1), [1] * 6)
        for conv in self.pyramid.convs[1:]:
            cast(nn.Conv3d, conv).weight.data *= middle
        self.decoder = conv_stack(3, (1 + len(DILATIONS)) * finest, finest, finest)
        self.head = logit_head(3, finest)

    def forward(self, patches: Tensor) -> tuple[Tensor, list[Tensor]]:
        """Features and logits for `[n, 1, k, j, i]`. As in DeepLab v3+, there is one skip."""
        fine = self.stem(standardise(patches))
        pooled = self._pool(self.downs(fine))
        if self.downs:
            pooled = functional.interpolate(pooled, fine.shape[2:], mode="trilinear")
        features = self.decoder(torch.cat([pooled, fine], dim=1))
        return features, [self.head(features)]

    def _pool(self, features: Tensor) -> Tensor:
        rates = [convolve(cast(nn.Conv3d, conv), features) for conv in self.pyramid.convs]
        return self.pyramid.conv_k1(torch.cat(rates, dim=1))
