"""The loss on held-out examples. Measuring it changes nothing that training depends on."""

import numpy as np
import torch

from ...methods.nn.layers import norms_of
from ...utils.progress import Progress
from .recipes import Stage
from .sampling import PatchSampler
from .training_module import TrainingModule

MAX_BATCHES = 8
_STEPS_FOR_EACH_BATCH = 30


@torch.no_grad()
def validation_loss(
    module: TrainingModule, stage: Stage, held_out: PatchSampler, progress: Progress
) -> float:
    """On the same batches every time, with the batch norms as they will be in use."""
    held_out.advance(1.0, progress)
    learning = [norm for norm in norms_of(module) if norm.training]
    for norm in learning:
        norm.eval()
    rng = np.random.default_rng(0)
    losses = [
        module.loss(stage, module.batch(stage, held_out, rng))
        for _ in range(min(MAX_BATCHES, 1 + stage.steps // _STEPS_FOR_EACH_BATCH))
    ]
    for norm in learning:
        norm.train()
    return torch.stack(losses).mean().item()
