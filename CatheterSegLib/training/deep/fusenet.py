"""How POI-FuseNet learns: one part in each stage (section 3.2)."""

from collections.abc import Sequence
from dataclasses import asdict
from functools import partial
from pathlib import Path

import numpy as np
import torch
from scipy import ndimage
from torch import Tensor

from ...io.atomic import atomically
from ...io.models import Model
from ...methods.fusenet.inference import (
    CPU_BATCH_VOXELS,
    GPU_BATCH_VOXELS,
    PoiFuseNetPredictor,
    coarse_scores,
)
from ...methods.fusenet.networks import PoiFuseNet
from ...methods.fusenet.vgg import download_vgg16
from ...methods.nn.layers import norms_of, pad_to_multiple
from ...methods.nn.weights import to_arrays
from ...utils.progress import Progress
from ...utils.tensors import mixed_precision, to_tensor
from ..common.examples import WHITE, Example, pick
from .losses import (
    ContextEncoder,
    Loss,
    deep_supervision_loss,
    dice_and_entropy_loss,
    dice_loss,
    focal_loss,
)
from .recipes import Recipe, Stage
from .sampling import PatchSampler
from .threshold import calibrate_scores
from .training_module import TrainingModule, verify_with

MINED_CASES = 600
# With fewer, a fifth of all slices would come from a handful of examples.
MIN_MINED_WHILE_TUNING = 40
# A step on slices is so much quicker than the steps that the trainer reckons with.
_SLICE_STEPS_FOR_A_STEP = 2
_SLICE_WEIGHTS = (1.0, 0.4, 0.2, 0.1)
_PYRAMID_WEIGHTS = (1.0, 0.6, 0.4)


