"""From a recipe to a classic model: learn, mine false alarms, learn again, and calibrate."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from ...dataset import Dataset
from ...fitting.sparse import FAINT_SCORE
from ...io.atomic import atomically
from ...io.models import Model
from ...methods.classic.cascade import LOSS_PER_STAGE, Cascade
from ...methods.classic.classifiers import Linear
from ...methods.classic.clusters import Clusters
from ...methods.classic.model_file import to_model
from ...methods.classic.predictor import (
    ClassicPredictor,
    PlattScaling,
    find_clusters,
    reweight_clusters,
)
from ...methods.registry import Predictor
from ...utils.errors import InputError
from ...utils.progress import Progress, silent
from ..common.backgrounds import NO_BACKGROUNDS, Backgrounds
from ..common.calibration import calibrate_confidence
from ..common.examples import Example
from ..common.history import Point, mark_kept, write_history
from ..common.runs import claim_folder, finish_run
from ..common.training_set import TrainingSet
from .estimators import RECALL_WEIGHT, fit_cluster_classifier, fit_platt_scaling
from .learning import FittedClassifier, learn
from .recipe import ClassicRecipe
from .samples import Samples, draw_at_random, draw_samples
from .validation import LabelledMargins

ROUNDS = 3
SAMPLES_PER_ROUND = 5000
"""Of each class."""
# With few cases, every round uses them all. With many, each round has its own.
MIN_CASES_PER_ROUND = 30
# A volume holds thousands of instrument voxels but only a cluster or two, so half are held out.
HELD_OUT_FRACTION = 0.5
THRESHOLD_CASES = 40
CONFIDENCE_CASES = 70
CURVE_CASES = 4
# A cluster is true if this fraction of it is instrument. Ring-down often makes up the rest.
TRUE_FRACTION = 0.3

AddVerifier = Callable[[Predictor, Model, Sequence[Example], Progress], Model]


def train(
    recipe: ClassicRecipe,
    folder: Path,
    progress: Progress = silent,
    cases: Dataset = (),
    backgrounds: Backgrounds = NO_BACKGROUNDS,
    add_verifier: AddVerifier | None = None,
) -> Path:
    """Train in `folder`, going on from any interrupted run there. Returns the model file.

    `add_verifier` is handed in because it needs torch.
    """
    training_set = TrainingSet(
        recipe.voxel_mm, recipe.cases, cases, recipe.seed, folder / "examples", backgrounds
    )
    numbers, held_out = training_set.split(HELD_OUT_FRACTION)
    record = {**recipe.record(), **training_set.record()}
    if finished := claim_folder(folder, record, training_set.digest(numbers, held_out)):
        return finished
    examples = partial(training_set.examples_with_progress, progress=progress)

    history: list[Point] = []
    rounds = _rounds(recipe, training_set, numbers, folder, progress)
    for index, fitted in enumerate(rounds, start=1):
        lenient = fitted.cascade(min_margin=0)
        training_loss, validation_loss = (
            _loss(lenient, training_set.examples(side[:CURVE_CASES]))
            for side in (numbers, training_set.for_validation(held_out))
        )
        history.append(Point("Rounds (loss: 1 - F1)", index, training_loss, validation_loss))
        write_history(mark_kept(history, index), folder)

    unseen = examples(held_out[:THRESHOLD_CASES], "Setting the threshold")
    scaling = _fit_scaling(lenient, unseen, 1 if recipe.as_published else RECALL_WEIGHT)
    cascade = fitted.cascade(scaling.margin_for(FAINT_SCORE), LOSS_PER_STAGE)
    cluster_classifier, found = _fit_cluster_stage(
        cascade, scaling, examples(held_out, "Weighing clusters"), recipe
    )
    design = {name: record.pop(name) for name in ("classifier", "scales")}
    predictor = ClassicPredictor(cascade, scaling, cluster_classifier)
    model = to_model(predictor, record.pop("voxel_mm"), design, record)
    model = replace(model, method=recipe.method)

    # These examples' clusters are known already, which saves classifying their voxels again.
    known = iter(found[-CONFIDENCE_CASES:])
    model = calibrate_confidence(
        model,
        lambda grid: reweight_clusters(grid, *next(known), cluster_classifier),
        examples(held_out[-CONFIDENCE_CASES:], "Calibrating"),
    )
    if add_verifier and not recipe.as_published:
        everything = list(examples([*numbers, *held_out], "Making examples"))
        model = add_verifier(predictor, model, everything, progress)
    return finish_run(folder, model)


def _rounds(
    recipe: ClassicRecipe,
    training_set: TrainingSet,
    numbers: list[int],
    folder: Path,
    progress: Progress,
) -> Iterator[FittedClassifier]:
    """The classifier after each round. The user's cases join every round, with half its samples."""
    own, simulated = training_set.own_and_simulated(numbers)
    per_round = max(-(-len(simulated) // ROUNDS), min(len(simulated), MIN_CASES_PER_ROUND))
    drawn: list[Samples] = []
    fitted = None
    for index, batch in enumerate(np.resize(simulated, (ROUNDS, per_round)).tolist(), start=1):
        path = folder / f"round-{index}.npz"
        if not path.exists():
            rng, step = np.random.default_rng([recipe.seed, index]), f"round {index} of {ROUNDS}"
            miner, sources = fitted and fitted.miner(), [each for each in (own, batch) if each]
            parts = []
            for source in sources:
                count = max(SAMPLES_PER_ROUND // (len(sources) * len(source)), 10)
                for example in training_set.examples_with_progress(
                    source, f"Sampling, {step}", progress
                ):
                    parts.append(
                        draw_at_random(example, recipe.features(), count, rng)
                        if recipe.as_published
                        else draw_samples(example, recipe.features(), count, miner, rng)
                    )
            with atomically(path) as draft:
                np.savez(draft, **vars(Samples.concatenate(parts)))
        with np.load(path) as file:
            drawn.append(Samples(**file))
        yield (fitted := learn(recipe, drawn))


def _loss(cascade: Cascade, examples: Iterable[Example]) -> float:
    best_f1, _ = LabelledMargins.of(cascade, examples).best_f_score()
    return 1 - best_f1


def _fit_scaling(
    cascade: Cascade, examples: Iterable[Example], recall_weight: float
) -> PlattScaling:
    margins, is_instrument, _ = LabelledMargins.of(cascade, examples)
    if not is_instrument.any():
        raise InputError("The held-out cases show no instrument. Add cases, or change the seed.")
    return PlattScaling(*fit_platt_scaling(margins, is_instrument, recall_weight))


def _fit_cluster_stage(
    cascade: Cascade, scaling: PlattScaling, examples: Iterable[Example], recipe: ClassicRecipe
) -> tuple[Linear, list[tuple[Clusters, np.ndarray]]]:
    """Also each example's clusters, with their features."""
    found, fractions = [], []
    for example in examples:
        clusters, cluster_features = find_clusters(example.grid(recipe.voxel_mm), cascade, scaling)
        found.append((clusters, cluster_features))
        fractions.append(clusters.means(example.truth[tuple(clusters.index_kji.T)] > 64))
    table = np.hstack([cluster_features for _, cluster_features in found])
    return fit_cluster_classifier(table, np.concatenate(fractions) > TRUE_FRACTION), found
