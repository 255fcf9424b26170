"""Runs the stages of a recipe, with checkpoints from which it resumes exactly."""

import math
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ...io.atomic import atomically
from ...utils.errors import reporting_damage
from ...utils.progress import Progress
from ..common import ranks
from ..common.history import Point, mark_kept, write_history
from .distributed import distribute, run_on_rank_zero
from .recipes import Stage
from .sampling import PatchSampler
from .train_step import TrainStep
from .training_module import TrainingModule
from .validation import validation_loss

# A stage has about this many checkpoints, within these limits on the steps between two.
CHECKPOINTS = 12
MIN_CHECKPOINT_STEPS, CHECKPOINT_STEPS = 10, 500
# Mining takes about a tenth of the time.
_STEPS_FOR_EACH_MINED = 2


@dataclass
class Checkpoint:
    """What a stage needs in order to resume, and the weights that it would end on."""

    step: int = 0
    weights: dict[str, Tensor] = field(default_factory=dict)
    optimisers: list[dict[str, Any]] = field(default_factory=list)
    losses: list[tuple[int, float, float]] = field(default_factory=list)
    """The step, the training loss and the validation loss of each checkpoint so far."""
    kept_step: int = 0
    kept_weights: dict[str, Tensor] = field(default_factory=dict)

    @classmethod
    def read(cls, path: Path) -> "Checkpoint":
        """The saved one, on the CPU, or an empty one at step 0 if there is no file."""
        return cls(**torch.load(path, "cpu", weights_only=True)) if path.exists() else cls()


class Trainer:
    """With `keeps_best`, a stage ends on its checkpoint with the least validation loss."""

    def __init__(
        self,
        module: TrainingModule,
        samplers: tuple[PatchSampler, PatchSampler],
        folder: Path,
        progress: Progress,
        *,
        keeps_best: bool,
    ) -> None:
        """`samplers` are for training and for validation."""
        self._module, self._learner = module, distribute(module)
        self._sampler, self._held_out = samplers
        self._folder, self._progress, self._keeps_best = folder, progress, keeps_best
        self._history: dict[int, list[Point]] = {}

    def run_stage(self, index: int) -> None:
        """Train stage `index` to its end, from its checkpoint if it has one."""
        module, stage = self._module, self._module.recipe.stages[index]
        train_step = TrainStep(module, stage, self._learner)
        module.begin(stage)
        checkpoint = run_on_rank_zero(lambda: Checkpoint.read(self._path(index)))
        if checkpoint.weights:
            module.load_state_dict(checkpoint.weights)
            train_step.restore(checkpoint.optimisers)
            self._note(index, checkpoint)
        elif self._keeps_best:  # the weights that it starts from may stay the best
            self._save(index, checkpoint, train_step, math.nan)

        interval = min(CHECKPOINT_STEPS, max(MIN_CHECKPOINT_STEPS, stage.steps // CHECKPOINTS))
        nonzero_rank = [ranks.rank()] if ranks.rank() else []
        losses, report = [], f"Training {stage.part}"
        for step in range(checkpoint.step + 1, stage.steps + 1):
            self._sampler.advance(1.0 if index else step / stage.steps, self._progress)
            if step == checkpoint.step + 1:  # so a resumed run mines with the same weights
                module.mine(self._sampler, interval // _STEPS_FOR_EACH_MINED, step)
            rng = np.random.default_rng([module.recipe.seed, index, step, *nonzero_rank])
            batch = module.batch(stage, self._sampler, rng)
            losses.append(train_step.step(batch, _learning_rate(stage, step)))
            self._progress(step / stage.steps, report)
            if step % interval == 0 or step == stage.steps:
                # Only now, because reading a loss makes the host wait for a GPU.
                checkpoint.step, loss, losses = step, torch.stack(losses).mean().item(), []
                self._save(index, checkpoint, train_step, loss)
                # Each rank has its own batch norm statistics, and a resumed run has rank 0's.
                module.load_state_dict(run_on_rank_zero(lambda: checkpoint.weights))
                report = f"Training {stage.part}, {stage.loss} loss {loss:.3f}"
        module.load_state_dict(run_on_rank_zero(lambda: checkpoint.kept_weights))
        own_folder = self._folder.joinpath(*(f"process-{rank}" for rank in nonzero_rank))
        module.finish(stage, self._sampler, own_folder, self._progress)

    def _save(self, index: int, checkpoint: Checkpoint, train_step: TrainStep, loss: float) -> None:
        if ranks.rank():
            return
        module, stage = self._module, self._module.recipe.stages[index]
        validation = validation_loss(module, stage, self._held_out, self._progress)
        is_best = all(validation < earlier for *_, earlier in checkpoint.losses)
        checkpoint.losses.append((checkpoint.step, loss, validation))
        checkpoint.weights = {n: t.to("cpu", copy=True) for n, t in module.state_dict().items()}
        checkpoint.optimisers = train_step.state()
        if is_best or not self._keeps_best:
            checkpoint.kept_step, checkpoint.kept_weights = checkpoint.step, checkpoint.weights
        remedy = (
            f"Cannot write a checkpoint in {self._folder}. Make room, and run it again to resume."
        )
        with (
            reporting_damage((OSError, RuntimeError), remedy),
            atomically(self._path(index)) as draft,
        ):
            torch.save(vars(checkpoint), draft)
        self._note(index, checkpoint)

    def _note(self, index: int, checkpoint: Checkpoint) -> None:
        stage = self._module.recipe.stages[index]
        name = f"{index + 1}. {stage.part} ({stage.loss})"
        points = [Point(name, *losses) for losses in checkpoint.losses]
        self._history[index] = mark_kept(points, checkpoint.kept_step)
        if not ranks.rank():
            write_history([p for points in self._history.values() for p in points], self._folder)

    def _path(self, index: int) -> Path:
        return self._folder / f"stage-{index + 1}.pt"


def _learning_rate(stage: Stage, step: int) -> float:
    """A short warm-up, then half a cosine."""
    warm_up = min(1.0, step / (1 + 0.03 * stage.steps))
    return stage.learning_rate * warm_up * (1 + math.cos(math.pi * (step - 1) / stage.steps)) / 2
