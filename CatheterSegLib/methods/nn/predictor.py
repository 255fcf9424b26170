"""What the deep methods share when they score: a device, and the way out if it has no room."""

import logging
from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cache, partial
from typing import Any, Generic

import numpy as np
import torch

from ...core.probability_maps import ProbabilityMaps
from ...io.models import Model
from ...preprocessing.grid import Grid
from ...utils.progress import Progress, silent
from ...utils.tensors import choose_device, mixed_precision
from .weights import Network, load_for_inference

logger = logging.getLogger(__name__)


class NetworkPredictor(ABC, Generic[Network]):
    """Out of device memory, it tries smaller batches and then the CPU, for that volume alone."""

    gpu_batch_voxels: tuple[int, ...] = (0,)
    """The sizes to try. A network that takes a volume whole needs none."""
    cpu_batch_voxels = 0

    def __init__(
        self,
        build: Callable[[Any], Network],
        architecture: Callable[..., Any],
        model: Model,
        device: str,
    ) -> None:
        self.device = self._first_choice = str(choose_device(device))
        """Where it last ran."""
        self._network_on = cache(partial(load_for_inference, build, architecture, model))
        self._network_on("cpu")  # refuses unfit weights now
        # Once glibc has freed a block this large, it keeps the layers' memory between volumes.
        # Otherwise a quarter of the time goes on page faults.
        np.empty(32_000_000, np.uint8)

    def score(self, grid: Grid, progress: Progress = silent) -> ProbabilityMaps:
        """Run on the chosen device or, with a warning, on the CPU if that fails."""
        if self._first_choice != "cpu":
            for batch_voxels in self.gpu_batch_voxels:
                try:
                    return self._score_on(self._first_choice, batch_voxels, grid, progress)
                except RuntimeError as error:  # cuBLAS and cuDNN do not raise OutOfMemoryError
                    fault = str(error).partition("\n")[0]
            torch.cuda.empty_cache()
            logger.warning("Using the CPU, because '%s' failed: %s", self._first_choice, fault)
        return self._score_on("cpu", self.cpu_batch_voxels, grid, progress)

    def _score_on(
        self, device: str, batch_voxels: int, grid: Grid, progress: Progress
    ) -> ProbabilityMaps:
        self.device, network = device, self._network_on(device)
        with torch.inference_mode(), mixed_precision(torch.device(device)):
            return self._predict_maps(network, grid, batch_voxels, progress)

    @abstractmethod
    def _predict_maps(
        self, network: Network, grid: Grid, batch_voxels: int, progress: Progress
    ) -> ProbabilityMaps:
        """The scores, worked out on `self.device`."""
