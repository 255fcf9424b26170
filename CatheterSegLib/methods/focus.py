"""Some methods can tell, from a coarse look, which part of a grid is worth interpolating."""

from collections.abc import Iterator
from typing import Protocol, runtime_checkable

from ..core.probability_maps import ProbabilityMaps
from ..preprocessing.grid import Grid, LazyGrid, Steer
from ..utils.progress import Progress
from .registry import Predictor


@runtime_checkable
class Focusing(Protocol):
    """A `Predictor` that can."""

    def focus(
        self, grid: LazyGrid, progress: Progress, steer: Steer
    ) -> Iterator[tuple[Grid, ProbabilityMaps]]:
        """As `looks_at`."""


def looks_at(
    predictor: Predictor, grid: Grid | LazyGrid, progress: Progress, steer: Steer
) -> Iterator[tuple[Grid, ProbabilityMaps]]:
    """One look or more, each more thorough than the last: a box of the grid, and its scores."""
    if isinstance(predictor, Focusing):
        lazy = LazyGrid.of(grid) if isinstance(grid, Grid) else grid
        yield from predictor.focus(lazy, progress, steer)
    else:
        whole = grid if isinstance(grid, Grid) else grid.fill()
        yield whole, predictor.score(whole, progress)
