"""The VGG16 encoder of the two 2D networks."""

from collections.abc import Mapping

import torch
from torch import Tensor, nn
from torch.nn import functional

from ...utils.errors import CatheterSegError
from ..nn.layers import ConvBlock, conv_stack, standardise
from .architecture import Architecture

IMAGENET_MODEL = "timm/vgg16.tv_in1k"
_CONVS_PER_BLOCK = (2, 2, 3, 3, 3)


class VggEncoder(nn.Module):
    """VGG16's 13 convolutions at any widths, and three more in place of its dense layers."""

    def __init__(self, architecture: Architecture) -> None:
        super().__init__()
        widths = architecture.encoder_widths
        normalise = None if architecture.normalise_encoder else False
        self.blocks = nn.ModuleList(
            conv_stack(2, inputs, *[width] * depth, normalise=normalise)
            for inputs, width, depth in zip((3, *widths), widths, _CONVS_PER_BLOCK, strict=False)
        )
        first, second, third = architecture.bottleneck_widths
        self.bottleneck = nn.Sequential(
            ConvBlock(2, widths[-1], first),
            ConvBlock(2, first, second, kernel=1),
            nn.Conv2d(second, third, 1),
        )

    def forward(self, images: Tensor) -> tuple[Tensor, list[Tensor]]:
        """The features at 1/32 size, and each block's output from the coarsest to the finest."""
        features, skips = standardise(images), []
        for block in self.blocks:
            skips.append(block(features))
            features = functional.max_pool2d(skips[-1], 2, ceil_mode=True)
        return self.bottleneck(features), skips[::-1]

    @torch.no_grad()
    def load_vgg16(self, weights: Mapping[str, Tensor]) -> None:
        """Take the 13 convolutions from a state dict in torchvision's layout."""
        layers = sorted(
            {int(name.split(".")[1]) for name in weights if name.startswith("features.")}
        )
        convs = [module for module in self.blocks.modules() if isinstance(module, nn.Conv2d)]
        for conv, layer in zip(convs, layers, strict=True):
            conv.load_state_dict({p: weights[f"features.{layer}.{p}"] for p in ("weight", "bias")})


def download_vgg16() -> dict[str, Tensor]:
    """ImageNet weights in torchvision's layout, from the Hugging Face Hub or its local cache."""
    try:
        from huggingface_hub import hf_hub_download
        from safetensors.torch import load_file
    except ModuleNotFoundError as error:
        raise CatheterSegError('Starting from VGG16 needs: pip install ".[imagenet]"') from error
    return load_file(hf_hub_download(IMAGENET_MODEL, "model.safetensors"))
