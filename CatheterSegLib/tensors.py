"""The two things that every user of torch needs: a device that works, and arrays in and out."""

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


def to_array(tensor: torch.Tensor) -> np.ndarray:
    return np.from_dlpack(tensor.detach().cpu().contiguous()).copy()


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
