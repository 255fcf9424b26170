"""What a user can ask of a training run, and how each kind of method takes it."""

from dataclasses import KW_ONLY, dataclass, replace
from pathlib import Path
from typing import Any

from ..dataset import Dataset
from ..io.models import Model, read_model
from ..methods.classic.features import Scales
from ..methods.loading import published_form, require_packages
from ..methods.registry import METHODS, find_method
from ..utils.errors import InputError, ModelError
from ..utils.extras import require
from ..utils.lazy import Lazy, has_torch
from ..utils.progress import Progress, silent
from .classic import tuning
from .classic.recipe import RECIPES as CLASSIC_RECIPES
from .common import ranks
from .common.backgrounds import NO_BACKGROUNDS, Backgrounds
from .common.empty_volumes import count_for_effort, lacks_empty_cases
from .common.runs import read_settings
from .common.training_set import TrainingSet
from .deep.recipes import RECIPES, Recipe

# How many examples `classic` is tuned on when it is given backgrounds. Half are laid into them.
CLASSIC_TUNING_EXAMPLES = 60


@dataclass(frozen=True, kw_only=True)
class TrainingOptions:
    """What a single run and a whole study both take. `None` leaves a choice to the method."""

    simulated: int | None = None
    """By default as many as the shipped model had. In fine-tuning, only if empty cases are few."""
    seed: int = 0
    device: str = "auto"
    preset: str | None = None
    """The size of a network, with its schedule."""
    effort: float | None = None
    """Multiplies the length of training."""

    def __post_init__(self) -> None:
        if self.effort is not None and not 0 < self.effort < float("inf"):
            raise InputError(f"The effort must be above 0, not {self.effort}.")


@dataclass(frozen=True)
class Request(TrainingOptions):
    """One run: which method learns, from what, and in which folder."""

    method: str
    folder: Path
    cases: Dataset = ()
    """The user's own."""
    start: Path | None = None
    """The model to fine-tune. Without one, training starts from scratch."""
    _: KW_ONLY
    classifier: str | None = None
    scales: Scales | None = None
    backgrounds: Backgrounds = NO_BACKGROUNDS
    as_published: bool = False
    """Train as the method's paper does. For POI-FuseNet, the default preset is then `paper`."""

    def start_model(self) -> Model | None:
        """Read `start`, if there is one. Raises `ModelError` if it is another method's."""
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
    if request.as_published:
        published_form(method)
        if request.start:
            raise InputError("Fine-tuning keeps a model's design. Leave out --as-published.")
    run = _train_classic if method.name in CLASSIC_RECIPES else _train_network
    return run(_with_its_mix_of_cases(request), progress)


def _with_its_mix_of_cases(request: Request) -> Request:
    """Fine-tuning is given empty volumes. A run that has begun keeps its volumes and its split."""
    begun = read_settings(request.folder)
    if begun and not begun.get("guessed_groups"):
        cases = (
            replace(case, group=case.name, is_group_guessed=False)
            if case.is_group_guessed
            else case
            for case in request.cases
        )
        request = replace(request, cases=tuple(cases))
    needs_empty = request.start and request.simulated is None and lacks_empty_cases(request.cases)
    if not (needs_empty and has_torch()) or request.backgrounds.paths:
        return request
    # As many with an instrument, or the model would learn to tell simulation from the scanner.
    return replace(request, simulated=begun.get("cases", 2 * count_for_effort(request.effort or 1)))


def _train_network(request: Request, progress: Progress) -> Path:
    if _given(classifier=request.classifier, scales=request.scales):
        raise InputError(f"'{request.method}' has no classifier, families or scales to choose.")
    start = request.start_model()
    varies = request.as_published and request.method == "poi-fusenet"
    options = replace(request, preset=request.preset or "paper") if varies else request
    recipe = network_recipe(request.method, options, start, bool(request.backgrounds.paths))
    if varies:
        recipe = replace(recipe, architecture=recipe.architecture.vary(is_as_published=True))
    require("torch", f"Training '{request.method}'")
    require_packages(find_method(request.method), f"Training '{request.method}'")
    from .deep import training

    folder, device, backgrounds = request.folder, request.device, request.backgrounds
    return training.train(recipe, folder, device, progress, request.cases, start, None, backgrounds)


def network_recipe(
    method: str, options: TrainingOptions, start: Model | None = None, has_backgrounds: bool = False
) -> Recipe:
    """The method's preset with the options applied, on its tuning schedule if given a `start`."""
    presets = [name for name, recipe in RECIPES.items() if recipe.method == method]
    if options.preset not in (None, *presets):
        raise InputError(f"The presets of '{method}' are: {', '.join(presets)}.")
    if options.preset == "overview" and not (start and has_backgrounds):
        raise InputError(
            "The preset 'overview' needs --fine-tune, and --backgrounds to learn real tissue from."
        )
    recipe = RECIPES[options.preset or presets[0]]
    if start:
        recipe = recipe.for_tuning(start)
        recipe = recipe.for_backgrounds() if has_backgrounds else recipe
    recipe = recipe.scale(options.effort or 1)
    return replace(recipe, **_given(cases=options.simulated, seed=options.seed))


def _train_classic(request: Request, progress: Progress) -> Path:
    if ranks.process_count() > 1:
        raise InputError(f"'{request.method}' trains in one process. Start it without torchrun.")
    if (backgrounds := request.backgrounds).paths:
        require("torch", "Laying instruments into backgrounds")
    choices = _given(classifier=request.classifier, scales=request.scales)
    if start := request.start_model():
        if choices or request.preset:
            raise InputError("A fine-tuned model keeps its classifier and its features.")
        usual = CLASSIC_TUNING_EXAMPLES if backgrounds.paths else 0
        simulated = usual if request.simulated is None else request.simulated
        training_set = TrainingSet(
            start.voxel_mm, simulated, request.cases, request.seed, backgrounds=backgrounds
        )
        return tuning.fine_tune(start, training_set, request.folder, request.effort or 1, progress)
    if _given(preset=request.preset, effort=request.effort):
        raise InputError(f"From scratch, '{request.method}' has no preset or effort to choose.")
    from .classic import training

    choices |= _given(cases=request.simulated, seed=request.seed, as_published=request.as_published)
    recipe = replace(CLASSIC_RECIPES[request.method], **choices)
    add_verifier = Lazy("training.deep.training_module:verify_with") if has_torch() else None
    return training.train(
        recipe, request.folder, progress, request.cases, backgrounds, add_verifier
    )


def _given(**choices: object) -> dict[str, Any]:
    return {name: choice for name, choice in choices.items() if choice is not None}
