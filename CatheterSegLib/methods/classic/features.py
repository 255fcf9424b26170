"""The families of features at their scales, measured only where they are asked for."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple

import numpy as np

from ...utils.errors import InputError
from .cubes import MAX_SIDE, Cubes
from .gabor import gabor_at
from .hessian import hessian_at, objectness, smooth
from .log_gabor import DIRECTIONS_KJI, log_gabor_at

SIGMAS_PER_SCALE = 2
"""Most of the paper's voxels are half the size of ours, so this keeps its sigmas in mm."""
_STATISTICS = (Cubes.mean, Cubes.deviation, Cubes.maximum, Cubes.minimum, Cubes.entropy)

Scales = Mapping[str, Sequence[int]]
"""The families to use, each with its scales in voxels."""


class Feature(NamedTuple):
    """One number for each voxel: output `part` of a family's filter, at a scale in voxels."""

    family: str
    scale: int
    part: int


class FeatureImage:
    """A working grid, with the filtering that its features share."""

    def __init__(self, voxels: np.ndarray) -> None:
        self.voxels = np.ascontiguousarray(voxels, np.float32)
        self._cubes = Cubes(self.voxels)
        self._smoothed: dict[int, np.ndarray] = {}

    def measure(self, features: Sequence[Feature], index_kji: np.ndarray) -> np.ndarray:
        """`[feature, voxel]`, as float32."""
        rows: list[np.ndarray] = []
        for (family, scale), group in groupby(features, lambda feature: feature[:2]):
            parts = [feature.part for feature in group]
            rows += list(FAMILIES[family].measure(self, scale, parts, index_kji))
        return np.array(rows, np.float32).reshape(len(features), len(index_kji))

    def smooth(self, scale: int) -> np.ndarray:
        """The image under this scale's Gaussian, kept for the next call."""
        if scale not in self._smoothed:
            self._smoothed[scale] = smooth(self.voxels, scale / SIGMAS_PER_SCALE)
        return self._smoothed[scale]

    def hessian(self, scale: int, index_kji: np.ndarray) -> np.ndarray:
        """`[element, voxel]`: the six second derivatives at this scale."""
        return hessian_at(self.smooth(scale), scale / SIGMAS_PER_SCALE, index_kji)

    def _hessian_elements(self, scale: int, parts: list[int], index_kji: np.ndarray) -> np.ndarray:
        return _from_strongest(self.hessian(scale, index_kji), parts)

    def _objectness(self, scale: int, parts: list[int], index_kji: np.ndarray) -> np.ndarray:
        return objectness(self.hessian(scale, index_kji))[parts]

    def _frangi(self, scale: int, _parts: list[int], index_kji: np.ndarray) -> np.ndarray:
        return self._objectness(scale, [1], index_kji)

    def _statistics(self, scale: int, parts: list[int], index_kji: np.ndarray) -> np.ndarray:
        if scale == 1:
            return self.voxels[tuple(index_kji.T)][None]
        return np.array([_STATISTICS[part](self._cubes, scale, index_kji) for part in parts])

    def _log_gabor(self, scale: int, parts: list[int], index_kji: np.ndarray) -> np.ndarray:
        return _around_strongest(log_gabor_at(self.voxels, scale, index_kji), parts)

    def _gabor(self, scale: int, parts: list[int], index_kji: np.ndarray) -> np.ndarray:
        return _around_strongest(gabor_at(self.voxels, scale, index_kji), parts)


@dataclass(frozen=True)
class Family:
    """One kind of filter: how to measure it, and the scales at which the paper does."""

    measure: Callable[[FeatureImage, int, list[int], np.ndarray], np.ndarray]
    parts: int
    """How many features it has at each scale."""
    paper_scales: tuple[int, ...]


# Cheapest first, which is the order in which the cascade asks for them.
FAMILIES = {
    "frangi": Family(FeatureImage._frangi, 1, (3, 7, 11, 15)),
    "objectness": Family(FeatureImage._objectness, 3, (3, 7, 11, 15)),
    "hessian": Family(FeatureImage._hessian_elements, 6, (3, 7, 11, 15)),
    "statistics": Family(FeatureImage._statistics, len(_STATISTICS), (4, 8, 12)),
    "log-gabor": Family(FeatureImage._log_gabor, len(DIRECTIONS_KJI), (4, 7, 10)),
    "gabor": Family(FeatureImage._gabor, len(DIRECTIONS_KJI), (7,)),
}
BASELINE_FAMILIES = ("frangi", "gabor")
"""Earlier work's features, which the papers compare their own with."""
PAPER_SCALES = {n: each.paper_scales for n, each in FAMILIES.items() if n not in BASELINE_FAMILIES}
GREY_LEVEL = Feature("statistics", 1, 0)
"""The voxel itself is the mean of a cube of one."""


def list_features(scales: Scales) -> list[Feature]:
    """Every feature of these families at these scales."""
    if unknown := sorted(scales.keys() - FAMILIES.keys()):
        raise InputError(f"There is no family '{unknown[0]}'. Choose from: {', '.join(FAMILIES)}.")
    features = []
    for name in filter(scales.__contains__, FAMILIES):
        if not all(isinstance(s, int) and 2 <= s <= MAX_SIDE for s in scales[name]):
            raise InputError(
                f"Scales must be 2 to {MAX_SIDE} voxels, not {list(scales[name])} for {name}."
            )
        features += [GREY_LEVEL] * (name == GREY_LEVEL.family)
        parts = range(FAMILIES[name].parts)
        features += [Feature(name, s, part) for s in sorted(set(scales[name])) for part in parts]
    if not features:
        raise InputError("Choose at least one family of features, and a scale for it.")
    return features


def _around_strongest(responses: np.ndarray, parts: list[int]) -> np.ndarray:
    return _from_strongest(responses, np.subtract(parts, len(responses) // 2))


def _from_strongest(responses: np.ndarray, places: Sequence[int] | np.ndarray) -> np.ndarray:
    """The paper's circular shift: rows at these places after each column's largest in magnitude."""
    rows = (np.abs(responses).argmax(axis=0) + np.c_[places]) % len(responses)
    return np.take_along_axis(responses, rows, axis=0)
