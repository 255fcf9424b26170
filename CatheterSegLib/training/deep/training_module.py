"""What the trainer needs to know about a deep method."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from ...io.models import Model
from ...methods.nn.layers import norms_of
from ...methods.nn.weights import load_arrays
from ...methods.registry import Predictor
from ...utils.progress import Progress, silent
from ..common.examples import Example
from .recipes import Recipe, Stage
from .sampling import PatchSampler
from .verifier import MIN_EXAMPLES, train_verifier

MAX_VERIFIED_EXAMPLES = 600


def verify_with(
    predictor: Predictor, model: Model, examples: Sequence[Example], progress: Progress
) -> Model:
    """The model with a verifier of its predictor's curves, or as it is if examples are too few."""
    if len(examples) < MIN_EXAMPLES:
        return model
    order = np.random.default_rng(0).permutation(len(examples)).tolist()
    chosen = [examples[index] for index in order[:MAX_VERIFIED_EXAMPLES]]
    return train_verifier(model, lambda grid: predictor.score(grid, silent), chosen, progress)


class TrainingModule(nn.Module, ABC):
    """Holds all the weights that learn, and so all that a checkpoint must keep."""

    network: nn.Module
    """The part that goes into a model file."""

    def __init__(self, recipe: Recipe) -> None:
        super().__init__()
        self.recipe = recipe

    @property
    def device(self) -> torch.device:
        """Where the weights are, and so where a batch must be."""
        return next(self.parameters()).device

    def start_from(self, model: Model) -> None:
        """Take the model's weights. Raises `ModelError` if they do not fit."""
        load_arrays(self.network, model)

    def begin(self, stage: Stage) -> None:
        """Get ready for a stage. A checkpoint of it, if there is one, is loaded afterwards."""
        self.train()
        if self.recipe.is_tuning:
            for norm in norms_of(self):
                norm.eval()

    def forward(self, stage: Stage, batch: Sequence[Tensor]) -> Tensor:
        """DistributedDataParallel shares only the gradients of what is worked out in here."""
        return self.loss(stage, batch)

    def mine(self, sampler: PatchSampler, count: int, seed: int) -> None:
        """At each checkpoint: tell the sampler where, in `count` examples, it is now fooled."""

    def finish(self, stage: Stage, sampler: PatchSampler, folder: Path, progress: Progress) -> None:
        """Do what the next stage needs."""

    def add_verifier(self, model: Model, examples: Sequence[Example], progress: Progress) -> Model:
        """The model with a verifier that has learnt from these examples, if it is to have one."""
        return model

    def muon_kernels(self) -> list[Tensor]:
        """The weights that learn by Muon. All others learn by Adam."""
        return []

    @abstractmethod
    def batch(self, stage: Stage, sampler: PatchSampler, rng: np.random.Generator) -> list[Tensor]:
        """Tensors whose shapes stay the same throughout a stage."""

    @abstractmethod
    def loss(self, stage: Stage, batch: Sequence[Tensor]) -> Tensor:
        """On a GPU this is recorded once and replayed, so it must not branch on any value."""

    @abstractmethod
    def model(self, held_out: Sequence[Example], progress: Progress) -> Model:
        """The trained weights, calibrated."""
