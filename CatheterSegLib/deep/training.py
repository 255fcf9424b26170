"""From a recipe to a model file: make the examples, train each stage, and calibrate."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path

import torch

from ..corpus import Corpus
from ..io.models import write_model
from ..io.runs import claim_folder
from ..progress import Progress, silent
from ..tensors import choose_device
from .fusenet.student import FuseNetStudent
from .pool import Pool
from .recipes import Recipe
from .sampling import Sampler
from .scout.student import ScoutStudent
from .trainer import run_stage

HELD_OUT_SHARE = 0.04
_STUDENTS = {"poi-fusenet": FuseNetStudent, "scout": ScoutStudent}


def train(
    recipe: Recipe,
    folder: Path,
    device: str = "auto",
    progress: Progress = silent,
    volume_paths: Sequence[Path] = (),
) -> Path:
    """Train in `folder`, going on from any interrupted run there. Returns the model file."""
    cache = folder / "examples" if recipe.cases <= recipe.cases_at_once else None
    corpus = Corpus(recipe.voxel_mm, recipe.cases, tuple(volume_paths), recipe.seed, cache)
    recipe = replace(recipe, own_cases=len(volume_paths))
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(recipe.seed)
        student = _STUDENTS[recipe.method](recipe).to(choose_device(device))
    claim_folder(folder, asdict(recipe))

    numbers, held_out = corpus.split(HELD_OUT_SHARE)
    sampler = Sampler(Pool(corpus, numbers, recipe.cases_at_once, student.device))
    for index in range(len(recipe.stages)):
        run_stage(student, index, sampler, folder, progress)
    write_model(student.model(list(corpus.examples(held_out)), progress), folder / "model.npz")
    return folder / "model.npz"