class FuseNetTrainingModule(TrainingModule):
    """The three UNets, the fusion, and the context encoder, which no model file keeps."""

    network: PoiFuseNet

    def __init__(self, recipe: Recipe) -> None:
        super().__init__(recipe)
        self.network = PoiFuseNet(recipe.architecture)
        self.context = ContextEncoder()
        self._is_mined = False
        if recipe.imagenet:
            vgg16 = download_vgg16()
            self.network.coarse.encoder.load_vgg16(vgg16)
            self.network.fine.direction.encoder.load_vgg16(vgg16)

    def begin(self, stage: Stage) -> None:
        """Start the DF-UNet from the Slice UNet, or freeze the branches' norms for the fusion."""
        super().begin(stage)
        self._is_mined = stage.part == "slices" and not self.recipe.architecture.is_as_published
        coarse, fine = self.network.coarse, self.network.fine
        if stage.part == "direction" and not self.recipe.imagenet:
            fine.direction.encoder.load_state_dict(coarse.encoder.state_dict())
        if stage.part == "fusion":
            # These batches are too small for steady statistics; the branches keep their own.
            for norm in norms_of(fine.direction) + norms_of(fine.pyramid):
                norm.eval()

    def batch(self, stage: Stage, sampler: PatchSampler, rng: np.random.Generator) -> list[Tensor]:
        """Images and their truth: triplets of planes for the Slice UNet, and else cubes."""
        if stage.part == "slices":
            gap = self.recipe.architecture.slice_gap
            images, truth = sampler.slices(rng, stage.batch, stage.size, gap)
        else:
            locations = sampler.draw_locations(rng, stage.batch, stage.size)
            images, truth = sampler.extract_patches(rng, locations, (stage.size,) * 3)
        # A copy, so that even one channel has the strides of the channels-last layout.
        return [
            images.movedim(1, -1).clone(memory_format=torch.contiguous_format).movedim(-1, 1),
            truth,
        ]

    def loss(self, stage: Stage, batch: Sequence[Tensor]) -> Tensor:
        """The stage's loss, summed over the outputs of the part that learns."""
        images, truth = batch
        if stage.part == "context":
            return self.context.restoration_loss(truth)
        with mixed_precision(self.device):
            outputs, weights = self._outputs(stage, images)
        losses: dict[str, Loss] = {
            "dice": dice_loss,
            "dice+entropy": dice_and_entropy_loss,
            "dice+context": lambda *pair: dice_loss(*pair) + self.context.contextual_loss(*pair),
            "focal": partial(focal_loss, rarest_share=self.recipe.rarest_share),
            "hybrid": partial(self.context.hybrid_loss, rarest_share=self.recipe.rarest_share),
        }
        loss = deep_supervision_loss(
            losses[stage.loss], [o.float() for o in outputs], weights, truth
        )
        uses_context = stage.loss in ("dice+context", "hybrid")
        return loss + self.context.restoration_loss(truth) if uses_context else loss

    def mine(self, sampler: PatchSampler, count: int, seed: int) -> None:
        """In a long fine-tuning, the Slice UNet is shown its own false alarms."""
        if self._is_mined and self.recipe.is_tuning and count >= MIN_MINED_WHILE_TUNING:
            examples, rng = sampler.examples, np.random.default_rng(0)
            indices = sampler.choose_to_mine(1 + count // _SLICE_STEPS_FOR_A_STEP, seed)
            found_kji = [self._false_alarms_kji(examples[index], rng) for index in indices]
            sampler.set_false_alarms(found_kji, indices)

    def finish(self, stage: Stage, sampler: PatchSampler, folder: Path, progress: Progress) -> None:
        """Note where the Slice UNet is fooled, which is where the FuseNet will have to say no."""
        if not self._is_mined or stage is self.recipe.stages[-1]:
            return
        sampler.advance(1.0, progress)
        path, examples = folder / "false-alarms.npz", sampler.examples[:MINED_CASES]
        if not path.exists():
            self.network.eval()
            rng, found_kji = np.random.default_rng(0), []
            for index, example in enumerate(examples):
                progress(index / len(examples), "Mining false alarms")
                found_kji.append(self._false_alarms_kji(example, rng))
            with atomically(path) as draft:
                np.savez(draft, *found_kji)
        with np.load(path) as file:
            sampler.set_false_alarms(list(file.values()), range(len(file)))

    def model(self, held_out: Sequence[Example], progress: Progress) -> Model:
        """The weights, with a threshold and a sharpness that are set on `held_out`."""
        recipe, device = self.recipe, str(self.device)
        architecture, arrays = asdict(recipe.architecture), to_arrays(self.network)
        raw = Model("poi-fusenet", recipe.voxel_mm, 0.5, 1.0, architecture, recipe.record(), arrays)
        # Without a verifier, the default confidence: one fitted on simulation rejects real ones.
        predictor = PoiFuseNetPredictor(raw, device, coarse_fraction=0)
        return calibrate_scores(raw, predictor, held_out, progress)

    def add_verifier(self, model: Model, examples: Sequence[Example], progress: Progress) -> Model:
        """Only the whole method gets one: not the paper's own form, nor a study's part of it."""
        design = self.recipe.architecture
        if design.is_as_published or design.is_exhaustive or design.answer != "fusion":
            return model
        return verify_with(PoiFuseNetPredictor(model, str(self.device)), model, examples, progress)

    def _outputs(self, stage: Stage, images: Tensor) -> tuple[list[Tensor], tuple[float, ...]]:
        """The logits of the part that learns, and the weight of each in the loss."""
        pyramid_weights = _PYRAMID_WEIGHTS if self.network.architecture.is_pyramid else (1.0,)
        match stage.part:
            case "slices":
                return self.network.coarse(images), _SLICE_WEIGHTS
            case "direction":
                return self.network.fine.direction(images)[1], (1.0,)
            case "pyramid":
                return self.network.fine.pyramid(images)[1], pyramid_weights
        return self.network.fine(images), (1.0, 1.0, *pyramid_weights)

    def _false_alarms_kji(self, example: Example, rng: np.random.Generator) -> np.ndarray:
        image = to_tensor(example.image, self.device) / WHITE
        padded = pad_to_multiple(image, 2, on_gpu=64)
        batch_voxels = GPU_BATCH_VOXELS if image.is_cuda else CPU_BATCH_VOXELS
        scores = coarse_scores(self.network, padded, batch_voxels)
        near_instrument = ndimage.maximum_filter(example.truth[::2, ::2, ::2], 5) > 0
        scores = scores[tuple(map(slice, near_instrument.shape))]
        wrong_kji = 2 * np.argwhere((scores > 0.2) & ~near_instrument)
        return pick(rng, wrong_kji, int(np.sqrt(len(wrong_kji))))
