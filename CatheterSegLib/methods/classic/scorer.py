"""Scoring a volume with a classic model, and that model's layout in a file."""

from dataclasses import dataclass, fields
from typing import Any

import numpy as np
from scipy.special import expit, logit

from ...core.evidence import Evidence
from ...io.models import Model
from ...preprocessing.grid import Grid
from ...utils.errors import ModelError
from ...utils.progress import Progress, silent
from .cascade import Cascade, Margins
from .classifiers import CLASSIFIERS, Linear
from .clusters import OWN_TRAITS, Clusters
from .features import Feature, FeatureImage, list_features


@dataclass(frozen=True)
class Odds:
    """Turns margins into scores."""

    even_margin: float
    sharpness: float

    def scores(self, margins: Margins, shape: tuple[int, ...]) -> np.ndarray:
        scores = np.zeros(shape, np.float32)
        odds = self.sharpness * (margins.values - self.even_margin)
        scores[tuple(margins.index_kji.T)] = expit(odds)
        return scores

    def margin_for(self, score: float) -> float:
        return float(self.even_margin + logit(score) / self.sharpness)


def find_clusters(
    grid: Grid, cascade: Cascade, odds: Odds, progress: Progress = silent
) -> tuple[Clusters, np.ndarray]:
    """The clusters of voxels that score well, and their traits."""
    image = FeatureImage(grid.voxels)
    margins = cascade.margins(image, lambda done, step: progress(0.1 + 0.7 * done, step))
    clusters = Clusters.of(odds.scores(margins, grid.voxels.shape))
    return clusters, clusters.traits(grid, image.measure(cascade.features, clusters.index_kji))


def weighed_evidence(grid: Grid, clusters: Clusters, traits: np.ndarray, judge: Linear) -> Evidence:
    return Evidence(clusters.weighed(judge.margins(traits), grid.voxels.shape))


@dataclass(frozen=True, eq=False)
class ClassicScorer:
    cascade: Cascade
    odds: Odds
    cluster_judge: Linear
    device: str = "cpu"

    def score(self, grid: Grid, progress: Progress = silent) -> Evidence:
        clusters, traits = find_clusters(grid, self.cascade, self.odds, progress)
        return weighed_evidence(grid, clusters, traits, self.cluster_judge)

    def to_model(self, voxel_mm: float, design: dict[str, Any], training: dict[str, Any]) -> Model:
        """`design` names the `classifier`, and the `scales` from which it chose its features."""
        cascade, odds = self.cascade, self.odds
        arrays = {"typical": cascade.typical, "floors": cascade.floors}
        for prefix, part in (("voxels", cascade.classifier), ("clusters", self.cluster_judge)):
            arrays |= {f"{prefix}.{name}": array for name, array in vars(part).items()}
        design, threshold = {**design, "features": cascade.features}, expit(odds.even_margin)
        return Model(
            "classic", voxel_mm, float(threshold), odds.sharpness, design, training, arrays
        )

    @classmethod
    def from_model(cls, model: Model) -> "ClassicScorer":
        def arrays(prefix: str, kind: type) -> list[np.ndarray]:
            return [model.arrays[f"{prefix}.{field.name}"] for field in fields(kind)]

        try:
            features = [Feature(*entry) for entry in model.architecture["features"]]
            kind = CLASSIFIERS[model.architecture["classifier"]]
            classifier = kind(*arrays("voxels", kind))
            cascade = Cascade(features, classifier, model.arrays["typical"], model.arrays["floors"])
            odds = Odds(float(logit(model.threshold)), float(model.sharpness))
            scorer = cls(cascade, odds, Linear(*arrays("clusters", Linear)))
            is_whole = set(features) <= set(list_features(model.architecture["scales"]))
            if is_whole and scorer._passes_a_trial():
                return scorer
        except (AttributeError, LookupError, TypeError, ValueError):
            pass
        raise ModelError("The model's arrays do not fit its features and its classifier.")

    def _passes_a_trial(self) -> bool:
        """Whether every array can be used, and gives numbers."""
        cascade = self.cascade
        voxels = cascade.without_rejection().margins(FeatureImage(np.ones((2, 2, 2)))).values
        clusters = self.cluster_judge.margins(np.ones((OWN_TRAITS + len(cascade.features), 1)))
        numbers = np.concatenate([voxels, clusters, cascade.floors, [self.odds.margin_for(0.1)]])
        return len(voxels) == 8 and bool(np.isfinite(numbers).all())
