"""A network's weights as the plain arrays of a model file, and back."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import nn

from ...io.models import MISFIT, Model
from ...utils.errors import ModelError
from ...utils.tensors import to_array, to_tensor
from .layers import ConvBlock, use_channels_last


def to_arrays(network: nn.Module) -> dict[str, np.ndarray]:
    """Copies of the weights and buffers, by their names in the state dict."""
    return {name: to_array(tensor) for name, tensor in network.state_dict().items()}


def load_arrays(network: nn.Module, model: Model) -> None:
    """Give the network the model's weights. Raises `ModelError` if they do not fit it."""
    try:
        tensors = {name: to_tensor(array) for name, array in model.arrays.items()}
        network.load_state_dict(tensors, assign=next(network.parameters()).is_meta)
    except (RuntimeError, TypeError, ValueError) as error:
        raise ModelError(MISFIT) from error


def load_for_inference[Network: nn.Module](
    build: Callable[[Any], Network], architecture: Callable[..., Any], model: Model, device: str
) -> Network:
    """The model's network, as fast as it can be made and no longer trainable."""
    try:
        with torch.device("meta"):  # takes no memory, however large the model claims to be
            network = build(architecture(**model.architecture))
    except (AttributeError, IndexError, RuntimeError, TypeError, ValueError) as error:
        raise ModelError(MISFIT) from error
    load_arrays(network, model)
    for module in list(network.eval().modules()):
        if isinstance(module, ConvBlock):
            module.fold_norm()
    use_channels_last(network)
    return network.to(device)
