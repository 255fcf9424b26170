"""The voxels that a classifier learns from: instruments, tissue, and its own false alarms."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...methods.classic.cascade import Cascade, prominence
from ...methods.classic.features import Feature, FeatureImage
from ..common.examples import Example

# An instrument voxel is the likelier to be drawn the more prominent it is, up to here. What
# cannot be told from tissue would only teach the classifier to mark tissue.
PLAIN_PROMINENCE = 0.4
# Below this lies blood, which teaches nothing.
TISSUE_PROMINENCE = 0.03


@dataclass(frozen=True, eq=False)
class Samples:
    """Labelled voxels with their features, from any number of examples."""

    values: np.ndarray
    """`[feature, voxel]`."""
    prominences: np.ndarray
    is_instrument: np.ndarray

    @classmethod
    def concatenate(cls, parts: Sequence["Samples"]) -> "Samples":
        """The voxels of all the parts, which must have the same features."""
        return cls(*map(np.hstack, zip(*(vars(part).values() for part in parts), strict=True)))


@dataclass(frozen=True, eq=False)
class Miner:
    """The classifier so far. Background that earns `hard_margin` is worth learning from."""

    cascade: Cascade
    hard_margin: float


def draw_samples(
    example: Example,
    features: list[Feature],
    count: int,
    miner: Miner | None,
    rng: np.random.Generator,
) -> Samples:
    """About `count` voxels of each class. Voxels that are partly instrument are in neither."""
    image = FeatureImage(example.brightness)
    prominences = prominence(image)
    instrument_kji = _subsample(np.argwhere(example.mask), 2 * count, rng)
    thresholds = rng.uniform(0, PLAIN_PROMINENCE, len(instrument_kji))
    instrument_kji = instrument_kji[prominences[tuple(instrument_kji.T)] > thresholds]

    if miner is None:
        candidates_kji = np.argwhere(prominences > TISSUE_PROMINENCE)
    else:
        margins = miner.cascade.margins(image)
        candidates_kji = margins.index_kji[margins.values >= miner.hard_margin]
    background_kji = _subsample(
        candidates_kji[example.truth[tuple(candidates_kji.T)] == 0], count, rng
    )
    return _measure(image, prominences, features, instrument_kji, background_kji)


def draw_at_random(
    example: Example, features: list[Feature], count: int, rng: np.random.Generator
) -> Samples:
    """The paper's sample: up to `count` instrument voxels, and as many others from the sector."""
    image, instrument_kji = FeatureImage(example.brightness), np.argwhere(example.mask)
    instrument_kji = _subsample(instrument_kji, count, rng)
    others_kji = np.argwhere(~example.mask & (example.image > 0))
    others_kji = _subsample(others_kji, len(instrument_kji), rng)
    return _measure(image, prominence(image), features, instrument_kji, others_kji)


def _measure(
    image: FeatureImage,
    prominences: np.ndarray,
    features: list[Feature],
    instrument_kji: np.ndarray,
    background_kji: np.ndarray,
) -> Samples:
    index_kji = np.concatenate([instrument_kji, background_kji])
    is_instrument = np.arange(len(index_kji)) < len(instrument_kji)
    return Samples(
        image.measure(features, index_kji), prominences[tuple(index_kji.T)], is_instrument
    )


def _subsample(index_kji: np.ndarray, max_count: int, rng: np.random.Generator) -> np.ndarray:
    return rng.choice(index_kji, min(max_count, len(index_kji)), replace=False)
