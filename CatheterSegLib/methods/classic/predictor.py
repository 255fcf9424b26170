"""Scoring a volume with a classic model, and that model's layout in a file."""

from dataclasses import dataclass, fields
from typing import Any

import numpy as np
from scipy.special import expit, logit

from ...core.probability_maps import ProbabilityMaps
from ...io.models import Model
from ...preprocessing.grid import Grid
from ...utils.errors import ModelError
from ...utils.progress import Progress, silent
from .cascade import Cascade, Margins
from .classifiers import CLASSIFIERS, Linear
from .clusters import OWN_FEATURES, Clusters
from .features import Feature, FeatureImage, list_features


@dataclass(frozen=True)
class PlattScaling:
    """Turns margins into scores."""

    even_margin: float
    sharpness: float

    def scores(self, margins: Margins, shape: tuple[int, ...]) -> np.ndarray:
        scores = np.zeros(shape, np.float32)
        log_odds = self.sharpness * (margins.values - self.even_margin)
        scores[tuple(margins.index_kji.T)] = expit(log_odds)
        return scores

    def margin_for(self, score: float) -> float:
        return float(self.even_margin + logit(score) / self.sharpness)


def find_clusters(
    grid: Grid, cascade: Cascade, scaling: PlattScaling, progress: Progress = silent
) -> tuple[Clusters, np.ndarray]:
    """The clusters of voxels that score well, and their features."""
    image = FeatureImage(grid.voxels)
    margins = cascade.margins(image, lambda done, step: progress(0.1 + 0.7 * done, step))
    clusters = Clusters.of(scaling.scores(margins, grid.voxels.shape))
    return clusters, clusters.features(grid, image.measure(cascade.features, clusters.index_kji))


def reweight_clusters(
    grid: Grid, clusters: Clusters, cluster_features: np.ndarray, cluster_classifier: Linear
) -> ProbabilityMaps:
    return ProbabilityMaps(
        clusters.reweight(cluster_classifier.margins(cluster_features), grid.voxels.shape)
    )


@dataclass(frozen=True, eq=False)
class ClassicPredictor:
    cascade: Cascade
    scaling: PlattScaling
    cluster_classifier: Linear
    device: str = "cpu"

    def score(self, grid: Grid, progress: Progress = silent) -> ProbabilityMaps:
        clusters, cluster_features = find_clusters(grid, self.cascade, self.scaling, progress)
        return reweight_clusters(grid, clusters, cluster_features, self.cluster_classifier)

    def to_model(self, voxel_mm: float, design: dict[str, Any], training: dict[str, Any]) -> Model:
        """`design` names the `classifier`, and the `scales` from which it chose its features."""
        cascade, scaling = self.cascade, self.scaling
        arrays = {"typical": cascade.typical, "floors": cascade.floors}
        for prefix, part in (("voxels", cascade.classifier), ("clusters", self.cluster_classifier)):
            arrays |= {f"{prefix}.{name}": array for name, array in vars(part).items()}
        design, threshold = {**design, "features": cascade.features}, expit(scaling.even_margin)
        return Model(
            "classic", voxel_mm, float(threshold), scaling.sharpness, design, training, arrays
        )

    @classmethod
    def from_model(cls, model: Model) -> "ClassicPredictor":
        def arrays(prefix: str, kind: type) -> list[np.ndarray]:
            return [model.arrays[f"{prefix}.{field.name}"] for field in fields(kind)]

        try:
            features = [Feature(*entry) for entry in model.architecture["features"]]
            kind = CLASSIFIERS[model.architecture["classifier"]]
            classifier = kind(*arrays("voxels", kind))
            cascade = Cascade(features, classifier, model.arrays["typical"], model.arrays["floors"])
            scaling = PlattScaling(float(logit(model.threshold)), float(model.sharpness))
            predictor = cls(cascade, scaling, Linear(*arrays("clusters", Linear)))
            is_whole = set(features) <= set(list_features(model.architecture["scales"]))
            if is_whole and predictor._passes_a_trial():
                return predictor
        except (AttributeError, LookupError, TypeError, ValueError):
            pass
        raise ModelError("The model's arrays do not fit its features and its classifier.")

    def _passes_a_trial(self) -> bool:
        """Whether every array can be used, and gives numbers."""
        cascade = self.cascade
        voxels = cascade.without_rejection().margins(FeatureImage(np.ones((2, 2, 2)))).values
        clusters = self.cluster_classifier.margins(
            np.ones((OWN_FEATURES + len(cascade.features), 1))
        )
        numbers = np.concatenate([voxels, clusters, cascade.floors, [self.scaling.margin_for(0.1)]])
        return len(voxels) == 8 and bool(np.isfinite(numbers).all())
