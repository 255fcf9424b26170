"""Fine-tuning a classic model: more stumps on the features that it reads, and a new threshold.

Its cluster weights, confidence and verifier stay: a few volumes hold too little to refit them.
"""

from dataclasses import replace
from pathlib import Path

import numpy as np

from ...evaluation.overlap import Confusion
from ...fitting.sparse import FAINT_SCORE
from ...io.models import Model
from ...methods.classic.cascade import LOSS_PER_STAGE
from ...methods.classic.classifiers import Stumps
from ...methods.classic.model_file import from_model, to_model
from ...methods.classic.predictor import ClassicPredictor
from ...utils.errors import InputError
from ...utils.progress import Progress
from ..common.examples import Example
from ..common.history import Point, mark_kept, write_history
from ..common.runs import claim_folder, finish_run
from ..common.training_set import TrainingSet
from .boosting import boost
from .samples import Miner, Samples, draw_samples
from .validation import LabelledMargins

ROUNDS = 4
STUMPS_PER_ROUND = 10
SAMPLES_PER_ROUND = 4000
HELD_OUT_FRACTION = 0.2
_STAGE = "Boosting (loss: 1 - Dice)"


def fine_tune(
    start: Model, training_set: TrainingSet, folder: Path, effort: float, progress: Progress
) -> Path:
    """Keeps the round with the best Dice on the held-out cases. Returns the model file."""
    predictor = from_model(start)
    if not isinstance(stumps := predictor.cascade.classifier, Stumps):
        raise InputError("Only an AdaBoost model can be fine-tuned. Train this one afresh.")
    numbers, held_out = training_set.split(HELD_OUT_FRACTION)
    record = {"effort": effort, **training_set.record(start)}
    if finished := claim_folder(folder, record, training_set.digest(numbers, held_out)):
        return finished
    examples, validation = (
        list(training_set.examples_with_progress(each, "Making examples", progress))
        for each in (numbers, training_set.for_validation(held_out))
    )

    rng, count = np.random.default_rng(training_set.seed), max(1, round(effort * STUMPS_PER_ROUND))
    each_count, predictors = SAMPLES_PER_ROUND // len(examples), {0: predictor}
    history = [Point(_STAGE, 0, np.nan, _loss(predictor, validation, start.voxel_mm))]
    drawn: list[Samples] = []
    for step in range(count, count * (ROUNDS + 1), count):
        miner = Miner(predictor.cascade, predictor.scaling.margin_for(FAINT_SCORE))
        for example in examples:
            progress(len(drawn) / (ROUNDS * len(examples)), "Boosting")
            drawn.append(draw_samples(example, miner.cascade.features, each_count, miner, rng))
        samples = Samples.concatenate(drawn)
        stumps = boost(stumps, samples.values, samples.is_instrument, count)
        predictors[step] = predictor = _replace_stumps(predictor, stumps, samples, validation)
        sides = examples[: len(validation)], validation
        training_loss, validation_loss = (_loss(predictor, side, start.voxel_mm) for side in sides)
        history.append(Point(_STAGE, step, training_loss, validation_loss))
        best = min(history, key=lambda point: point.validation_loss).step
        write_history(mark_kept(history, best), folder)

    model = to_model(predictors[best], start.voxel_mm, start.architecture, record)
    return finish_run(
        folder,
        replace(model, method=start.method, confidence=start.confidence, verifier=start.verifier),
    )


def _replace_stumps(
    predictor: ClassicPredictor, stumps: Stumps, samples: Samples, validation: list[Example]
) -> ClassicPredictor:
    """The predictor with a threshold and floors to suit these stumps."""
    values = samples.values[:, samples.is_instrument]
    prominences = samples.prominences[samples.is_instrument]
    draft = replace(predictor.cascade, classifier=stumps)
    lenient = draft.fit_floors(values, prominences, 0, LOSS_PER_STAGE)
    _, even_margin = LabelledMargins.of(lenient, validation).best_f_score()
    scaling = replace(predictor.scaling, even_margin=even_margin)
    cascade = draft.fit_floors(values, prominences, scaling.margin_for(FAINT_SCORE), LOSS_PER_STAGE)
    # A few volumes do not show how faint an instrument can be.
    cascade.floors[0] = min(cascade.floors[0], draft.floors[0])
    return replace(predictor, cascade=cascade, scaling=scaling)


def _loss(predictor: ClassicPredictor, examples: list[Example], voxel_mm: float) -> float:
    """Of the scores as the fitter gets them, so that a round must suit the cluster weights too."""
    confusions = [
        Confusion.of(predictor.score(example.grid(voxel_mm)).echo > 0.5, example.mask)
        for example in examples
    ]
    return 1 - Confusion(*map(sum, zip(*confusions, strict=True))).dice
