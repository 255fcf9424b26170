"""The examples that training draws from. New ones push out old ones, so that none is overused."""

from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from ...utils.progress import Progress
from ..common.corpus import Corpus
from ..common.examples import Example

# Training starts once it has this many examples, while the rest are still being made.
FIRST_COUNT = 100


class Held(NamedTuple):
    example: Example
    voxels: Tensor
    """Its image and its truth, on the training device."""


class Pool:
    def __init__(
        self, corpus: Corpus, numbers: Sequence[int], size: int, device: torch.device
    ) -> None:
        self.own: list[Held] = []
        """The user's, which never leave."""
        self.held: deque[Held] = deque(maxlen=size)
        self._own_numbers, self._numbers = corpus.own_and_simulated(numbers)
        self._corpus, self._size, self._device = corpus, size, device
        self._arrivals: Iterator[Example] | None = None
        self._count = 0

    def advance(self, share: float, progress: Progress) -> None:
        """Take in this share of the examples. What is held then depends on nothing else."""
        first = min(FIRST_COUNT, len(self._numbers))
        wanted = first + int(share * (len(self._numbers) - first))
        is_starting = self._arrivals is None
        if self._arrivals is None:
            own = self._corpus.reported(self._own_numbers, "Making examples", progress)
            self.own = list(map(self._on_device, own))
            self._count = max(0, wanted - self._size)
            self._arrivals = self._corpus.examples(self._numbers[self._count :])
        while self._count < wanted:
            if is_starting:
                progress(self._count / wanted, "Making examples")
            self.held.append(self._on_device(next(self._arrivals)))
            self._count += 1
        if wanted == len(self._numbers):
            next(self._arrivals, None)  # lets its workers go

    def _on_device(self, example: Example) -> Held:
        voxels = torch.from_dlpack(np.stack([example.image, example.truth])).to(self._device)
        if voxels.is_cpu:  # one copy is enough
            example = replace(
                example, image=np.from_dlpack(voxels[0]), truth=np.from_dlpack(voxels[1])
            )
        return Held(example, voxels)
