"""Building blocks shared by the networks."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.fusion import fuse_conv_bn_eval

# Instruments are rare. Starting there spares training its first few hundred steps.
_PRIOR_LOGIT = -4.0
# On fewer channels torch's CPU batch norm costs more than all the rest of the network.
_MIN_NORMALISED_WIDTH = 16


class ConvBlock(nn.Module):
    """Convolution, batch norm and ReLU. Unless told, it normalises only if it is wide."""

    def __init__(
        self,
        dims: int,
        inputs: int,
        outputs: int,
        *,
        kernel: int = 3,
        stride: int = 1,
        normalise: bool | None = None,
    ) -> None:
        super().__init__()
        if normalise is None:
            normalise = outputs >= _MIN_NORMALISED_WIDTH
        conv, norm = (nn.Conv2d, nn.BatchNorm2d) if dims == 2 else (nn.Conv3d, nn.BatchNorm3d)
        self.conv = conv(inputs, outputs, kernel, stride, padding=kernel // 2, bias=not normalise)
        self.norm: nn.Module = norm(outputs) if normalise else nn.Identity()
        if not (normalise or self.conv.weight.is_meta):
            nn.init.kaiming_normal_(self.conv.weight)
            self.conv.bias = nn.Parameter(torch.full([outputs], 0.05))

    def forward(self, features: Tensor) -> Tensor:
        """`[n, inputs, ...]` to `[n, outputs, ...]`, smaller only by the stride."""
        return self.norm(convolve(self.conv, features)).relu_()

    def fold_norm(self) -> None:
        """Merge the norm into the convolution. The block is faster, and no longer trainable."""
        if isinstance(self.norm, nn.BatchNorm2d | nn.BatchNorm3d):
            self.conv, self.norm = fuse_conv_bn_eval(self.conv, self.norm), nn.Identity()


def convolve(conv: nn.Conv2d | nn.Conv3d, features: Tensor) -> Tensor:
    """`conv(features)`. Left to itself, torch gives one small volume to a far slower kernel."""
    if features.is_cpu and len(features) == 1 and torch.backends.mkldnn.is_available():
        layout: Any = conv.padding, conv.stride, conv.dilation, conv.groups
        return torch.mkldnn_convolution(features, conv.weight, conv.bias, *layout)
    return conv(features)


def norms_of(network: nn.Module) -> list[nn.Module]:
    """All its batch norms, at any depth."""
    return [m for m in network.modules() if isinstance(m, nn.BatchNorm2d | nn.BatchNorm3d)]


def conv_stack(
    dims: int, inputs: int, *widths: int, normalise: bool | None = None
) -> nn.Sequential:
    """One `ConvBlock` for each width, in a row."""
    pairs = zip((inputs, *widths), widths, strict=False)
    return nn.Sequential(*(ConvBlock(dims, *pair, normalise=normalise) for pair in pairs))


def logit_head(
    dims: int, inputs: int, outputs: int = 1, prior: float = _PRIOR_LOGIT
) -> nn.Conv2d | nn.Conv3d:
    """A pointwise convolution whose bias starts at the logit `prior`."""
    head = nn.Conv2d(inputs, outputs, 1) if dims == 2 else nn.Conv3d(inputs, outputs, 1)
    head.bias = nn.Parameter(torch.full([outputs], prior))
    return head


def standardise(grey: Tensor) -> Tensor:
    """Grey levels of 0 to 1, on the scale that ImageNet's weights expect."""
    return (grey - 0.449) / 0.226


def crop_like(features: Tensor, skip: Tensor) -> Tensor:
    """Pooling rounds odd sizes up, so upsampled features can overhang their skip connection."""
    cuts = [skip.shape[axis] - features.shape[axis] for axis in range(skip.ndim - 1, 1, -1)]
    # Negative padding, because the gradient of a slice loses the channels-last layout.
    padding = [n for cut in cuts for n in (0, cut)]
    return functional.pad(features, padding) if any(cuts) else features


def trim_faces(features: Tensor, trim: int) -> Tensor:
    """Images or cubes, without `trim` voxels at each face."""
    return features[:, :, *[slice(trim, -trim)] * (features.ndim - 2)] if trim else features


def pad_to_multiple(image: Tensor, multiple: int, *, on_gpu: int) -> Tensor:
    """With black at the far ends. A GPU plans afresh for each new shape, so it gets few."""
    multiple = on_gpu if image.is_cuda else multiple
    return functional.pad(image, [side for n in image.shape[::-1] for side in (0, -n % multiple)])


def slice_triplets(volumes: Tensor, axis: int, gap: int, chosen: slice) -> Tensor:
    """The `chosen` planes across `axis` of `[batch, k, j, i]`, with those `gap` either side.

    Returns channels-last images `[batch * plane, 3, height, width]`. Edge planes are repeated.
    """
    planes = volumes.movedim(axis + 1, 1)
    last = planes.shape[1] - 1
    centres = torch.arange(last + 1, device=volumes.device)[chosen]
    channels = [planes[:, (centres + offset).clamp(0, last)] for offset in (-gap, 0, gap)]
    return torch.stack(channels, dim=-1).flatten(0, 1).movedim(-1, 1)


def use_channels_last(network: nn.Module) -> None:
    """`Module.to(memory_format=...)` cannot handle 2D and 3D convolutions in one network."""
    formats = {4: torch.channels_last, 5: torch.channels_last_3d}
    for weight in network.parameters():
        if weight.ndim in formats:
            weight.data = weight.data.to(memory_format=formats[weight.ndim])
