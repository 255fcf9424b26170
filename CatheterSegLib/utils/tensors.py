"""What every user of torch needs: a device that works, its precision, and arrays in and out."""

import logging
from functools import cache

import numpy as np
import torch

from .errors import CatheterSegError

logger = logging.getLogger(__name__)


# DLPack, because `torch.from_numpy` is broken in the last torch that Slicer on macOS can install.
def to_tensor(array: np.ndarray, device: torch.device | str = "cpu") -> torch.Tensor:
    """A float32 tensor, which shares the array's memory where it can."""
    tensor = torch.from_dlpack(np.require(array, np.float32, ["C", "W"]))
    return tensor.to(device, non_blocking=torch.device(device).type == "cuda")


def to_index(array: np.ndarray, device: torch.device) -> torch.Tensor:
    """An int64 tensor, for indexing others on that device."""
    return torch.from_dlpack(np.require(array, np.int64, ["C", "W"])).to(device)


def to_array(tensor: torch.Tensor) -> np.ndarray:
    """A copy on the host, which shares no memory with the tensor."""
    return np.from_dlpack(tensor.detach().cpu().contiguous()).copy()


def mixed_precision(device: torch.device) -> torch.autocast:
    """bfloat16, on the GPUs that are faster in it."""
    is_faster = device.type == "cuda" and torch.cuda.get_device_capability(device)[0] >= 8
    kind = "cuda" if is_faster else "cpu"
    return torch.autocast(kind, torch.bfloat16, enabled=is_faster, cache_enabled=False)


@cache
def choose_device(name: str = "auto") -> torch.device:
    """The named device, proven to work. "auto" is CUDA if it passes that test, else the CPU."""
    if name != "auto":
        if fault := _fault_of(name):
            raise CatheterSegError(
                f"Device '{name}' cannot be used ({fault}). Choose 'cpu' or 'auto'."
            )
        return torch.device(name)
    if not torch.cuda.is_available():
        return torch.device("cpu")
    if fault := _fault_of("cuda"):
        logger.warning("Using the CPU, because the GPU failed a test: %s", fault)
        return torch.device("cpu")
    return torch.device("cuda")


def _fault_of(name: str) -> str | None:
    # A GPU that is too old or too new for this torch is "available" until a kernel runs.
    try:
        ones = torch.ones(1, 1, 3, 3, 3, device=name)
        torch.nn.functional.conv3d(ones, ones).item()
    except (RuntimeError, AssertionError, ImportError) as error:
        return str(error).partition("\n")[0]
    return None
