"""The Direction-fused UNet (section 2.2): one 2D network run along all three axes of a patch."""

from functools import reduce

import torch
from torch import Tensor, nn

from ..nn.layers import ConvBlock, crop_like, logit_head, slice_triplets, trim_faces
from .architecture import Architecture
from .vgg import VggEncoder

# The last step quadruples the size, so it passes over the encoder's second block.
_UPSAMPLING = (2, 2, 2, 4)
_SKIPS_USED = (0, 1, 2, 4)


class DirectionFusedUNet(nn.Module):
    """A 2D UNet on a patch's planes, whose features are summed over the three directions."""

    def __init__(self, architecture: Architecture) -> None:
        super().__init__()
        widths = architecture.direction_decoder_widths
        inputs = (architecture.bottleneck_widths[-1], *widths[:-1])
        skips = [architecture.encoder_widths[::-1][level] for level in _SKIPS_USED]
        self.gap = architecture.direction_gap
        self.fuses_directions = architecture.fuses_directions
        self.encoder = VggEncoder(architecture)
        self.ups = nn.ModuleList(
            nn.ConvTranspose2d(i, skip, factor, factor)
            for i, skip, factor in zip(inputs, skips, _UPSAMPLING, strict=True)
        )
        self.convs = nn.ModuleList(
            ConvBlock(2, skip, width) for skip, width in zip(skips, widths, strict=True)
        )
        self.head = logit_head(3, widths[-1])

    def forward(self, patches: Tensor, trim: int = 0) -> tuple[Tensor, list[Tensor]]:
        """Features and logits for cubes `[n, 1, k, j, i]`, without `trim` voxels at each face."""
        axes = (0, 1, 2) if self.fuses_directions else (1,)
        kept = slice(trim, patches.shape[-1] - trim)
        triplets = torch.cat([slice_triplets(patches[:, 0], axis, self.gap, kept) for axis in axes])
        planes = trim_faces(self._decode(triplets), trim)
        planes = planes.movedim(1, -1).unflatten(0, (len(axes), len(patches), -1))
        cubes = [each.movedim(1, 1 + axis) for axis, each in zip(axes, planes, strict=True)]
        fused = reduce(torch.add, cubes).movedim(-1, 1)
        return fused, [self.head(fused)]

    def _decode(self, triplets: Tensor) -> Tensor:
        features, skips = self.encoder(triplets)
        for up, conv, level in zip(self.ups, self.convs, _SKIPS_USED, strict=True):
            features = conv(skips[level] + crop_like(up(features), skips[level]))
        return features
