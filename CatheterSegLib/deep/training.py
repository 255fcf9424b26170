"""From a recipe to a model file: make the examples, train each stage, and calibrate."""

import json
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path

import torch

from ..corpus import Corpus
from ..errors import InputError
from ..io.atomic import atomically
from ..io.models import write_model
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
    _claim(folder, recipe)

    numbers, held_out = corpus.split(HELD_OUT_SHARE)
    sampler = Sampler(Pool(corpus, numbers, recipe.cases_at_once, student.device))
    # Every batch of a stage has one shape, so it pays to time the convolutions.
    with torch.backends.cudnn.flags(enabled=True, benchmark=True):
        for index in range(len(recipe.stages)):
            run_stage(student, index, sampler, folder, progress)
    write_model(student.model(list(corpus.examples(held_out)), progress), folder / "model.npz")
    return folder / "model.npz"


def _claim(folder: Path, recipe: Recipe) -> None:
    """Record the recipe, so that a different one never resumes from this one's checkpoints."""
    path, text = folder / "recipe.json", json.dumps(asdict(recipe), indent=2)
    if path.exists():
        if path.read_text(encoding="utf-8") != text:
            raise InputError(f"{folder} holds a run with other settings. Choose a new folder.")
    elif (folder / "model.npz").exists():
        raise InputError(f"{folder} already holds a model.npz. Choose a new folder.")
    else:
        with atomically(path) as draft:
            draft.write_text(text, encoding="utf-8")
