"""The Pyramid-UNet (section 2.2): a 3D UNet with an input and an output at each scale."""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from ..nn.layers import ConvBlock, conv_stack, logit_head, standardise
from .architecture import Architecture


class PyramidUNet(nn.Module):
    """The FuseNet's 3D branch. Without `is_pyramid`, it is the paper's Compact-UNet."""

    def __init__(self, architecture: Architecture) -> None:
        super().__init__()
        widths = architecture.pyramid_widths
        finest, is_pyramid = widths[0], architecture.is_pyramid
        side = finest // 2 if is_pyramid else 0
        self.stem = conv_stack(3, 1, finest, finest)
        self.side_inputs = nn.ModuleList(ConvBlock(3, 1, side) for _ in widths[1:] if is_pyramid)
        self.downs = nn.ModuleList(
            conv_stack(3, fine + side, coarse, coarse) for fine, coarse in pairwise(widths)
        )
        self.ups = nn.ModuleList(
            nn.ConvTranspose3d(coarse, fine, 2, 2) for coarse, fine in pairwise(widths[::-1])
        )
        self.convs = nn.ModuleList(conv_stack(3, width, width, width) for width in widths[-2::-1])
        self.side_outputs = nn.ModuleList(
            nn.Sequential(ConvBlock(3, width, finest), logit_head(3, finest))
            for width in widths[1:-1]
            if is_pyramid
        )
        self.head = logit_head(3, finest)

    def forward(self, patches: Tensor) -> tuple[Tensor, list[Tensor]]:
        """Features and logits for `[n, 1, k, j, i]`; in training, also at 1/2 and 1/4 size."""
        patches = standardise(patches)
        features, skips = self.stem(patches), []
        for level, down in enumerate(self.downs):
            skips.append(features)
            features = functional.max_pool3d(features, 2)
            patches = functional.max_pool3d(patches, 2)
            if self.side_inputs:
                features = torch.cat([features, self.side_inputs[level](patches)], dim=1)
            features = down(features)

        decoded = []
        for up, conv, skip in zip(self.ups, self.convs, reversed(skips), strict=True):
            features = conv(up(features) + skip)
            decoded.append(features)
        logits = [self.head(features)]
        if self.training and self.side_outputs:
            logits += [out(f) for out, f in zip(self.side_outputs, decoded[-2::-1], strict=True)]
        return features, logits
