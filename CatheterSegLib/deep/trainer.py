"""Runs the stages of a recipe, with checkpoints from which it resumes exactly."""

import math
from pathlib import Path
from typing import Any

import numpy as np
import torch

from ..io.atomic import atomically
from ..progress import Progress
from .recipes import Stage
from .sampling import Sampler
from .student import Student

CHECKPOINT_STEPS = 500
# Reading the loss makes the host wait for a GPU, so it is read only this often.
REPORT_STEPS = 20


def run_stage(
    student: Student, index: int, sampler: Sampler, folder: Path, progress: Progress
) -> None:
    """Train stage `index` to its end, from its checkpoint if it has one."""
    recipe, checkpoint = student.recipe, folder / f"stage-{index + 1}.pt"
    stage, optimiser = recipe.stages[index], _optimiser(student)
    student.begin(stage)
    state = {"step": 0}
    if checkpoint.exists():
        state = saved = torch.load(checkpoint, map_location="cpu", weights_only=True)
        student.load_state_dict(saved["weights"])
        optimiser.load_state_dict(saved["optimiser"])

    losses, report = [], f"Training {stage.part}"
    for step in range(state["step"] + 1, stage.steps + 1):
        sampler.advance(1.0 if index else step / stage.steps, progress)
        for group in optimiser.param_groups:
            group["lr"] = _learning_rate(stage, step)
        optimiser.zero_grad()
        loss = student.loss(stage, sampler, np.random.default_rng([recipe.seed, index, step]))
        loss.backward()
        torch.nn.utils.clip_grad_norm_(student.parameters(), 2.0)
        optimiser.step()

        losses.append(loss.detach())
        if step % REPORT_STEPS == 0:
            losses = losses[-100:]
            report = f"Training {stage.part}, {stage.loss} loss {torch.stack(losses).mean():.3f}"
        progress(step / stage.steps, report)
        if step % CHECKPOINT_STEPS == 0 or step == stage.steps:
            tensors = {"weights": student.state_dict(), "optimiser": optimiser.state_dict()}
            with atomically(checkpoint) as draft:
                torch.save({"step": step, **tensors}, draft)
    sampler.advance(1.0, progress)
    student.finish(stage, sampler, folder, progress)


def _optimiser(student: Student) -> torch.optim.Optimizer:
    """Weights outside a stage get no gradient, so it passes over them."""
    kernels, rest = ([w for w in student.parameters() if (w.ndim > 1) == k] for k in (True, False))
    groups: list[dict[str, Any]] = [
        {"params": kernels, "weight_decay": student.recipe.weight_decay},
        {"params": rest},
    ]
    return torch.optim.AdamW(groups, betas=(0.9, 0.99), weight_decay=0)


def _learning_rate(stage: Stage, step: int) -> float:
    """A short warm-up, then half a cosine."""
    warm_up = min(1.0, step / (1 + 0.03 * stage.steps))
    return stage.learning_rate * warm_up * (1 + math.cos(math.pi * (step - 1) / stage.steps)) / 2
