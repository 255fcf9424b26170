"""Runs the stages of a recipe, with checkpoints from which it resumes exactly."""

import math
from functools import partial
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from ..io.atomic import atomically
from ..progress import Progress
from ..tensors import to_tensor
from .losses import ContextEncoder, Loss, deeply_supervised, dice_and_entropy_loss, dice_loss
from .networks import PoiFuseNet
from .recipes import Recipe, Stage
from .sampling import Sampler
from .vgg import download_vgg16

CHECKPOINT_STEPS = 200
_SLICE_WEIGHTS = (1.0, 0.4, 0.2, 0.1)
_PYRAMID_WEIGHTS = (1.0, 0.6, 0.4)


class Trainer:
    def __init__(self, recipe: Recipe, folder: Path, device: torch.device) -> None:
        self._recipe, self._folder, self._device = recipe, folder, device
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(recipe.seed)
            self.network = PoiFuseNet(recipe.architecture)
            self._context = ContextEncoder()
        if recipe.imagenet:
            vgg16 = download_vgg16()
            self.network.coarse.encoder.load_vgg16(vgg16)
            self.network.fine.direction.encoder.load_vgg16(vgg16)
        self._everything = nn.ModuleList([self.network, self._context]).to(device)

    def run(self, index: int, sampler: Sampler, progress: Progress) -> None:
        """Train stage `index` to its end, from its checkpoint if it has one."""
        stage, checkpoint = self._recipe.stages[index], self._folder / f"stage-{index + 1}.pt"
        # Weights outside the stage get no gradient, so the optimiser passes over them.
        optimiser = torch.optim.Adam(self._everything.parameters(), betas=(0.9, 0.99))
        if checkpoint.exists():
            state = torch.load(checkpoint, map_location="cpu", weights_only=True)
            self._everything.load_state_dict(state["weights"])
            optimiser.load_state_dict(state["optimiser"])
        else:
            state = {"step": 0, "loss": 0.0}
            if stage.part == "direction" and not self._recipe.imagenet:
                trained = self.network.coarse.encoder.state_dict()
                self.network.fine.direction.encoder.load_state_dict(trained)
        self._set_training_mode(stage)

        mean_loss = state["loss"]
        for step in range(state["step"] + 1, stage.steps + 1):
            optimiser.param_groups[0]["lr"] = _learning_rate(stage, step)
            optimiser.zero_grad()
            rng = np.random.default_rng([self._recipe.seed, index, step])
            loss = self._loss(stage, *self._batch(stage, sampler, rng))
            loss.backward()
            nn.utils.clip_grad_norm_(self._everything.parameters(), 2.0)
            optimiser.step()

            mean_loss += (loss.item() - mean_loss) / min(step, 100)
            progress(
                step / stage.steps, f"Training {stage.part}, {stage.loss} loss {mean_loss:.3f}"
            )
            if step % CHECKPOINT_STEPS == 0 or step == stage.steps:
                tensors = {
                    "weights": self._everything.state_dict(),
                    "optimiser": optimiser.state_dict(),
                }
                with atomically(checkpoint) as draft:
                    torch.save({"step": step, "loss": mean_loss, **tensors}, draft)

    def _set_training_mode(self, stage: Stage) -> None:
        self._everything.train()
        if stage.part == "fusion":
            # These batches are too small for steady statistics; the branches keep their own.
            for branch in (self.network.fine.direction, self.network.fine.pyramid):
                for module in branch.modules():
                    if isinstance(module, nn.BatchNorm2d | nn.BatchNorm3d):
                        module.eval()

    def _batch(
        self, stage: Stage, sampler: Sampler, rng: np.random.Generator
    ) -> tuple[Tensor, Tensor]:
        if stage.part == "slices":
            gap = self._recipe.architecture.slice_gap
            images, truth = sampler.slices(rng, stage.batch, stage.size, gap)
        else:
            images, truth = sampler.patches(rng, stage.batch, stage.size)
        channels_last = to_tensor(np.moveaxis(images, 1, -1), self._device).movedim(-1, 1)
        return channels_last, to_tensor(truth, self._device)

    def _loss(self, stage: Stage, images: Tensor, truth: Tensor) -> Tensor:
        fine = self.network.fine
        weights: tuple[float, ...]
        match stage.part:
            case "context":
                return self._context.restoration_loss(truth)
            case "slices":
                outputs, weights = self.network.coarse(images), _SLICE_WEIGHTS
            case "direction":
                outputs, weights = fine.direction(images)[1], (1.0,)
            case "pyramid":
                outputs, weights = fine.pyramid(images)[1], _PYRAMID_WEIGHTS
            case "fusion":
                outputs, weights = fine(images), (1.0, 1.0, *_PYRAMID_WEIGHTS)
        losses: dict[str, Loss] = {
            "dice": dice_loss,
            "dice+entropy": dice_and_entropy_loss,
            "hybrid": partial(self._context.hybrid_loss, rarest_share=self._recipe.rarest_share),
        }
        loss = deeply_supervised(losses[stage.loss], outputs, weights, truth)
        return loss + self._context.restoration_loss(truth) if stage.loss == "hybrid" else loss


def _learning_rate(stage: Stage, step: int) -> float:
    """A short warm-up, then half a cosine."""
    warm_up = min(1.0, step / (1 + 0.03 * stage.steps))
    return stage.learning_rate * warm_up * (1 + math.cos(math.pi * (step - 1) / stage.steps)) / 2
