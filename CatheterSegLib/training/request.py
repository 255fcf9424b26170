"""What a user can ask of a training run, and how each kind of method takes it."""

from dataclasses import dataclass, replace
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from ..dataset import Dataset
from ..io.models import Model, read_model
from ..methods.classic.features import Scales
from ..methods.registry import METHODS, find_method
from ..utils.errors import CatheterSegError, InputError, ModelError
from ..utils.progress import Progress, silent
from .classic import tuning
from .classic.recipe import ClassicRecipe
from .common import ranks
from .common.training_set import TrainingSet
from .deep.recipes import RECIPES, Recipe


@dataclass(frozen=True)
class Request:
    """`None` leaves a choice to the method."""

    method: str
    folder: Path
    cases: Dataset = ()
    """The user's own."""
    start: Path | None = None
    """The model to fine-tune. Without one, training starts from scratch."""
    simulated: int | None = None
    """By default none when fine-tuning, and else as many as the shipped model had."""
    seed: int = 0
    device: str = "auto"
    preset: str | None = None
    effort: float | None = None
    classifier: str | None = None
    scales: Scales | None = None

    def __post_init__(self) -> None:
        check_effort(self.effort)

    def start_model(self) -> Model | None:
        model = read_model(self.start) if self.start else None
        if model and model.method != self.method:
            raise ModelError(f"{self.start} is a model for '{model.method}', not '{self.method}'.")
        return model


def train(request: Request, progress: Progress = silent) -> Path:
    """Train, or go on from an interrupted run. Returns the model file."""
    method = find_method(request.method)
    if not method.is_trainable:
        raise InputError(
            f"'{method.name}' has no model of its own to train. "
            f"Choose from: {', '.join(each.name for each in METHODS if each.is_trainable)}."
        )
    return (_train_network if method.needs_torch else _train_classic)(request, progress)


def check_effort(effort: float | None) -> None:
    if effort is not None and not 0 < effort < float("inf"):
        raise InputError(f"The effort must be above 0, not {effort}.")


def _train_network(request: Request, progress: Progress) -> Path:
    if _given(classifier=request.classifier, scales=request.scales):
        raise InputError(f"'{request.method}' has no classifier, families or scales to choose.")
    start = request.start_model()
    recipe = network_recipe(request, start)
    if find_spec("torch") is None:
        raise CatheterSegError(f"Training '{request.method}' needs the package 'torch'.")
    from .deep import training

    return training.train(recipe, request.folder, request.device, progress, request.cases, start)


def network_recipe(request: Request, start: Model | None = None) -> Recipe:
    presets = [name for name, recipe in RECIPES.items() if recipe.method == request.method]
    if request.preset not in (None, *presets):
        raise InputError(f"The presets of '{request.method}' are: {', '.join(presets)}.")
    recipe = RECIPES[request.preset or presets[0]]
    recipe = (recipe.for_tuning(start) if start else recipe).scale(request.effort or 1)
    return replace(recipe, **_given(cases=request.simulated, seed=request.seed))


def _train_classic(request: Request, progress: Progress) -> Path:
    if ranks.process_count() > 1:
        raise InputError(f"'{request.method}' trains in one process. Start it without torchrun.")
    choices = _given(classifier=request.classifier, scales=request.scales)
    if start := request.start_model():
        if choices or request.preset:
            raise InputError("A fine-tuned model keeps its classifier and its features.")
        training_set = TrainingSet(
            start.voxel_mm, request.simulated or 0, request.cases, request.seed
        )
        return tuning.fine_tune(start, training_set, request.folder, request.effort or 1, progress)
    if _given(preset=request.preset, effort=request.effort):
        raise InputError(f"From scratch, '{request.method}' has no preset or effort to choose.")
    from .classic import training

    recipe = ClassicRecipe(**choices, **_given(cases=request.simulated), seed=request.seed)
    return training.train(recipe, request.folder, progress, request.cases)


def _given(**choices: object) -> dict[str, Any]:
    return {name: choice for name, choice in choices.items() if choice is not None}
