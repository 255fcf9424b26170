"""ShareFCN (after Pourtaherian et al. 2018): one 2D FCN on the slices of two directions."""

from dataclasses import replace

import torch
from torch import Tensor, nn

from ..fusenet.architecture import COMPACT
from ..fusenet.vgg import VggEncoder
from ..nn.layers import crop_like, logit_head, slice_triplets
from .architecture import ComparisonArchitecture
from .network import ComparisonNetwork

_ACROSS_THE_BEAM = (1, 2)


class ShareFcn(ComparisonNetwork):
    """VGG16, whose levels are each projected to a few channels, upsampled and summed."""

    def __init__(self, architecture: ComparisonArchitecture) -> None:
        super().__init__(architecture)
        widths, scores = architecture.widths, COMPACT.bottleneck_widths[-1]
        self.encoder = VggEncoder(replace(COMPACT, encoder_widths=widths))
        self.ups = nn.ModuleList(nn.ConvTranspose2d(scores, scores, 2, 2) for _ in widths)
        self.skips = nn.ModuleList(nn.Conv2d(width, scores, 1) for width in widths[::-1])
        self.head = logit_head(2, scores)

    def forward(self, patches: Tensor) -> Tensor:
        """Logits for `[n, 1, k, j, i]`, with a channel for each direction."""
        directions = []
        for axis in _ACROSS_THE_BEAM:
            planes = self._decode(
                slice_triplets(patches[:, 0], axis, COMPACT.slice_gap, slice(None))
            )
            directions.append(planes.unflatten(0, (len(patches), -1)).movedim(1, 1 + axis))
        return torch.stack(directions, dim=1)

    def volume_logits(self, image: Tensor, batch_voxels: int) -> Tensor:
        """The mean over the directions, of every whole slice."""
        directions = []
        for axis in _ACROSS_THE_BEAM:
            triplets = slice_triplets(image[None], axis, COMPACT.slice_gap, slice(None))
            batches = triplets.split(max(1, batch_voxels // triplets[0, 0].numel()))
            directions.append(torch.cat(list(map(self._decode, batches))).movedim(0, axis))
        return torch.stack(directions).mean(0)

    def _decode(self, triplets: Tensor) -> Tensor:
        features, skips = self.encoder(triplets)
        for up, project, skip in zip(self.ups, self.skips, skips, strict=True):
            features = crop_like(up(features), skip) + project(skip)
        return self.head(features)[:, 0]
