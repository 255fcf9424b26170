"""What the methods that are torch modules share when they score."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import Any

import torch

from ...core.probability_maps import ProbabilityMaps
from ...io.models import Model
from ...preprocessing.grid import Grid, LazyGrid, Steer
from ...utils.progress import Progress, silent
from ...utils.tensors import choose_device, mixed_precision
from ..devices import DeviceUser
from .weights import load_for_inference


class NetworkPredictor[Network: torch.nn.Module](DeviceUser, ABC):
    """Scores with a torch module."""

    def __init__(
        self,
        build: Callable[[Any], Network],
        architecture: Callable[..., Any],
        model: Model,
        device: str,
    ) -> None:
        super().__init__(str(choose_device(device)))
        self._network_on = cache(partial(load_for_inference, build, architecture, model))
        self._network_on("cpu")  # refuses unfit weights now

    def score(self, grid: Grid, progress: Progress = silent) -> ProbabilityMaps:
        """Run on the chosen device or, with a warning, on the CPU if that fails."""
        self._try_first_choice()
        return self._score(grid, progress)

    def focus(
        self, grid: LazyGrid, progress: Progress, steer: Steer
    ) -> Iterator[tuple[Grid, ProbabilityMaps]]:
        """One look at all of the grid, which is interpolated on the device."""
        self._try_first_choice()
        whole = self._fill(grid)
        yield whole, self._score(whole, progress)

    def _score(self, grid: Grid, progress: Progress) -> ProbabilityMaps:
        def predict(batch_voxels: int) -> ProbabilityMaps:
            network = self._network_on(self.device)
            with torch.inference_mode(), mixed_precision(torch.device(self.device)):
                return self._predict_maps(network, grid, batch_voxels, progress)

        return self._run(predict)

    @abstractmethod
    def _predict_maps(
        self, network: Network, grid: Grid, batch_voxels: int, progress: Progress
    ) -> ProbabilityMaps:
        """The scores, worked out on `self.device`."""
