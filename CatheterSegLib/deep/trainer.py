"""Runs the stages of a recipe, with checkpoints from which it resumes exactly."""

import math
from pathlib import Path

import numpy as np
import torch

from ..io.atomic import atomically
from ..progress import Progress
from .recipes import Stage
from .sampling import Sampler
from .stepper import Stepper
from .student import Student

CHECKPOINT_STEPS = 500
# Reading the loss makes the host wait for a GPU, so it is read only this often.
REPORT_STEPS = 50


def run_stage(
    student: Student, index: int, sampler: Sampler, folder: Path, progress: Progress
) -> None:
    """Train stage `index` to its end, from its checkpoint if it has one."""
    recipe, checkpoint = student.recipe, folder / f"stage-{index + 1}.pt"
    stage, stepper = recipe.stages[index], Stepper(student, recipe.stages[index])
    student.begin(stage)
    state = {"step": 0}
    if checkpoint.exists():
        state = saved = torch.load(checkpoint, map_location="cpu", weights_only=True)
        student.load_state_dict(saved["weights"])
        stepper.restore(saved["optimisers"])

    losses, report = [], f"Training {stage.part}"
    for step in range(state["step"] + 1, stage.steps + 1):
        sampler.advance(1.0 if index else step / stage.steps, progress)
        batch = student.batch(stage, sampler, np.random.default_rng([recipe.seed, index, step]))
        losses.append(stepper.step(batch, _learning_rate(stage, step)))
        if step % REPORT_STEPS == 0:
            losses = losses[-100:]
            report = f"Training {stage.part}, {stage.loss} loss {torch.stack(losses).mean():.3f}"
        progress(step / stage.steps, report)
        if step % CHECKPOINT_STEPS == 0 or step == stage.steps:
            tensors = {"weights": student.state_dict(), "optimisers": stepper.state()}
            with atomically(checkpoint) as draft:
                torch.save({"step": step, **tensors}, draft)
    student.finish(stage, sampler, folder, progress)


def _learning_rate(stage: Stage, step: int) -> float:
    """A short warm-up, then half a cosine."""
    warm_up = min(1.0, step / (1 + 0.03 * stage.steps))
    return stage.learning_rate * warm_up * (1 + math.cos(math.pi * (step - 1) / stage.steps)) / 2
