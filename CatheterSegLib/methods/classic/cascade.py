"""Classifies a volume, dropping hopeless voxels before their dearer features are measured."""

from dataclasses import dataclass, replace
from itertools import accumulate, groupby, pairwise

import numpy as np

from ...utils.progress import Progress, silent
from .classifiers import Classifier, Values
from .features import Feature, FeatureImage

# The fraction of instrument voxels that each stage may drop. Real echo loses several times more.
LOSS_PER_STAGE = 0.0003
_BATCH_VOXELS = 500_000
# In noise nearly every voxel is prominent. Past this many, only the grid's best fifth goes on.
_ALWAYS_SIFTED = 400_000


def prominence(image: FeatureImage) -> np.ndarray:
    """High where a voxel is both bright and brighter than its surroundings."""
    return image.smooth(3) - 0.8 * image.smooth(7)


@dataclass(frozen=True, eq=False)
class Margins:
    """The classifier's margins at the voxels that were not dropped."""

    index_kji: np.ndarray
    values: np.ndarray


@dataclass(frozen=True, eq=False)
class Cascade:
    """The first stage looks at prominence alone. Each later one measures one more family.

    It then asks the classifier, with typical values standing in for the features still to come.
    """

    features: list[Feature]
    classifier: Classifier
    typical: np.ndarray
    """Each feature's median on instruments."""
    floors: np.ndarray
    """The least prominence, and then the least margin, with which a voxel passes each stage."""

    def fit_floors(
        self, values: np.ndarray, prominences: np.ndarray, min_margin: float, loss: float
    ) -> "Cascade":
        """Each stage drops the fraction `loss` of these instrument voxels above `min_margin`."""
        margins = self.classifier.margins(values)
        is_accepted = margins >= min(min_margin, margins.max())
        guesses = [self._guess(values[: stage.stop, is_accepted]) for stage in self._stages()]
        floors = np.quantile([prominences[is_accepted], *guesses[:-1]], loss, axis=1)
        return replace(self, floors=floors)

    def without_rejection(self) -> "Cascade":
        """The same classifier with no floors, so that every voxel gets a margin."""
        return replace(self, floors=np.full_like(self.floors, -np.inf))

    def margins(self, image: FeatureImage, progress: Progress = silent) -> Margins:
        """Classify the image. Only the voxels that pass every stage are returned."""
        candidates_kji = np.argwhere(self._is_prominent(prominence(image)))
        batches = np.array_split(candidates_kji, 1 + len(candidates_kji) // _BATCH_VOXELS)
        survivors = []
        for done, batch_kji in enumerate(batches):
            progress(done / len(batches), "Classifying voxels")
            survivors.append(self._sift(image, batch_kji))
        return Margins(*map(np.concatenate, zip(*survivors, strict=True)))

    def _is_prominent(self, prominences: np.ndarray) -> np.ndarray:
        passes = prominences >= self.floors[0]
        max_count = max(_ALWAYS_SIFTED, prominences.size // 5)
        if np.isfinite(self.floors[0]) and np.count_nonzero(passes) > max_count:
            return prominences > np.partition(prominences, -max_count, axis=None)[-max_count]
        return passes

    def _sift(self, image: FeatureImage, index_kji: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        rows: list[np.ndarray] = []
        for stage, floor in zip(self._stages(), [*self.floors[1:], -np.inf], strict=True):
            rows += list(image.measure(self.features[stage], index_kji))
            margins = self._guess(rows)
            passing = np.flatnonzero(margins >= floor)
            index_kji, rows = index_kji[passing], [row[passing] for row in rows]
        return index_kji, margins[passing]

    def _stages(self) -> list[slice]:
        sizes = [len(list(group)) for _, group in groupby(self.features, lambda f: f.family)]
        return [slice(*ends) for ends in pairwise(accumulate(sizes, initial=0))]

    def _guess(self, first_values: Values) -> np.ndarray:
        return self.classifier.margins([*first_values, *self.typical[len(first_values) :]])
