"""How Scout learns: its targets and its loss."""

from collections.abc import Sequence
from dataclasses import asdict

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from ...calibration import with_calibrated_confidence
from ...examples import Example
from ...fitting.ransac import spd_ransac
from ...io.models import Model
from ...progress import Progress
from ...tensors import to_tensor
from ..recipes import Recipe, Stage
from ..sampling import Cut, Sampler
from ..student import Student
from ..weights import to_arrays
from .inference import ScoutScorer
from .network import CELL_VOXELS, ScoutNet, beam_directions

AXIS_SIGMA_MM = 0.9
TIP_SIGMA_MM = 1.2


class ScoutStudent(Student):
    def __init__(self, recipe: Recipe) -> None:
        super().__init__(recipe)
        self.network = ScoutNet(recipe.architecture)

    def loss(self, stage: Stage, sampler: Sampler, rng: np.random.Generator) -> Tensor:
        cuts, shape = sampler.cuts(rng, stage.batch, stage.size), (stage.size,) * 3
        images, echo = sampler.cut_out(rng, cuts, shape)
        device, voxel_mm = images.device, self.recipe.voxel_mm
        axes = [cut.placed(cut.example.axes_kji) for cut in cuts]
        tips = [cut.placed(cut.example.tips_kji) for cut in cuts]
        axis = spots(axes, AXIS_SIGMA_MM / voxel_mm, stage.size, device)
        tip = spots(tips, TIP_SIGMA_MM / voxel_mm, stage.size, device)
        apexes = to_tensor(np.array([cut.apex for cut in cuts]), device)

        with self.mixed_precision():
            survey, interest = self.network.survey(images, beam_directions(apexes, shape))
            logits = self.network.trace(images, survey)
        echo_logits, axis_logits, tip_logits = logits.float().split(1, dim=1)
        occupied = (functional.max_pool3d(torch.maximum(echo, axis), CELL_VOXELS) > 0.4).float()
        tips_are_known = to_tensor(np.array([_knows_tips(cut) for cut in cuts]), device)
        tip_logits = torch.where(tips_are_known.view(-1, 1, 1, 1, 1) > 0, tip_logits, -20)
        return (
            0.5 * _loss(interest.float(), occupied, entropy_weight=40)
            + _loss(echo_logits, echo, entropy_weight=150)
            + _loss(axis_logits, axis, entropy_weight=300)
            + 0.5 * _loss(tip_logits, tip, entropy_weight=2000)
        )

    def model(self, held_out: Sequence[Example], progress: Progress) -> Model:
        progress(0.0, "Calibrating")
        arrays = {name: a.astype(np.float16) for name, a in to_arrays(self.network).items()}
        architecture, recipe = asdict(self.recipe.architecture), self.recipe
        model = Model("scout", recipe.voxel_mm, 0.5, 1.0, architecture, recipe.record(), arrays)
        scorer = ScoutScorer(model, str(self.device))
        return with_calibrated_confidence(model, scorer.score, spd_ransac, held_out)


def spots(points: Sequence[np.ndarray], sigma: float, size: int, device: torch.device) -> Tensor:
    """`[n, 1, size, size, size]`: a Gaussian of the distance to the nearest of a cube's points."""
    rows = np.concatenate([np.insert(p, 0, index, axis=1) for index, p in enumerate(points)])
    cubes, centres = to_tensor(rows, device)[:, None].split([1, 3], dim=-1)
    reach = torch.arange(-round(3 * sigma), round(3 * sigma) + 1, device=device)
    voxels = (centres.round() + torch.cartesian_prod(reach, reach, reach)).clamp(0, size - 1)
    heights = ((voxels - centres).square().sum(-1) / (-2 * sigma**2)).exp()
    k, j, i = voxels.long().unbind(-1)
    flat_index = ((cubes[..., 0].long() * size + k) * size + j) * size + i
    field = torch.zeros(len(points) * size**3, device=device)
    field.scatter_reduce_(0, flat_index.flatten(), heights.flatten(), "amax")
    return field.view(-1, 1, size, size, size)


def _knows_tips(cut: Cut) -> bool:
    """A mask alone does not say which end is the tip."""
    return len(cut.example.tips_kji) > 0 or len(cut.example.axes_kji) == 0


def _loss(logits: Tensor, truth: Tensor, entropy_weight: float) -> Tensor:
    """Dice in its squared form, which is least at the truth even where that is between 0 and 1."""
    scores = logits.sigmoid()
    overlap = (2 * (scores * truth).sum() + 1) / (scores.square().sum() + truth.square().sum() + 1)
    return 1 - overlap + entropy_weight * functional.binary_cross_entropy_with_logits(logits, truth)
