"""How Scout learns."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from itertools import cycle

import numpy as np
import torch
from scipy.spatial import KDTree
from torch import Tensor
from torch.nn import functional

from ...core.volume import nonzero_kji
from ...io.models import Model
from ...methods.nn.weights import to_arrays
from ...methods.scout import network
from ...methods.scout.inference import ScoutPredictor
from ...methods.scout.network import BLOCK_VOXELS, CELL_VOXELS, OVERVIEW, OVERVIEW_LEVELS, Survey
from ...preprocessing.grid import Grid, LazyGrid
from ...utils.progress import Progress
from ...utils.tensors import mixed_precision, to_tensor
from ..common.calibration import calibrate_confidence
from ..common.examples import Example, pick
from .recipes import Recipe, Stage
from .sampling import Mix, PatchSampler
from .scout_layers import DenseLayers, ScoutNet, pixel_shuffle, pixel_unshuffle
from .scout_regions import Windows, draw_views
from .scout_targets import Patches, cut_patches
from .training_module import TrainingModule
from .verifier import MIN_EXAMPLES, train_verifier

# How much more than the survey the overview sees, at each face of a patch.
_MARGIN_VOXELS = 24
# The side of the cube in which the tracer trains, as a fraction of the sample's.
TRACED_FRACTION = 0.6
# Nearer to an instrument, a score may be on a faint stretch of it.
_CLEARLY_WRONG_MM = 10.0
# An example is mined by this power of its wrong voxels, so whole backgrounds lead but do not rule.
_MINED_POWER = 0.7
_MINED_SCORE = 0.3


class ScoutTrainingModule(TrainingModule):
    """The overview, the survey and the tracer, which learn together unless a stage says not."""

    network: ScoutNet

    def __init__(self, recipe: Recipe) -> None:
        super().__init__(recipe)
        self.network, self._is_overview_alone = ScoutNet(recipe.architecture), False

    def start_from(self, model: Model) -> None:
        """If the model has no overview and is to get one, that begins as a copy of its survey."""
        arrays = dict(model.arrays)
        if self.recipe.architecture.has_overview and not model.architecture.get("has_overview"):
            # The overview lacks the coarsest levels, so its way up is the end of the survey's.
            lacking = len(self.recipe.architecture.widths) - OVERVIEW_LEVELS
            fresh = to_arrays(self.network)
            for name in (name for name in fresh if name.startswith(OVERVIEW)):
                part, *rest = name.removeprefix(OVERVIEW).split(".")
                if part in ("ups", "merges"):
                    rest[0] = str(int(rest[0]) + lacking)
                arrays[name] = model.arrays.get(".".join([part, *rest]), fresh[name])
        super().start_from(replace(model, arrays=arrays))

    def muon_kernels(self) -> list[Tensor]:
        """All but those that span a single cell."""
        return [weight for weight in self.parameters() if weight.ndim == 5 and weight.shape[-1] > 1]

    def begin(self, stage: Stage) -> None:
        """Note which part is to be mined for."""
        super().begin(stage)
        self._is_overview_alone = stage.part == "overview"

    def batch(self, stage: Stage, sampler: PatchSampler, rng: np.random.Generator) -> list[Tensor]:
        """For each part that learns, its `Patches` and where in them it looks."""
        locations, voxel_mm = (
            sampler.draw_locations(rng, stage.batch, stage.size),
            self.recipe.voxel_mm,
        )
        batch: list[Tensor] = []
        if stage.part != "overview":
            batch += cut_patches(sampler, rng, locations, stage.size, voxel_mm)
            batch.append(to_tensor(rng.random((stage.batch, 4)), self.device))
        if self.recipe.architecture.has_overview:
            wider = [each.halve(_MARGIN_VOXELS) for each in locations]
            size = stage.size // 2 + _MARGIN_VOXELS
            batch += cut_patches(sampler, rng, wider, size, voxel_mm, coarseness=2)
            batch.append(to_tensor(draw_views(rng, stage.batch, size // CELL_VOXELS), self.device))
        return batch

    def loss(self, stage: Stage, batch: Sequence[Tensor]) -> Tensor:
        """The overview shares no weight with the rest, so its loss stands apart."""
        count, losses = len(Patches._fields), []
        if stage.part != "overview":
            losses.append(self._survey_loss(Patches(*batch[:count]), batch[count]))
        if self.recipe.architecture.has_overview:
            losses.append(self._overview_loss(Patches(*batch[-1 - count : -1]), batch[-1]))
        return torch.stack(losses).sum()

    def _overview_loss(self, patches: Patches, in_view: Tensor) -> Tensor:
        cells = (functional.max_pool3d(patches.images, CELL_VOXELS) > 0) * in_view
        layers = DenseLayers(self.network, cells)
        voxels = pixel_unshuffle(patches.images) * layers.cells(0)
        with mixed_precision(self.device):
            seen = network.overview(layers, self.recipe.architecture, voxels, patches.beams)
        # Instruments fill more of its cells than of the survey's.
        return _interest_loss(seen.logits, patches, cells, entropy_weight=16)

    def _survey_loss(self, patches: Patches, uniforms: Tensor) -> Tensor:
        """Of the survey on the whole patch, and of the tracer on one window of it."""
        architecture, cells = self.recipe.architecture, torch.ones_like(patches.beams[:, :1])
        layers, voxels = DenseLayers(self.network, cells), pixel_unshuffle(patches.images)
        with mixed_precision(self.device):
            surveyed = network.survey(layers, architecture, voxels, patches.beams)
        # As in use, the tracer sees only instruments and what the survey takes for one.
        occupied, tipped = patches.cell_truth()
        weights = occupied + 2 * tipped + surveyed.logits[:, :1].detach().sigmoid().square() + 1e-5
        windows = Windows(weights, round(TRACED_FRACTION * cells.shape[-1]), uniforms)
        layers = DenseLayers(self.network, windows.of(cells))
        with mixed_precision(self.device):
            logits = network.trace(layers, architecture, Survey(*map(windows.of, surveyed)))
        echo, axis, tip = pixel_shuffle(logits).float().split(1, dim=1)
        return (
            _interest_loss(surveyed.logits, patches, cells, entropy_weight=40)
            + _loss(echo, windows.of(patches.echo), entropy_weight=30)
            + _loss(axis, windows.of(patches.axis), entropy_weight=60)
            + 0.4 * _loss(tip, windows.of(patches.tip), 300, patches.knows_tips)
        )

    def mine(self, sampler: PatchSampler, count: int, seed: int) -> None:
        """Note where it scores far from any instrument."""
        predictor = ScoutPredictor(self._uncalibrated(), str(self.device))
        examples, rng = sampler.examples, np.random.default_rng(0)
        indices = sampler.choose_to_mine(count, seed)
        found_kji = []
        for example in (examples[index] for index in indices):
            scored_kji = self._scored_kji(predictor, example.grid(self.recipe.voxel_mm))
            away_mm = self.recipe.voxel_mm * KDTree(example.axes_kji).query(scored_kji)[0]
            wrong_kji = scored_kji[away_mm > _CLEARLY_WRONG_MM]
            found_kji.append(pick(rng, wrong_kji, round(len(wrong_kji) ** _MINED_POWER)))
        sampler.set_false_alarms(found_kji, indices, Mix(on_instruments=0.5, mined=0.75))

    def _scored_kji(self, predictor: ScoutPredictor, grid: Grid) -> np.ndarray:
        if not self._is_overview_alone:
            return nonzero_kji(predictor.score(grid, quickly=True).echo > _MINED_SCORE)
        blocks_kji = nonzero_kji(predictor.overview(LazyGrid.of(grid)).interest > _MINED_SCORE)
        return (blocks_kji + 0.5) * BLOCK_VOXELS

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
        turns = cycle([True, False])  # it will judge the curves of both kinds of look
        return train_verifier(
            model, lambda grid: predictor.score(grid, quickly=next(turns)), examples, progress
        )

    def _uncalibrated(self) -> Model:
        arrays = {name: a.astype(np.float16) for name, a in to_arrays(self.network).items()}
        architecture, recipe = asdict(self.recipe.architecture), self.recipe
        return Model("scout", recipe.voxel_mm, 0.5, 1.0, architecture, recipe.record(), arrays)


def _interest_loss(
    logits: Tensor, patches: Patches, cells: Tensor, entropy_weight: float
) -> Tensor:
    (interest, tip_interest), (occupied, tipped) = logits.float().split(1, 1), patches.cell_truth()
    tip_loss = _loss(tip_interest, tipped, 5 * entropy_weight, cells * patches.knows_tips)
    return _loss(interest, occupied, entropy_weight, cells) + 0.3 * tip_loss


def _loss(
    logits: Tensor, truth: Tensor, entropy_weight: float, counted: Tensor | None = None
) -> Tensor:
    """Dice in its squared form, which is least at the truth even where that is between 0 and 1."""
    if counted is not None:
        logits, truth = logits.masked_fill(counted == 0, -20), truth * counted
    scores = logits.sigmoid()
    overlap = (2 * (scores * truth).sum() + 1) / (scores.square().sum() + truth.square().sum() + 1)
    return 1 - overlap + entropy_weight * functional.binary_cross_entropy_with_logits(logits, truth)
