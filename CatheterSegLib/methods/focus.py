"""Some methods interpolate the grid themselves: only where it is worth it, or on a device."""

from collections.abc import Iterator
from typing import Protocol, runtime_checkable

from ..core.probability_maps import ProbabilityMaps
from ..preprocessing.grid import Grid, LazyGrid, Steer
from ..utils.progress import Progress
from .registry import Predictor


@runtime_checkable
class Focusing(Protocol):
    """A `Predictor` that does."""

    def focus(
        self, grid: LazyGrid, progress: Progress, steer: Steer
    ) -> Iterator[tuple[Grid, ProbabilityMaps]]:
        """As `looks_at`."""


def looks_at(
    predictor: Predictor, grid: LazyGrid, progress: Progress, steer: Steer
) -> Iterator[tuple[Grid, ProbabilityMaps]]:
    """One look or more, each more thorough than the last: a box of the grid, and its scores."""
    if isinstance(predictor, Focusing):
        yield from predictor.focus(grid, progress, steer)
    else:
        whole = grid.fill()
        yield whole, predictor.score(whole, progress)
