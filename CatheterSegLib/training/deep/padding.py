"""Makes a patch look to the coarse levels of a network as the inside of a large volume does.

There, most cells of a patch touch the zeros that pad it. A network that has only seen those scores
lower in a whole volume, where they are missing.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from ...methods.nn.layers import ConvBlock

# One patch in so many keeps its zeros, as a small volume has them in use.
_ZERO_PADDED_EVERY = 4


def pad_as_if_inside(*parts: nn.Module) -> None:
    """From now on, pad most of a batch by replication in these parts. No weight changes."""
    for block in (module for part in parts for module in part.modules()):
        if isinstance(block, ConvBlock):
            block.conv.padding = (0, 0, 0)
            block.register_forward_pre_hook(lambda _, inputs: _pad(*inputs))


def _pad(features: Tensor) -> Tensor:
    is_inside = torch.arange(1, len(features) + 1, device=features.device) % _ZERO_PADDED_EVERY > 0
    # In float32, because older torch cannot replicate bfloat16 on a GPU.
    replicated = functional.pad(features.float(), [1] * 6, "replicate").to(features.dtype)
    zeros = functional.pad(features, [1] * 6)
    padded = torch.where(is_inside.view(-1, 1, 1, 1, 1), replicated, zeros)
    return padded.contiguous(memory_format=torch.channels_last_3d)
