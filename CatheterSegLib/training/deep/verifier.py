"""Trains the verifier on a network's own true and false candidates."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from ...core.curves import follows, half_is_near
from ...core.probability_maps import ProbabilityMaps
from ...fitting.curve_features import bed_brightness
from ...fitting.extraction import fit_curves
from ...fitting.instruments import CurveRater
from ...fitting.ransac import Fitter
from ...fitting.verifier import RIGHT_TIP_MM, Ensemble, Verifier
from ...io.models import Model
from ...methods.registry import find_method
from ...preprocessing.grid import Grid
from ...utils.progress import Progress
from ...utils.tensors import to_array, to_tensor
from ..common.examples import Example

# With fewer examples, or fewer true or false curves in them, a new verifier would be the worse.
MIN_EXAMPLES, MIN_CURVES = 300, 100
MEMBERS, WIDTH, STEPS = 8, 12, 300
WEIGHT_PENALTY = 8.0
# In standard deviations. It keeps a member from leaning on a cue that only simulation gives.
FEATURE_NOISE = 0.7
UNKNOWN = -1
# Chosen on real recordings: the `bed_brightness` at which an instrument counts half, and the
# weight of a false curve.
USUAL_BED, FALSE_WEIGHT = 0.4, 0.9


class LabelledCurve(NamedTuple):
    """A candidate, as the verifier sees it, with its truth."""

    features: np.ndarray
    end_features: np.ndarray
    is_instrument: bool
    tip_end: int
    """0 if its first end would give the right tip, 1 if its last, 2 if neither; or `UNKNOWN`."""


def train_verifier(
    model: Model,
    score: Callable[[Grid], ProbabilityMaps],
    examples: Sequence[Example],
    progress: Progress,
) -> Model:
    """The model with a new verifier, unless it gives too few true or false candidates for one."""
    fitter, curves = find_method(model.method).fitter, []
    for index, example in enumerate(examples):
        progress(index / len(examples), "Training the verifier")
        grid = example.grid(model.voxel_mm)
        curves += label_curves(example, grid, score(grid), fitter)
    true, false = sum(c.tip_end in (0, 1) for c in curves), sum(not c.is_instrument for c in curves)
    if min(true, false) < MIN_CURVES:
        return model
    return replace(model, verifier=fit_verifier(curves, weigh_as_in_use(curves)).to_arrays())


def label_curves(
    example: Example, grid: Grid, maps: ProbabilityMaps, fitter: Fitter
) -> list[LabelledCurve]:
    """The candidates in an example. One that is far too short or long is neither true nor false."""
    rater, lines_mm = CurveRater(grid, maps), example.centrelines_mm(grid.voxel_mm)
    tips_mm, labelled = example.tips_kji * grid.voxel_mm, []
    for curve_mm in (fit.curve_mm for fit in fit_curves(grid, maps, fitter)):
        is_instrument = any(follows(curve_mm, line_mm) for line_mm in lines_mm)
        overlaps = (half_is_near(curve_mm, t) or half_is_near(t, curve_mm) for t in lines_mm)
        if not is_instrument and any(overlaps):
            continue
        radius_mm = rater.radius_mm(curve_mm)
        ends_mm = (rater.place_ends(curve_mm[::way], radius_mm)[0] for way in (1, -1))
        errors_mm = [np.linalg.norm(tips_mm - end, axis=1).min(initial=np.inf) for end in ends_mm]
        tip_end = int(np.argmin([*errors_mm, RIGHT_TIP_MM])) if example.has_curves else UNKNOWN
        features = rater.describer.describe(curve_mm)
        labelled.append(LabelledCurve(*features, is_instrument, tip_end))
    return labelled


def weigh_as_in_use(curves: Sequence[LabelledCurve]) -> np.ndarray:
    """A third of simulated instruments lie in bright tissue, where real lines are streaks."""
    bed = bed_brightness(np.array([curve.features for curve in curves]))
    rarity = 1 / (1 + (bed / USUAL_BED) ** 5)
    return np.where([curve.is_instrument for curve in curves], rarity, FALSE_WEIGHT)


def fit_verifier(curves: Sequence[LabelledCurve], weights: np.ndarray) -> Verifier:
    """Fit both parts by their likelihood. `weights` count for the confidence, not for the tip."""
    features, end_features, is_instrument, tip_end = map(np.array, zip(*curves, strict=True))
    truth, ends = to_tensor(is_instrument), to_tensor(tip_end[is_instrument]).long()

    def curve_loss(logits: Tensor) -> Tensor:
        return functional.binary_cross_entropy_with_logits(
            logits, truth.expand_as(logits), to_tensor(weights / weights.mean())
        )

    def tip_loss(logits: Tensor) -> Tensor:
        with_neither = functional.pad(logits, (0, 1)).movedim(-1, 1)
        return functional.cross_entropy(
            with_neither, ends.expand(len(logits), -1), ignore_index=UNKNOWN
        )

    curve = _fit_ensemble(features, curve_loss)
    return Verifier(curve, _fit_ensemble(end_features[is_instrument], tip_loss))


def _fit_ensemble(rows: np.ndarray, loss_of: Callable[[Tensor], Tensor]) -> Ensemble:
    """`loss_of` takes the logits of each member, `[member, *rows.shape[:-1]]`."""
    table = rows.reshape(-1, rows.shape[-1])
    mean, spread = table.mean(axis=0), table.std(axis=0) + 1e-3
    inputs, generator = to_tensor((table - mean) / spread), torch.Generator().manual_seed(0)
    hidden = 0.05 * torch.randn(table.shape[1], MEMBERS * WIDTH, generator=generator)
    output = 0.3 * torch.randn(MEMBERS * WIDTH, generator=generator)
    parameters = [hidden, torch.zeros(MEMBERS * WIDTH), output, torch.zeros(MEMBERS)]
    hidden, hidden_biases, output, output_biases = (each.requires_grad_() for each in parameters)

    def member_logits(inputs: Tensor) -> Tensor:
        votes = (inputs @ hidden + hidden_biases).tanh() * output
        return (votes.view(-1, MEMBERS, WIDTH).sum(2) + output_biases).T.view(-1, *rows.shape[:-1])

    optimiser = torch.optim.Adam(parameters)
    for step in range(STEPS):
        optimiser.param_groups[0]["lr"] = 0.02 * (1 - step / STEPS)
        noise = FEATURE_NOISE * torch.randn(inputs.shape, generator=generator)
        squares = (hidden.square().sum() + output.square().sum()) / MEMBERS
        penalty = WEIGHT_PENALTY * squares / len(rows)
        optimiser.zero_grad()
        (loss_of(member_logits(inputs + noise)) + penalty).backward()
        optimiser.step()
    weights = to_array(hidden) / spread[:, None]
    biases = to_array(hidden_biases) - mean @ weights
    return Ensemble(weights, biases, to_array(output) / MEMBERS, to_array(output_biases.mean()))
