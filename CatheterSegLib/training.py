"""What a user can ask of a training run, and how each kind of method takes it."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from .classic.features import Scales
from .classic.recipe import ClassicRecipe
from .deep.recipes import RECIPES
from .errors import InputError
from .progress import Progress


@dataclass(frozen=True)
class Request:
    """`None` leaves a choice to the method."""

    method: str
    folder: Path
    volume_paths: tuple[Path, ...] = ()
    """The user's own cases."""
    simulated: int | None = None
    seed: int = 0
    device: str = "auto"
    preset: str | None = None
    effort: float | None = None
    classifier: str | None = None
    scales: Scales | None = None


Trainer = Callable[[Request, Progress], Path]
"""Trains, or goes on from an interrupted run, and returns the model file."""


def train_network(request: Request, progress: Progress) -> Path:
    presets = [name for name, recipe in RECIPES.items() if recipe.method == request.method]
    if _given(classifier=request.classifier, scales=request.scales):
        raise InputError(f"'{request.method}' has no classifier, families or scales to choose.")
    if request.preset not in (None, *presets):
        raise InputError(f"The presets of '{request.method}' are: {', '.join(presets)}.")
    from .deep.training import train

    recipe = RECIPES[request.preset or presets[0]]
    recipe = recipe if request.effort is None else recipe.scaled(request.effort)
    recipe = replace(recipe, **_given(cases=request.simulated, seed=request.seed))
    return train(recipe, request.folder, request.device, progress, request.volume_paths)


def train_classic(request: Request, progress: Progress) -> Path:
    if _given(preset=request.preset, effort=request.effort):
        raise InputError(f"'{request.method}' has no preset or effort to choose.")
    from .classic.training import train

    choices = _given(classifier=request.classifier, scales=request.scales, cases=request.simulated)
    recipe = ClassicRecipe(**choices, seed=request.seed)
    return train(recipe, request.folder, progress, request.volume_paths)


def _given(**choices: object) -> dict[str, Any]:
    return {name: choice for name, choice in choices.items() if choice is not None}
