"""From a recipe to a model file: simulate, train each stage, and set the threshold."""

import json
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

import numpy as np
from scipy import ndimage

from ..errors import InputError
from ..examples import WHITE, Example, pick
from ..io.atomic import atomically
from ..io.models import Model, write_model
from ..progress import Progress, silent
from ..simulation import simulate
from ..tensors import choose_device, to_tensor
from .calibration import calibrated
from .inference import coarse_scores
from .networks import PoiFuseNet
from .recipes import Recipe
from .sampling import Sampler
from .trainer import Trainer

# Seeds below this are never trained on, which leaves them free for demos and tests.
FIRST_TRAINING_SEED = 1_000_000_000
FEWEST_CASES = 4
MINED_CASES = 600


def train(recipe: Recipe, folder: Path, device: str = "auto", progress: Progress = silent) -> Path:
    """Train in `folder`, going on from any interrupted run there. Returns the model file."""
    if recipe.cases < FEWEST_CASES:
        raise InputError(f"Training needs at least {FEWEST_CASES} cases, not {recipe.cases}.")
    if recipe.seed < 0:
        raise InputError(f"The seed must be 0 or more, not {recipe.seed}.")
    trainer = Trainer(recipe, folder, choose_device(device))
    _claim(folder, recipe)
    examples = _simulated_examples(recipe, folder / "examples", device, progress)
    held_out_count = max(1, recipe.cases // 25)
    held_out, examples = examples[:held_out_count], examples[held_out_count:]

    sampler = Sampler(examples)
    for index, stage in enumerate(recipe.stages):
        trainer.run(index, sampler, progress)
        if stage.part == "slices":
            path = folder / f"stage-{index + 1}-false-alarms.npz"
            sampler.set_false_alarms(
                _false_alarms(trainer.network, examples[:MINED_CASES], path, progress)
            )

    training = asdict(recipe)
    architecture, voxel_mm = training.pop("architecture"), training.pop("voxel_mm")
    training["data"] = "simulated"
    raw = Model("poi-fusenet", voxel_mm, 0.5, 1.0, architecture, training, trainer.network.arrays())
    write_model(calibrated(raw, held_out, device, progress), folder / "model.npz")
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


def _simulated_examples(
    recipe: Recipe, folder: Path, device: str, progress: Progress
) -> list[Example]:
    examples = []
    for index in range(recipe.cases):
        progress(index / recipe.cases, "Simulating")
        path = folder / f"{index:05}.npz"
        if not path.exists():
            rng = np.random.default_rng([recipe.seed, index])
            seed = int(rng.integers(FIRST_TRAINING_SEED, 2**62))
            case = simulate(seed, voxel_mm=0.85 * recipe.voxel_mm, device=device)
            Example.from_case(case, recipe.voxel_mm, rng).write(path)
        examples.append(Example.read(path))
    return examples


def _false_alarms(
    network: PoiFuseNet, examples: Sequence[Example], path: Path, progress: Progress
) -> list[np.ndarray]:
    """Where the Slice UNet is fooled, which is where the FuseNet will have to say no."""
    if not path.exists():
        rng, device = np.random.default_rng(0), next(network.parameters()).device
        found_kji = []
        for index, example in enumerate(examples):
            progress(index / len(examples), "Mining false alarms")
            image = to_tensor(example.image, device) / WHITE
            scores = coarse_scores(network.coarse.eval(), image, network.architecture)
            near_instrument = ndimage.maximum_filter(example.truth[::2, ::2, ::2], 5) > 0
            wrong_kji = 2 * np.argwhere((scores > 0.2) & ~near_instrument)
            found_kji.append(pick(rng, wrong_kji, int(np.sqrt(len(wrong_kji)))))
        with atomically(path) as draft:
            np.savez(draft, *found_kji)
    with np.load(path) as file:
        return list(file.values())
