"""How Scout learns."""

from collections.abc import Sequence
from dataclasses import asdict

import numpy as np
import torch
from scipy.spatial import KDTree
from torch import Tensor
from torch.nn import functional

from ...core.volume import nonzero_kji
from ...io.models import Model
from ...methods.nn.weights import to_arrays
from ...methods.scout.inference import ScoutPredictor
from ...methods.scout.network import CELL_VOXELS, ScoutNet, Survey, beam_directions, pixel_unshuffle
from ...utils.progress import Progress
from ...utils.tensors import mixed_precision, to_tensor
from ..common.calibration import calibrate_confidence
from ..common.examples import Example, pick
from .padding import pad_as_if_inside
from .recipes import Recipe, Stage
from .sampling import PatchLocation, PatchSampler
from .scout_targets import Windows, heatmaps
from .training_module import TrainingModule
from .verifier import MIN_EXAMPLES, train_verifier

AXIS_SIGMA_MM = 0.9
TIP_SIGMA_MM = 1.2
# The side of the cube in which the tracer trains, as a fraction of the sample's.
TRACED_FRACTION = 0.6
# Nearer to an instrument, a score may be on a faint stretch of it.
_CLEARLY_WRONG_MM = 10.0


class ScoutTrainingModule(TrainingModule):
    """The survey and the tracer, which learn together in one stage."""

    network: ScoutNet

    def __init__(self, recipe: Recipe) -> None:
        super().__init__(recipe)
        self.network = network = ScoutNet(recipe.architecture)
        pad_as_if_inside(network.downs[1:], network.levels[1:], network.merges[:-1])

    def muon_kernels(self) -> list[Tensor]:
        """All but those of the heads and of the beam, which span a single cell."""
        return [weight for weight in self.parameters() if weight.ndim == 5 and weight.shape[-1] > 1]

    def batch(self, stage: Stage, sampler: PatchSampler, rng: np.random.Generator) -> list[Tensor]:
        """Images; echo, axis and tip targets; apexes; whether tips are known; and uniforms."""
        locations = sampler.draw_locations(rng, stage.batch, stage.size)
        images, echo = sampler.extract_patches(rng, locations, (stage.size,) * 3)
        device, voxel_mm = images.device, self.recipe.voxel_mm
        axes = [location.to_patch(location.example.axes_kji) for location in locations]
        tips = [location.to_patch(location.example.tips_kji) for location in locations]
        axis = heatmaps(axes, AXIS_SIGMA_MM / voxel_mm, stage.size, device)
        tip = heatmaps(tips, TIP_SIGMA_MM / voxel_mm, stage.size, device)
        notes = (
            [location.apex for location in locations],
            list(map(_knows_tips, locations)),
            rng.random((len(locations), 4)),
        )
        return [images, echo, axis, tip, *(to_tensor(np.array(note), device) for note in notes)]

    def loss(self, stage: Stage, batch: Sequence[Tensor]) -> Tensor:
        """Of the survey on the whole patch, and of the tracer on one window of it."""
        images, echo, axis, tip, apexes, knows_tips, uniforms = batch
        knows_tips = knows_tips.view(-1, 1, 1, 1, 1) > 0
        beams = beam_directions(apexes, images.shape[2:])
        with mixed_precision(self.device):
            survey, logits = self.network.survey(pixel_unshuffle(images), beams)
        interest, tip_interest = logits.float().split(1, dim=1)
        occupied, tipped = (
            (functional.max_pool3d(truth, CELL_VOXELS) > 0.4).float()
            for truth in (torch.maximum(echo, axis), tip)
        )
        # As in use, the tracer sees only instruments and what the survey takes for one.
        weights = occupied + 2 * tipped + interest.detach().sigmoid().square() + 1e-5
        windows = Windows(weights, round(TRACED_FRACTION * stage.size / CELL_VOXELS), uniforms)
        with mixed_precision(self.device):
            logits = self.network.trace(Survey(*map(windows.of, survey)))
        echo_logits, axis_logits, tip_logits = logits.float().split(1, dim=1)
        tip_interest = tip_interest.masked_fill(~knows_tips, -20)
        tip_logits = tip_logits.masked_fill(~knows_tips, -20)
        return (
            _loss(interest, occupied, entropy_weight=40)
            + 0.3 * _loss(tip_interest, tipped, entropy_weight=200)
            + _loss(echo_logits, windows.of(echo), entropy_weight=30)
            + _loss(axis_logits, windows.of(axis), entropy_weight=60)
            + 0.4 * _loss(tip_logits, windows.of(tip), entropy_weight=300)
        )

    def mine(self, sampler: PatchSampler, count: int, seed: int) -> None:
        """In some of the user's cases, and in the newest examples, which it knows least."""
        predictor = ScoutPredictor(self._uncalibrated(), str(self.device))
        examples, own, rng = sampler.examples, sampler.own_count, np.random.default_rng(0)
        drawn = np.random.default_rng(seed).permutation(own)[: count // 2].tolist()
        indices, found_kji = (
            [*drawn, *range(max(own, len(examples) - count + len(drawn)), len(examples))],
            [],
        )
        for example in (examples[index] for index in indices):
            scored_kji = nonzero_kji(predictor.score(example.grid(self.recipe.voxel_mm)).echo > 0.3)
            away_mm = self.recipe.voxel_mm * KDTree(example.axes_kji).query(scored_kji)[0]
            wrong_kji = scored_kji[away_mm > _CLEARLY_WRONG_MM]
            found_kji.append(pick(rng, wrong_kji, round(np.cbrt(len(wrong_kji)))))
        sampler.set_false_alarms(found_kji, indices)

    def model(self, held_out: Sequence[Example], progress: Progress) -> Model:
        """The weights as float16, with the confidence calibrated on `held_out`."""
        progress(0.0, "Calibrating")
        model = self._uncalibrated()
        predictor = ScoutPredictor(model, str(self.device))
        return calibrate_confidence(model, predictor.score, held_out)

    def add_verifier(self, model: Model, examples: Sequence[Example], progress: Progress) -> Model:
        """With too few candidates to learn from, it keeps the verifier that it has."""
        if len(examples) < MIN_EXAMPLES:
            return model
        predictor = ScoutPredictor(model, str(self.device))
        return train_verifier(model, predictor.score, examples, progress)

    def _uncalibrated(self) -> Model:
        arrays = {name: a.astype(np.float16) for name, a in to_arrays(self.network).items()}
        architecture, recipe = asdict(self.recipe.architecture), self.recipe
        return Model("scout", recipe.voxel_mm, 0.5, 1.0, architecture, recipe.record(), arrays)


def _knows_tips(location: PatchLocation) -> bool:
    """A mask alone does not say which end is the tip."""
    return len(location.example.tips_kji) > 0 or len(location.example.axes_kji) == 0


def _loss(logits: Tensor, truth: Tensor, entropy_weight: float) -> Tensor:
    """Dice in its squared form, which is least at the truth even where that is between 0 and 1."""
    scores = logits.sigmoid()
    overlap = (2 * (scores * truth).sum() + 1) / (scores.square().sum() + truth.square().sum() + 1)
    return 1 - overlap + entropy_weight * functional.binary_cross_entropy_with_logits(logits, truth)
