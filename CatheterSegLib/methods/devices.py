"""Where a network runs, and the way out if a device has no room."""

import logging
from collections.abc import Callable
from contextlib import suppress

import numpy as np

from ..preprocessing.grid import Grid, LazyGrid

logger = logging.getLogger(__name__)


class DeviceUser:
    """Out of device memory, it tries smaller batches and then the CPU, for that search alone."""

    gpu_batch_voxels: tuple[int, ...] = (0,)
    """The sizes to try. A network that takes a volume whole needs none."""
    cpu_batch_voxels = 0

    def __init__(self, device: str) -> None:
        self.device = self._first_choice = device
        """Where it last ran."""
        # Once glibc has freed a block this large, it keeps the layers' memory between volumes.
        # Otherwise a quarter of the time goes on page faults.
        np.empty(32_000_000, np.uint8)

    def _try_first_choice(self) -> None:
        """At the start of a search."""
        self.device = self._first_choice

    def _fill(self, grid: LazyGrid) -> Grid:
        # torch does not interpolate volumes on all other kinds of device.
        if not self.device.startswith(("cuda", "cpu")):
            return grid.fill()
        return self._run(lambda _: grid.fill(self.device))

    def _run[Output](self, work: Callable[[int], Output]) -> Output:
        """`work` takes a batch size, and runs on `self.device`."""
        if self.device != "cpu":
            import torch

            for batch_voxels in self.gpu_batch_voxels:
                try:
                    return work(batch_voxels)
                except RuntimeError as error:  # cuBLAS and cuDNN do not raise OutOfMemoryError
                    fault = str(error).partition("\n")[0]
            with suppress(RuntimeError):  # after some faults, every call to CUDA fails
                torch.cuda.empty_cache()
            logger.warning("Using the CPU, because '%s' failed: %s", self.device, fault)
            self.device = "cpu"
        return work(self.cpu_batch_voxels)
