"""From a recipe to a model file: make the examples, train each stage, and calibrate."""

from dataclasses import asdict, replace
from pathlib import Path

import torch

from ...dataset import Dataset
from ...io.models import Model
from ...utils.progress import Progress, silent
from ..common import ranks
from ..common.backgrounds import NO_BACKGROUNDS, Backgrounds
from ..common.runs import MODEL_FILE, claim_folder, finish_run
from ..common.training_set import TrainingSet
from .comparison import ComparisonTrainingModule
from .distributed import join_process_group, run_on_rank_zero
from .example_cache import ExampleCache
from .fusenet import FuseNetTrainingModule
from .recipes import Recipe
from .sampling import PatchSampler
from .scout import ScoutTrainingModule
from .trainer import Trainer

HELD_OUT_FRACTION = 0.04
# Fewer held-out volumes hold too few false curves to improve on a model's confidence.
MIN_TO_REFIT_CONFIDENCE = 20
_MODULES = {"poi-fusenet": FuseNetTrainingModule, "scout": ScoutTrainingModule}


def train(
    recipe: Recipe,
    folder: Path,
    device: str = "auto",
    progress: Progress = silent,
    cases: Dataset = (),
    start: Model | None = None,
    cache: Path | None = None,
    backgrounds: Backgrounds = NO_BACKGROUNDS,
) -> Path:
    """Train in `folder`, going on from any interrupted run there. Returns the model file.

    `start` gives the first weights. Runs with one seed and voxel size can share a `cache`.
    """
    cache = (cache or folder / "examples") if recipe.cases <= recipe.cases_at_once else None
    training_set = TrainingSet(
        recipe.voxel_mm, recipe.cases, cases, recipe.seed, cache, backgrounds
    )
    numbers, held_out = training_set.split(HELD_OUT_FRACTION)
    record = {**training_set.record(start), "processes": ranks.process_count()}
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(recipe.seed)
        module = _MODULES.get(recipe.method, ComparisonTrainingModule)(recipe)
    if start:
        module.start_from(start)

    with join_process_group(device) as own_device:
        module.to(own_device)
        settings, split = {**asdict(recipe), **record}, training_set.digest(numbers, held_out)
        if run_on_rank_zero(lambda: claim_folder(folder, settings, split)):
            return folder / MODEL_FILE
        training, validation = (
            PatchSampler(ExampleCache(training_set, side, recipe.cases_at_once, own_device))
            for side in (_shard_of(training_set, numbers), training_set.for_validation(held_out))
        )
        # Simulation alone supplies too many volumes to overfit, so there the last step is the best.
        keeps_best = any(map(training_set.is_own, held_out))
        trainer = Trainer(module, (training, validation), folder, progress, keeps_best=keeps_best)
        for index in range(len(recipe.stages)):
            trainer.run_stage(index)
    if not ranks.rank():
        unseen = list(training_set.examples(held_out))
        model = replace(module.model(unseen, progress), verifier=start.verifier if start else {})
        if start and recipe.is_tuning and len(held_out) < MIN_TO_REFIT_CONFIDENCE:
            model = replace(model, confidence=start.confidence)
        training.advance(1.0, progress)
        model = module.add_verifier(model, [*training.examples, *unseen], progress)
        if start and recipe.averages_with_start and not keeps_best:
            model = _average(model, start)
        finish_run(folder, replace(model, training=model.training | record))
    return folder / MODEL_FILE


def _average(tuned: Model, start: Model) -> Model:
    """With the start's threshold, and the verifier that has met the tuned weights' false curves."""
    arrays = {
        name: ((array + start.arrays[name]) / 2).astype(array.dtype)
        for name, array in tuned.arrays.items()
    }
    return replace(tuned, arrays=arrays, threshold=start.threshold, sharpness=start.sharpness)


def _shard_of(training_set: TrainingSet, numbers: list[int]) -> list[int]:
    """Each process holds all the user's cases, and its part of the simulated ones."""
    own, simulated = training_set.own_and_simulated(numbers)
    return own + (simulated[ranks.rank() :: ranks.process_count()] or simulated)
