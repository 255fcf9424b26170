"""The two 3D UNets: Prenatal-UNet (after Yang et al. 2017), and ACNN (after Oktay et al. 2017)."""

from dataclasses import replace
from typing import cast

from monai.inferers import sliding_window_inference
from monai.networks.nets import BasicUNet
from torch import Tensor

from ..fusenet.architecture import COMPACT
from ..fusenet.pyramid_unet import PyramidUNet
from ..nn.layers import logit_head, standardise
from .architecture import ComparisonArchitecture
from .network import ComparisonNetwork


class _PatchNetwork(ComparisonNetwork):
    """Its `forward` gives logits for cubes `[n, 1, k, j, i]`."""

    min_cpu_batch = 1

    def volume_logits(self, image: Tensor, batch_voxels: int) -> Tensor:
        """Of every patch, with the overlap of POI-FuseNet's."""
        size, overlap = self.architecture.patch_size, COMPACT.patch_margin
        count = max(self.min_cpu_batch if image.is_cpu else 1, batch_voxels // size**3)
        logits = sliding_window_inference(
            image[None, None], size, count, self, overlap / size, "gaussian"
        )
        return cast(Tensor, logits)[0, 0]


class PrenatalUNet(_PatchNetwork):
    """A general 3D UNet of five levels, on large patches."""

    # Torch gives a single patch to a slow kernel, and MONAI's blocks do not get round that.
    min_cpu_batch = 2

    def __init__(self, architecture: ComparisonArchitecture) -> None:
        super().__init__(architecture)
        finest = architecture.widths[0]
        self.unet = BasicUNet(3, 1, 1, (*architecture.widths, finest), "relu", "batch")
        self.unet.final_conv = logit_head(3, finest)

    def forward(self, patches: Tensor) -> Tensor:
        """Logits for cubes `[n, 1, k, j, i]`."""
        return self.unet(standardise(patches))


class Acnn(_PatchNetwork):
    """The Compact-UNet. Its anatomical constraint acts only in training."""

    def __init__(self, architecture: ComparisonArchitecture) -> None:
        super().__init__(architecture)
        self.unet = PyramidUNet(
            replace(COMPACT, pyramid_widths=architecture.widths, is_pyramid=False)
        )

    def forward(self, patches: Tensor) -> Tensor:
        """Logits for cubes `[n, 1, k, j, i]`."""
        return self.unet(patches)[1][0]
