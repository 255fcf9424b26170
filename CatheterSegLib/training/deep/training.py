"""From a recipe to a model file: make the examples, train each stage, and calibrate."""

from dataclasses import asdict, replace
from pathlib import Path

import torch

from ...dataset import Dataset
from ...io.models import Model, write_model
from ...methods.nn.weights import load_arrays
from ...utils.progress import Progress, silent
from ..common import launch
from ..common.corpus import Corpus
from ..common.runs import claim_folder
from .fusenet import FuseNetStudent
from .pool import Pool
from .recipes import Recipe
from .sampling import Sampler
from .scout import ScoutStudent
from .team import from_leader, joining_team
from .trainer import Trainer

HELD_OUT_SHARE = 0.04
# Fewer held-out volumes hold too few false curves to improve on a model's confidence.
FEWEST_TO_REFIT_CONFIDENCE = 20
_STUDENTS = {"poi-fusenet": FuseNetStudent, "scout": ScoutStudent}


def train(
    recipe: Recipe,
    folder: Path,
    device: str = "auto",
    progress: Progress = silent,
    cases: Dataset = (),
    start: Model | None = None,
    cache: Path | None = None,
) -> Path:
    """Train in `folder`, going on from any interrupted run there. Returns the model file.

    `start` gives the first weights. Runs with one seed and voxel size can share a `cache`.
    """
    cache = (cache or folder / "examples") if recipe.cases <= recipe.cases_at_once else None
    corpus = Corpus(recipe.voxel_mm, recipe.cases, cases, recipe.seed, cache)
    numbers, held_out = corpus.split(HELD_OUT_SHARE)
    record = {**corpus.record(start), "processes": launch.process_count()}
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(recipe.seed)
        student = _STUDENTS[recipe.method](recipe)
    if start:
        load_arrays(student.network, start)

    with joining_team(device) as own_device:
        student.to(own_device)
        settings = {**asdict(recipe), **record, "split": corpus.digest(numbers, held_out)}
        from_leader(lambda: claim_folder(folder, settings))
        if from_leader((folder / "model.npz").exists):
            return folder / "model.npz"
        training, validation = (
            Sampler(Pool(corpus, side, recipe.cases_at_once, own_device))
            for side in (_share_of(corpus, numbers), corpus.for_validation(held_out))
        )
        # Simulation alone supplies too many volumes to overfit, so there the last step is the best.
        keeps_best = any(map(corpus.is_own, held_out))
        trainer = Trainer(student, (training, validation), folder, progress, keeps_best=keeps_best)
        for index in range(len(recipe.stages)):
            trainer.run_stage(index)
    if not launch.rank():
        model = student.model(list(corpus.examples(held_out)), progress)
        if start and recipe.is_tuning and len(held_out) < FEWEST_TO_REFIT_CONFIDENCE:
            model = replace(model, confidence=start.confidence)
        write_model(replace(model, training=model.training | record), folder / "model.npz")
    return folder / "model.npz"


def _share_of(corpus: Corpus, numbers: list[int]) -> list[int]:
    """Each process of a team holds all the user's cases, and its part of the simulated ones."""
    own, simulated = corpus.own_and_simulated(numbers)
    return own + (simulated[launch.rank() :: launch.process_count()] or simulated)
