"""A volume's echo on a scale from 0 to 1, whatever its type and its units."""

from typing import NamedTuple

import numpy as np

from ..core.volume import Volume
from ..preprocessing.intensity import as_numbers, black_level, grey_at, white_level

_STEP_MM = 4.0
_BINS = 64


class GreyScale(NamedTuple):
    """The levels that matter in a volume. Frames of one recording can share them."""

    black: float
    white: float
    tissue: float
    """From 0 to 1: the level that best parts tissue from blood."""

    @classmethod
    def of(cls, volume: Volume) -> "GreyScale":
        """Judge them from a few thousand voxels."""
        voxels = as_numbers(np.ascontiguousarray(volume.thumbnail(_STEP_MM).voxels))
        black = black_level(voxels)
        white = white_level(voxels, black)
        return cls(black, white, _otsu((voxels[voxels > black] - black) / (white - black)))

    def scale(self, levels: np.ndarray) -> np.ndarray:
        """A volume's own levels as float32 from 0 to 1. What is no number is black."""
        grey = (levels.astype(np.float32) - self.black) / (self.white - self.black)
        return np.nan_to_num(grey, copy=False, posinf=0).clip(0, 1)

    def sample(self, volume: Volume, points_ras: np.ndarray) -> np.ndarray:
        """The volume's own levels at `[..., 3]` points, as float32. Outside it, they are black."""
        if volume.voxels.dtype != np.uint8:
            volume = volume.around(points_ras.reshape(-1, 3))
            volume = volume.with_voxels(as_numbers(volume.voxels, self.black))
        return grey_at(volume, points_ras, self.black)


def _otsu(grey: np.ndarray) -> float:
    counts, edges = np.histogram(grey.clip(0, 1), _BINS, (0, 1))
    below, moments = counts.cumsum(dtype=float), (counts * edges[1:]).cumsum()
    between = (moments[-1] * below - moments * below[-1]) ** 2
    return float(edges[1:][(between / np.maximum(below * (below[-1] - below), 1)).argmax()])
