"""Scoring a volume with a classic model: voxel margins, then scores, then cluster weights."""

from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit, logit

from ...core.probability_maps import ProbabilityMaps
from ...preprocessing.grid import Grid
from ...utils.progress import Progress, silent
from .cascade import Cascade, Margins
from .classifiers import Linear
from .clusters import Clusters
from .features import FeatureImage


@dataclass(frozen=True)
class PlattScaling:
    """Turns margins into scores."""

    even_margin: float
    sharpness: float

    def scores(self, margins: Margins, shape: tuple[int, ...]) -> np.ndarray:
        """A volume of scores from 0 to 1, with 0 where the cascade dropped a voxel."""
        scores = np.zeros(shape, np.float32)
        log_odds = self.sharpness * (margins.values - self.even_margin)
        scores[tuple(margins.index_kji.T)] = expit(log_odds)
        return scores

    def margin_for(self, score: float) -> float:
        """The margin that earns this score: the inverse of `scores`."""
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
    """The clusters' scores on the grid, faded where the cluster classifier doubts them."""
    return ProbabilityMaps(
        clusters.reweight(cluster_classifier.margins(cluster_features), grid.voxels.shape)
    )


@dataclass(frozen=True, eq=False)
class ClassicPredictor:
    """A voxel classifier, followed by a classifier of the clusters that it marks."""

    cascade: Cascade
    scaling: PlattScaling
    cluster_classifier: Linear
    device: str = "cpu"
    weighs_clusters: bool = True

    def without(self, additions: Collection[str]) -> "ClassicPredictor":
        """The same, without our "cascade", our weighing of "clusters", or both."""
        cascade = self.cascade.without_rejection() if "cascade" in additions else self.cascade
        return replace(self, cascade=cascade, weighs_clusters="clusters" not in additions)

    def score(self, grid: Grid, progress: Progress = silent) -> ProbabilityMaps:
        """Echo scores only, which are 0 outside the clusters."""
        if not self.weighs_clusters:
            margins = self.cascade.margins(FeatureImage(grid.voxels), progress)
            return ProbabilityMaps(self.scaling.scores(margins, grid.voxels.shape))
        clusters, cluster_features = find_clusters(grid, self.cascade, self.scaling, progress)
        return reweight_clusters(grid, clusters, cluster_features, self.cluster_classifier)
