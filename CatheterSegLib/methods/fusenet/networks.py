"""The FuseNet, and the whole POI-FuseNet."""

import torch
from torch import Tensor, nn

from ...utils.extras import require
from ..nn.layers import conv_stack, logit_head, trim_faces, use_channels_last
from .architecture import Architecture
from .direction_unet import DirectionFusedUNet
from .pyramid_unet import PyramidUNet
from .slice_unet import SliceUNet


class FuseNet(nn.Module):
    """Segments a patch from the features of its two branches (section 2.2)."""

    def __init__(self, architecture: Architecture) -> None:
        super().__init__()
        self.direction = DirectionFusedUNet(architecture)
        self.pyramid = _volume_branch(architecture)
        inputs = architecture.direction_decoder_widths[-1] + architecture.pyramid_widths[0]
        self.fusion = conv_stack(3, inputs, *architecture.fusion_widths, normalise=True)
        self.head = logit_head(3, architecture.fusion_widths[-1])
        self._corrects_branches = not architecture.is_as_published
        for weight in self.head.parameters() if self._corrects_branches else ():
            nn.init.zeros_(weight)

    def forward(self, patches: Tensor, trim: int = 0) -> list[Tensor]:
        """Logits for cubes `[n, 1, k, j, i]`: fused, then DF-UNet's, then the Pyramid-UNet's.

        The fused logits leave out `trim` voxels at each face, which saves computing them.
        """
        halo = min(trim, len(self.fusion))
        direction_features, direction_logits = self.direction(patches, trim - halo)
        pyramid_features, pyramid_logits = self.pyramid(patches)
        features = torch.cat([direction_features, trim_faces(pyramid_features, trim - halo)], dim=1)
        fused = self.head(self.fusion(features))
        if self._corrects_branches:  # ours: starting afresh, the head long trails both of them
            fused = fused + (direction_logits[0] + trim_faces(pyramid_logits[0], trim - halo)) / 2
        return [trim_faces(fused, halo), *direction_logits, *pyramid_logits]


def _volume_branch(architecture: Architecture) -> nn.Module:
    if not architecture.atrous:
        return PyramidUNet(architecture)
    require("monai", "ASPP")
    from .atrous import AtrousNet

    return AtrousNet(architecture)


class PoiFuseNet(nn.Module):
    """The Slice UNet that picks patches (`coarse`), and the FuseNet that segments them (`fine`)."""

    def __init__(self, architecture: Architecture) -> None:
        super().__init__()
        self.architecture = architecture
        self.coarse = SliceUNet(architecture)
        self.fine = FuseNet(architecture)
        use_channels_last(self)

    def patch_logits(self, patches: Tensor, trim: int) -> Tensor:
        """Of whichever part answers, without `trim` voxels at each face."""
        match self.architecture.answer:
            case "direction" | "pyramid" as name:
                return trim_faces(getattr(self.fine, name)(patches)[1][0], trim)
            case "ensemble":
                logits = [
                    branch(patches)[1][0] for branch in (self.fine.direction, self.fine.pyramid)
                ]
                return trim_faces(torch.stack(logits).sigmoid().mean(0).logit(1e-7), trim)
        return self.fine(patches, trim)[0]
