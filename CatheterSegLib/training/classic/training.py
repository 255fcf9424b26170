"""From a recipe to a classic model: learn, mine false alarms, learn again, and calibrate."""

from collections.abc import Iterable, Iterator
from dataclasses import asdict
from functools import partial
from pathlib import Path

import numpy as np

from ...dataset import Dataset
from ...fitting.ransac import spd_ransac
from ...fitting.sparse import FAINT_SCORE
from ...io.atomic import atomically
from ...io.models import write_model
from ...methods.classic.cascade import LOSS_PER_STAGE, Cascade
from ...methods.classic.classifiers import Linear
from ...methods.classic.clusters import Clusters
from ...methods.classic.scorer import ClassicScorer, Odds, find_clusters, weighed_evidence
from ...utils.errors import InputError
from ...utils.progress import Progress, silent
from ..common.calibration import with_calibrated_confidence
from ..common.corpus import Corpus
from ..common.examples import Example
from ..common.history import Point, with_kept, write_history
from ..common.runs import claim_folder
from .estimators import fit_cluster_judge, fit_odds
from .learning import Learnt, learn
from .recipe import ClassicRecipe
from .samples import Samples, draw_samples
from .validation import Verdicts

ROUNDS = 3
SAMPLES_PER_ROUND = 5000
"""Of each class."""
# With few cases, every round uses them all. With many, each round has its own.
FEWEST_CASES_PER_ROUND = 30
# A volume holds thousands of instrument voxels but only a cluster or two, so half are held out.
HELD_OUT_SHARE = 0.5
THRESHOLD_CASES = 40
CONFIDENCE_CASES = 70
CURVE_CASES = 4
# A cluster is true if this share of it is instrument. Ring-down often makes up the rest.
TRUE_SHARE = 0.3


def train(
    recipe: ClassicRecipe,
    folder: Path,
    progress: Progress = silent,
    cases: Dataset = (),
) -> Path:
    """Train in `folder`, going on from any interrupted run there. Returns the model file."""
    corpus = Corpus(recipe.voxel_mm, recipe.cases, cases, recipe.seed, folder / "examples")
    numbers, held_out = corpus.split(HELD_OUT_SHARE)
    record = {**asdict(recipe), **corpus.record()}
    claim_folder(folder, {**record, "split": corpus.digest(numbers, held_out)})
    if (folder / "model.npz").exists():
        return folder / "model.npz"
    examples = partial(corpus.reported, progress=progress)

    history: list[Point] = []
    for index, learnt in enumerate(_rounds(recipe, corpus, numbers, folder, progress), start=1):
        lenient = learnt.cascade(least_margin=0)
        training_loss, validation_loss = (
            1 - Verdicts.of(lenient, corpus.examples(side[:CURVE_CASES])).best_f_score()[0]
            for side in (numbers, corpus.for_validation(held_out))
        )
        history.append(Point("Rounds (loss: 1 - F1)", index, training_loss, validation_loss))
        write_history(with_kept(history, index), folder)

    odds = _fit_odds(lenient, examples(held_out[:THRESHOLD_CASES], "Setting the threshold"))
    cascade = learnt.cascade(odds.margin_for(FAINT_SCORE), LOSS_PER_STAGE)
    judge, found = _fit_judge(cascade, odds, examples(held_out, "Weighing clusters"), recipe)
    design = {name: record.pop(name) for name in ("classifier", "scales")}
    model = ClassicScorer(cascade, odds, judge).to_model(record.pop("voxel_mm"), design, record)

    # These examples' clusters are known already, which saves classifying their voxels again.
    known = iter(found[-CONFIDENCE_CASES:])
    model = with_calibrated_confidence(
        model,
        lambda grid: weighed_evidence(grid, *next(known), judge),
        spd_ransac,
        examples(held_out[-CONFIDENCE_CASES:], "Calibrating"),
    )
    write_model(model, folder / "model.npz")
    return folder / "model.npz"


def _rounds(
    recipe: ClassicRecipe, corpus: Corpus, numbers: list[int], folder: Path, progress: Progress
) -> Iterator[Learnt]:
    """The classifier after each round. The user's cases join every round, with half its samples."""
    own, simulated = corpus.own_and_simulated(numbers)
    per_round = max(-(-len(simulated) // ROUNDS), min(len(simulated), FEWEST_CASES_PER_ROUND))
    drawn: list[Samples] = []
    learnt = None
    for index, batch in enumerate(np.resize(simulated, (ROUNDS, per_round)).tolist(), start=1):
        path = folder / f"round-{index}.npz"
        if not path.exists():
            rng, step = np.random.default_rng([recipe.seed, index]), f"round {index} of {ROUNDS}"
            miner, sources = learnt and learnt.miner(), [each for each in (own, batch) if each]
            parts = []
            for source in sources:
                count = max(SAMPLES_PER_ROUND // (len(sources) * len(source)), 10)
                for example in corpus.reported(source, f"Sampling, {step}", progress):
                    parts.append(draw_samples(example, recipe.features(), count, miner, rng))
            with atomically(path) as draft:
                np.savez(draft, **vars(Samples.joined(parts)))
        with np.load(path) as file:
            drawn.append(Samples(**file))
        yield (learnt := learn(recipe, drawn))


def _fit_odds(cascade: Cascade, examples: Iterable[Example]) -> Odds:
    margins, is_instrument, _ = Verdicts.of(cascade, examples)
    if not is_instrument.any():
        raise InputError("The held-out cases show no instrument. Add cases, or change the seed.")
    return Odds(*fit_odds(margins, is_instrument))


def _fit_judge(
    cascade: Cascade, odds: Odds, examples: Iterable[Example], recipe: ClassicRecipe
) -> tuple[Linear, list[tuple[Clusters, np.ndarray]]]:
    """Also each example's clusters, with their traits."""
    found, shares = [], []
    for example in examples:
        clusters, traits = find_clusters(example.grid(recipe.voxel_mm), cascade, odds)
        found.append((clusters, traits))
        shares.append(clusters.means(example.truth[tuple(clusters.index_kji.T)] > 64))
    table = np.hstack([traits for _, traits in found])
    return fit_cluster_judge(table, np.concatenate(shares) > TRUE_SHARE), found
