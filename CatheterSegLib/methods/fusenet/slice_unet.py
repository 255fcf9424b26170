"""The Slice-based UNet (section 2.1), which finds roughly where instruments are."""

import torch
from torch import Tensor, nn

from ..nn.layers import ConvBlock, crop_like, logit_head
from .architecture import Architecture
from .vgg import VggEncoder


class SliceUNet(nn.Module):
    """A 2D UNet on VGG16, which scores the middle one of three planes at half resolution."""

    def __init__(self, architecture: Architecture) -> None:
        super().__init__()
        widths = architecture.slice_decoder_widths
        inputs = (architecture.bottleneck_widths[-1], *widths[:-1])
        skips = architecture.encoder_widths[:0:-1]
        self.encoder = VggEncoder(architecture)
        self.ups = nn.ModuleList(
            nn.ConvTranspose2d(i, width, 2, 2) for i, width in zip(inputs, widths, strict=True)
        )
        self.convs = nn.ModuleList(
            ConvBlock(2, width + skip, width) for width, skip in zip(widths, skips, strict=True)
        )
        self.heads = nn.ModuleList(logit_head(2, width) for width in widths)

    def forward(self, triplets: Tensor) -> list[Tensor]:
        """Logits for `[n, 3, h, w]` at half size, and in training also at 1/4 to 1/16."""
        features, skips = self.encoder(triplets)
        logits = []
        for up, conv, head, skip in zip(self.ups, self.convs, self.heads, skips[:-1], strict=True):
            features = conv(torch.cat([crop_like(up(features), skip), skip], dim=1))
            if self.training or head is self.heads[-1]:
                logits.append(head(features))
        return logits[::-1]
