"""What a method sees in a working grid, before any curve is fitted."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np


@dataclass(frozen=True, eq=False)
class ProbabilityMaps:
    """Scores from 0 to 1 for each voxel, read as probabilities. Only `echo` is required."""

    echo: np.ndarray
    """The voxel is in an instrument's visible echo. Masks are drawn from this."""
    axis: np.ndarray | None = None
    """It is on a device's centreline. Curves follow this, or else the middle of the echo."""
    tip: np.ndarray | None = None
    """It is at a tip. Without this, the tip is chosen from the image."""
    features_at: Callable[[np.ndarray], np.ndarray] | None = None
    """A row of a network's hidden features for each point (k, j, i)."""

    @property
    def axis_or_echo(self) -> np.ndarray:
        """The scores that curves follow."""
        return self.echo if self.axis is None else self.axis

    def map(self, change: Callable[[np.ndarray], np.ndarray]) -> "ProbabilityMaps":
        """New maps, with `change` applied to each one that is there."""
        axis, tip = (None if scores is None else change(scores) for scores in (self.axis, self.tip))
        return ProbabilityMaps(change(self.echo), axis, tip, self.features_at)

    def place_in(self, shape: tuple[int, ...], start_kji: np.ndarray) -> "ProbabilityMaps":
        """The maps of a larger grid, in which these start at `start_kji`. The rest scores 0."""
        pads = np.column_stack([start_kji, shape - start_kji - self.echo.shape])
        placed = self.map(lambda scores: np.pad(scores, pads))
        if (features_at := self.features_at) is None:
            return placed
        return replace(placed, features_at=lambda points_kji: features_at(points_kji - start_kji))
