"""What a method sees in a working grid, before any curve is fitted."""

from collections.abc import Callable
from dataclasses import dataclass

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

    @property
    def axis_or_echo(self) -> np.ndarray:
        """The scores that curves follow."""
        return self.echo if self.axis is None else self.axis

    def map(self, change: Callable[[np.ndarray], np.ndarray]) -> "ProbabilityMaps":
        """New maps, with `change` applied to each one that is there."""
        axis, tip = (None if scores is None else change(scores) for scores in (self.axis, self.tip))
        return ProbabilityMaps(change(self.echo), axis, tip)
