"""What every user of torch needs: a device that works, its precision, and arrays in and out."""

import logging
from functools import cache

import numpy as np
import torch
from torch.nn import functional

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


def resample_on(
    device: str,
    voxels: np.ndarray,
    slopes_kji: np.ndarray,
    start_kji: np.ndarray,
    shape: tuple[int, ...],
    nearest: bool,
    outside: float,
) -> np.ndarray:
    """`voxels` at `start_kji + slopes_kji @ (k, j, i)`, for each index of a new array."""
    # Bytes are sent as they are, which is a quarter of the traffic.
    source = torch.from_dlpack(np.require(voxels, requirements=["C", "W"])).to(device).float()
    # grid_sample wants (i, j, k), each from -1 to 1 between the array's outer faces.
    by_axis = [np.arange(count)[:, None] * slopes_kji[:, axis] for axis, count in enumerate(shape)]
    by_axis[0] += start_kji - np.subtract(voxels.shape, 1) / 2
    by_k, by_j, by_i = (to_tensor((2 * each / voxels.shape)[:, ::-1], device) for each in by_axis)
    places = by_k[:, None, None] + (by_j[:, None] + by_i)
    values = functional.grid_sample(
        source[None, None], places[None], "nearest" if nearest else "bilinear", "border", False
    )
    return to_array(values[0, 0].masked_fill(((places < -1) | (places >= 1)).any(-1), outside))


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
