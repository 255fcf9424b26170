"""The examples that training draws from. New ones push out old ones, so that none is overused."""

from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from ...utils.progress import Progress
from ..common.examples import Example
from ..common.training_set import TrainingSet

# Training starts once it has this many examples, while the rest are still being made.
FIRST_COUNT = 100


class CachedExample(NamedTuple):
    """An example that is ready to have patches cut from it."""

    example: Example
    voxels: Tensor
    """Its image and its truth, on the training device."""


class ExampleCache:
    """Holds all the user's examples, and the newest `size` of the simulated ones."""

    def __init__(
        self, training_set: TrainingSet, numbers: Sequence[int], size: int, device: torch.device
    ) -> None:
        self.own: list[CachedExample] = []
        """The user's, which never leave."""
        self.simulated: deque[CachedExample] = deque(maxlen=size)
        self._own_numbers, self._numbers = training_set.own_and_simulated(numbers)
        self._training_set, self._size, self._device = training_set, size, device
        self._arrivals: Iterator[Example] | None = None
        self._count = 0

    def advance(self, fraction: float, progress: Progress) -> None:
        """Take in this fraction of the examples. What is held then depends on nothing else."""
        first = min(FIRST_COUNT, len(self._numbers))
        wanted = first + int(fraction * (len(self._numbers) - first))
        is_starting = self._arrivals is None
        if self._arrivals is None:
            own = self._training_set.examples_with_progress(
                self._own_numbers, "Making examples", progress
            )
            self.own = list(map(self._on_device, own))
            self._count = max(0, wanted - self._size)
            self._arrivals = self._training_set.examples(self._numbers[self._count :])
        while self._count < wanted:
            if is_starting:
                progress(self._count / wanted, "Making examples")
            self.simulated.append(self._on_device(next(self._arrivals)))
            self._count += 1
        if wanted == len(self._numbers):
            next(self._arrivals, None)  # lets its workers go

    def _on_device(self, example: Example) -> CachedExample:
        voxels = torch.from_dlpack(np.stack([example.image, example.truth])).to(self._device)
        if voxels.is_cpu:  # one copy is enough
            example = replace(
                example, image=np.from_dlpack(voxels[0]), truth=np.from_dlpack(voxels[1])
            )
        return CachedExample(example, voxels)
