"""The studies of voxel classifiers in Yang et al. 2019, section 3.2, by the paper's protocol.

Samples are balanced, and there is no mining, cascade, cluster weighting or fitting. So all arms
can share their samples and their features, and differ in nothing but what is studied.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

import numpy as np
from scipy.special import expit

from ..core.result import Result
from ..core.volume import Volume
from ..dataset.problems import Problems
from ..io.cases import CaseFiles
from ..methods.classic.cascade import prominence
from ..methods.classic.classifiers import CLASSIFIERS, Classifier
from ..methods.classic.features import FAMILIES, PAPER_SCALES, FeatureImage, Scales, list_features
from ..preprocessing.grid import Grid, to_working_grid
from ..training.classic.recipe import ClassicRecipe
from ..training.classic.samples import Samples, draw_samples
from ..training.classic.validation import LabelledMargins
from ..training.common.training_set import TrainingSet
from ..utils.errors import InputError
from ..utils.progress import Progress
from ..workbench.compared_methods import Answer
from .setting import Setting

SAMPLES = 10_000
"""Of each class."""
THRESHOLD_SAMPLES = 400_000
HELD_OUT_FRACTION = 0.3
# Less prominent voxels are blood or flat tissue. Every arm calls them background.
MIN_PROMINENCE = 0.1
_RECIPE = ClassicRecipe()
_FAMILIES = PAPER_SCALES | {"frangi": FAMILIES["frangi"].paper_scales}
_FEATURES = list_features(_FAMILIES)


def scales(setting: Setting) -> list["VoxelClassifier"]:
    """As the paper names them, SS-n is the single scale n, and MS-n is all scales up to n."""
    choices: dict[str, Scales] = {}
    for family, sizes in PAPER_SCALES.items():
        choices |= {f"{family} SS-{size}": {family: [size]} for size in sizes}
        choices |= {f"{family} MS-{n}": {family: [s for s in sizes if s <= n]} for n in sizes[1:]}
    return [_learn(name, setting, choice) for name, choice in choices.items()]


def families(setting: Setting) -> list["VoxelClassifier"]:
    """AdaBoost on all the families of features together, on each alone, and on Frangi's filter."""
    choices = {"fusion": PAPER_SCALES} | {name: {name: s} for name, s in _FAMILIES.items()}
    return [_learn(name, setting, choice) for name, choice in choices.items()]


def classifiers(setting: Setting) -> list["VoxelClassifier"]:
    """Each kind of classifier, on all the features at the paper's scales."""
    return [_learn(name, setting, PAPER_SCALES, name) for name in CLASSIFIERS]


@dataclass(eq=False)
class VoxelClassifier:
    """An arm that thresholds a classifier's margins into a mask, and fits no curve."""

    name: str
    rows: list[int]
    """The features that the classifier reads."""
    classifier: Classifier
    threshold: float
    facts: dict[str, Any]

    def provenance(self) -> dict[str, Any]:
        """The kind of classifier, and how many features, cases and samples it learnt from."""
        return self.facts

    def check(self, cases: Sequence[CaseFiles], problems: Problems) -> None:
        """It has learnt only from simulation and from other folds."""

    def answer(self, _files: CaseFiles, volume: Volume, _progress: Progress) -> Answer:
        """The mask and the voxel scores, on the volume's own grid."""
        grid, index_kji, values = _measure(volume)
        scores = np.zeros(grid.voxels.shape, np.float32)
        margins = self.classifier.margins(values[self.rows])
        scores[tuple(index_kji.T)] = expit(margins - self.threshold)
        on_volume = grid.with_voxels(scores).resample_like(volume)
        result = Result((on_volume.voxels > 0.5).astype(np.uint8), volume.ijk_to_ras, (), {})
        return Answer(result, voxel_scores=on_volume, has_curves=False)


def _learn(
    name: str, setting: Setting, scales: Scales, classifier: str = "adaboost"
) -> VoxelClassifier:
    from ..training.classic.learning import learn

    balanced, held_out, facts = _samples(setting)
    setting.progress(0.0, f"Training {name}")
    recipe = ClassicRecipe(classifier, scales, seed=setting.seed)
    offered = balanced.values[list(map(_FEATURES.index, recipe.features()))]
    draft = learn(recipe, [replace(balanced, values=offered)]).draft
    rows = list(map(_FEATURES.index, draft.features))
    margins = draft.classifier.margins(held_out.values[rows])
    min_margin = LabelledMargins(margins, held_out.is_instrument).best_f_score()[1]
    facts = {"classifier": classifier, "features": len(offered), **facts}
    return VoxelClassifier(name, rows, draft.classifier, min_margin - 1e-3, facts)


@lru_cache(maxsize=1)
def _samples(setting: Setting) -> tuple[Samples, Samples, dict[str, Any]]:
    """Balanced ones to learn from, and held-out ones in their true ratio to set a threshold on."""
    simulated = _RECIPE.cases if setting.simulated is None else setting.simulated
    training_set = TrainingSet(_RECIPE.voxel_mm, simulated, setting.training_cases, setting.seed)
    numbers, held_out = training_set.split(HELD_OUT_FRACTION)
    rng = np.random.default_rng(setting.seed)
    count = int((setting.effort or 1) * SAMPLES / len(numbers))
    balanced = Samples.concatenate(
        [
            draw_samples(example, _FEATURES, max(count, 10), None, rng)
            for example in training_set.examples_with_progress(
                numbers, "Sampling", setting.progress
            )
        ]
    )
    parts = []
    for example in training_set.examples_with_progress(
        held_out, "Sampling held-out volumes", setting.progress
    ):
        image = FeatureImage(example.brightness)
        index_kji = rng.permutation(_candidates_kji(image))[: THRESHOLD_SAMPLES // len(held_out)]
        is_instrument = example.mask[tuple(index_kji.T)]
        parts.append(Samples(image.measure(_FEATURES, index_kji), np.empty(0), is_instrument))
    if not any(part.is_instrument.any() for part in parts):
        raise InputError("The held-out volumes show no instrument. Simulate more of them.")
    facts = {"simulated": simulated, "own cases": len(training_set.own)}
    return balanced, Samples.concatenate(parts), {**facts, "samples": len(balanced.is_instrument)}


@lru_cache(maxsize=1)
def _measure(volume: Volume) -> tuple[Grid, np.ndarray, np.ndarray]:
    """Every feature of a volume's candidate voxels, kept while the arms take their turns."""
    grid = to_working_grid(volume, _RECIPE.voxel_mm)
    index_kji = _candidates_kji(image := FeatureImage(grid.voxels))
    return grid, index_kji, image.measure(_FEATURES, index_kji)


def _candidates_kji(image: FeatureImage) -> np.ndarray:
    return np.argwhere(prominence(image) > MIN_PROMINENCE)
