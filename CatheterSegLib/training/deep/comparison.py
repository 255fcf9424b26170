"""How the comparison networks learn: from the same examples and patches as POI-FuseNet."""

from collections.abc import Sequence
from dataclasses import asdict

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from ...io.models import Model
from ...methods.comparison.inference import NETWORKS, ComparisonPredictor
from ...methods.comparison.voi_convnet import VoiConvNet, three_planes, voxels_of_interest
from ...methods.nn.layers import use_channels_last
from ...methods.nn.weights import to_arrays
from ...utils.progress import Progress
from ...utils.tensors import mixed_precision, to_array
from ..common.examples import Example, pick
from .losses import ContextEncoder, dice_and_entropy_loss
from .recipes import Recipe, Stage
from .sampling import PatchSampler
from .threshold import calibrate_scores
from .training_module import TrainingModule, verify_with

VOXELS_PER_PATCH = 32
"""That VOI-ConvNet learns from. Half are instrument, if the patch shows one."""


class ComparisonTrainingModule(TrainingModule):
    """One network, and for ACNN the shape encoder, which no model file keeps."""

    def __init__(self, recipe: Recipe) -> None:
        super().__init__(recipe)
        self.network = NETWORKS[recipe.method](recipe.architecture)
        use_channels_last(self.network)
        if recipe.method == "acnn":
            self.context = ContextEncoder()

    def batch(self, stage: Stage, sampler: PatchSampler, rng: np.random.Generator) -> list[Tensor]:
        """Cubes and their truth. VOI-ConvNet gets planes around some of their voxels instead."""
        locations = sampler.draw_locations(rng, stage.batch, stage.size)
        images, truth = sampler.extract_patches(rng, locations, (stage.size,) * 3)
        if not isinstance(self.network, VoiConvNet):
            return [images, truth]
        size, planes, labels = self.recipe.architecture.patch_size, [], []
        for image, fractions in zip(images[:, 0], truth[:, 0], strict=True):
            index_kji = _draw_voxels(rng, to_array(image), to_array(fractions) > 0.5, size // 2)
            planes.append(three_planes(image, index_kji, size))
            labels.append(three_planes(fractions, index_kji, 1)[:, :1, 0, 0])
        return [torch.cat(planes), torch.cat(labels)]

    def loss(self, stage: Stage, batch: Sequence[Tensor]) -> Tensor:
        """ACNN's encoder learns in a stage of its own, and is fixed from then on."""
        images, truth = batch
        if stage.part == "context":
            return self.context.restoration_loss(truth)
        with mixed_precision(self.device):
            logits = self.network(images).float()
        if stage.loss == "entropy":
            return functional.binary_cross_entropy_with_logits(logits, truth)
        loss = dice_and_entropy_loss(logits, truth.expand_as(logits))
        return loss + self.context.contextual_loss(logits, truth) if stage.loss == "shape" else loss

    def model(self, held_out: Sequence[Example], progress: Progress) -> Model:
        """The weights, with a threshold and a sharpness that are set on `held_out`."""
        recipe, arrays = self.recipe, to_arrays(self.network)
        architecture = asdict(recipe.architecture)
        raw = Model(recipe.method, recipe.voxel_mm, 0.5, 1.0, architecture, recipe.record(), arrays)
        return calibrate_scores(raw, ComparisonPredictor(raw, str(self.device)), held_out, progress)

    def add_verifier(self, model: Model, examples: Sequence[Example], progress: Progress) -> Model:
        """As POI-FuseNet gets one, so that the two differ in their networks alone."""
        return verify_with(ComparisonPredictor(model, str(self.device)), model, examples, progress)


def _draw_voxels(
    rng: np.random.Generator, image: np.ndarray, mask: np.ndarray, margin: int
) -> np.ndarray:
    """Instrument voxels, and other voxels of interest, so far inside that planes are whole."""

    def inner(index_kji: np.ndarray) -> np.ndarray:
        return index_kji[((index_kji >= margin) & (index_kji < len(image) - margin)).all(axis=1)]

    on_kji = pick(rng, inner(np.argwhere(mask)), VOXELS_PER_PATCH // 2)
    others_kji = inner(voxels_of_interest(image))
    others_kji = others_kji[~mask[tuple(others_kji.T)]]
    if not len(others_kji):
        others_kji = inner(np.argwhere(~mask))
    return np.concatenate([on_kji, pick(rng, others_kji, VOXELS_PER_PATCH - len(on_kji))])
