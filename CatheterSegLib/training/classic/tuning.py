"""Fine-tuning a classic model: more stumps on the features that it reads, and a new threshold.

Its cluster weights and its confidence stay: a few volumes hold too few clusters to refit them.
"""

from dataclasses import replace
from pathlib import Path

import numpy as np

from ...evaluation.overlap import Confusion
from ...fitting.sparse import FAINT_SCORE
from ...io.models import Model, write_model
from ...methods.classic.cascade import LOSS_PER_STAGE
from ...methods.classic.classifiers import Stumps
from ...methods.classic.scorer import ClassicScorer
from ...utils.errors import InputError
from ...utils.progress import Progress
from ..common.corpus import Corpus
from ..common.examples import Example
from ..common.history import Point, with_kept, write_history
from ..common.runs import claim_folder
from .boosting import boosted
from .samples import Miner, Samples, draw_samples
from .validation import Verdicts

ROUNDS = 4
STUMPS_PER_ROUND = 10
SAMPLES_PER_ROUND = 4000
HELD_OUT_SHARE = 0.2
_STAGE = "Boosting (loss: 1 - Dice)"


def fine_tune(
    start: Model, corpus: Corpus, folder: Path, effort: float, progress: Progress
) -> Path:
    """Keeps the round with the best Dice on the held-out cases. Returns the model file."""
    scorer = ClassicScorer.from_model(start)
    if not isinstance(stumps := scorer.cascade.classifier, Stumps):
        raise InputError("Only an AdaBoost model can be fine-tuned. Train this one afresh.")
    numbers, held_out = corpus.split(HELD_OUT_SHARE)
    record = {"effort": effort, **corpus.record(start)}
    claim_folder(folder, {**record, "split": corpus.digest(numbers, held_out)})
    if (folder / "model.npz").exists():
        return folder / "model.npz"
    examples, validation = (
        list(corpus.reported(each, "Making examples", progress))
        for each in (numbers, corpus.for_validation(held_out))
    )

    rng, count = np.random.default_rng(corpus.seed), max(1, round(effort * STUMPS_PER_ROUND))
    each_count, scorers = SAMPLES_PER_ROUND // len(examples), {0: scorer}
    history = [Point(_STAGE, 0, np.nan, _loss(scorer, validation, start.voxel_mm))]
    drawn: list[Samples] = []
    for step in range(count, count * (ROUNDS + 1), count):
        miner = Miner(scorer.cascade, scorer.odds.margin_for(FAINT_SCORE))
        for example in examples:
            progress(len(drawn) / (ROUNDS * len(examples)), "Boosting")
            drawn.append(draw_samples(example, miner.cascade.features, each_count, miner, rng))
        samples = Samples.joined(drawn)
        stumps = boosted(stumps, samples.values, samples.is_instrument, count)
        scorers[step] = scorer = _with_stumps(scorer, stumps, samples, validation)
        sides = examples[: len(validation)], validation
        training_loss, validation_loss = (_loss(scorer, side, start.voxel_mm) for side in sides)
        history.append(Point(_STAGE, step, training_loss, validation_loss))
        best = min(history, key=lambda point: point.validation_loss).step
        write_history(with_kept(history, best), folder)

    model = scorers[best].to_model(start.voxel_mm, start.architecture, record)
    write_model(replace(model, confidence=start.confidence), folder / "model.npz")
    return folder / "model.npz"


def _with_stumps(
    scorer: ClassicScorer, stumps: Stumps, samples: Samples, validation: list[Example]
) -> ClassicScorer:
    """The scorer with a threshold and floors to suit these stumps."""
    values = samples.values[:, samples.is_instrument]
    prominences = samples.prominences[samples.is_instrument]
    draft = replace(scorer.cascade, classifier=stumps)
    lenient = draft.with_floors(values, prominences, 0, LOSS_PER_STAGE)
    _, even_margin = Verdicts.of(lenient, validation).best_f_score()
    odds = replace(scorer.odds, even_margin=even_margin)
    cascade = draft.with_floors(values, prominences, odds.margin_for(FAINT_SCORE), LOSS_PER_STAGE)
    # A few volumes do not show how faint an instrument can be.
    cascade.floors[0] = min(cascade.floors[0], draft.floors[0])
    return replace(scorer, cascade=cascade, odds=odds)


def _loss(scorer: ClassicScorer, examples: list[Example], voxel_mm: float) -> float:
    """Of the scores as the fitter gets them, so that a round must suit the cluster weights too."""
    confusions = [
        Confusion.of(scorer.score(example.grid(voxel_mm)).echo > 0.5, example.truth > 127)
        for example in examples
    ]
    return 1 - Confusion(*map(sum, zip(*confusions, strict=True))).dice
