"""From a recipe to a classic model: learn, mine false alarms, learn again, and calibrate."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict
from pathlib import Path

import numpy as np

from ..calibration import with_calibrated_confidence
from ..corpus import Corpus
from ..errors import InputError
from ..examples import WHITE, Example
from ..fitting.ransac import spd_ransac
from ..fitting.sparse import FAINT_SCORE
from ..io.atomic import atomically
from ..io.models import write_model
from ..io.runs import claim_folder
from ..progress import Progress, silent
from .cascade import Cascade
from .classifiers import Linear
from .clusters import Clusters
from .estimators import fit_cluster_judge, fit_odds
from .features import FeatureImage
from .learning import learn
from .recipe import ClassicRecipe
from .samples import Samples, draw_samples
from .scorer import ClassicScorer, Odds, find_clusters, weighed_evidence

ROUNDS = 3
SAMPLES_PER_ROUND = 5000
"""Of each class."""
# With few cases, every round uses them all. With many, each round has its own.
FEWEST_CASES_PER_ROUND = 30
# A volume holds thousands of instrument voxels but only a cluster or two, so half are held out.
HELD_OUT_SHARE = 0.5
THRESHOLD_CASES = 40
CONFIDENCE_CASES = 70
# A cluster is true if this share of it is instrument. Ring-down often makes up the rest.
TRUE_SHARE = 0.3
# The share of instrument voxels that each stage may drop. On real echo it drops several times more.
LOSS_PER_STAGE = 0.0003


def train(
    recipe: ClassicRecipe,
    folder: Path,
    progress: Progress = silent,
    volume_paths: Sequence[Path] = (),
) -> Path:
    """Train in `folder`, going on from any interrupted run there. Returns the model file."""
    corpus = Corpus(
        recipe.voxel_mm, recipe.cases, tuple(volume_paths), recipe.seed, folder / "examples"
    )
    record = {**asdict(recipe), "own_cases": len(volume_paths)}
    claim_folder(folder, record)

    def examples(numbers: Sequence[int], step: str) -> Iterator[Example]:
        for done, example in enumerate(corpus.examples(numbers)):
            progress(done / len(numbers), step)
            yield example

    numbers, held_out = corpus.split(HELD_OUT_SHARE)
    per_round = max(-(-len(numbers) // ROUNDS), min(len(numbers), FEWEST_CASES_PER_ROUND))
    drawn: list[Samples] = []
    for index, batch in enumerate(np.resize(numbers, (ROUNDS, per_round)).tolist(), start=1):
        path = folder / f"round-{index}.npz"
        if not path.exists():
            miner = learn(recipe, drawn).miner() if drawn else None
            rng, count = np.random.default_rng([recipe.seed, index]), SAMPLES_PER_ROUND // per_round
            parts = [
                draw_samples(example, recipe.features(), max(count, 10), miner, rng)
                for example in examples(batch, f"Sampling, round {index} of {ROUNDS}")
            ]
            with atomically(path) as draft:
                np.savez(draft, **vars(Samples.joined(parts)))
        with np.load(path) as file:
            drawn.append(Samples(**file))

    learnt = learn(recipe, drawn)
    lenient = learnt.cascade(least_margin=0)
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


def _fit_odds(cascade: Cascade, examples: Iterable[Example]) -> Odds:
    margins, truths = [], []
    for example in examples:
        verdict = cascade.margins(FeatureImage(example.image / np.float32(WHITE)))
        margins.append(verdict.values)
        truths.append(example.truth[tuple(verdict.index_kji.T)] > 127)
    if not (is_instrument := np.concatenate(truths)).any():
        raise InputError("The held-out cases show no instrument. Add cases, or change the seed.")
    return Odds(*fit_odds(np.concatenate(margins), is_instrument))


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
