"""Scoring a volume in three looks, each only in the cells around what the one before found."""

import sys
from collections.abc import Callable, Iterator
from functools import cache, partial
from operator import attrgetter

import numpy as np

from ...core.probability_maps import ProbabilityMaps
from ...core.volume import Volume
from ...io.models import MISFIT, Model
from ...preprocessing.grid import Grid, LazyGrid, Steer
from ...utils.errors import ModelError
from ...utils.extras import require
from ...utils.progress import Progress, silent
from ..devices import DeviceUser
from .backend import Backend
from .cells import subdivide
from .looks import Look, Looks, Surveyed
from .network import BLOCK_VOXELS, CELL_VOXELS, OUTPUTS
from .regions import (
    QUICK_INTEREST,
    TRACED_INTEREST,
    all_cells,
    is_worth_a_quick_look,
    select_along,
    select_cells,
    select_thoroughly,
)

# The verifier looks this far past the blocks that were surveyed.
_MARGIN_BLOCKS = 2


class ScoutPredictor(DeviceUser):
    """Gives echo, axis and tip scores, which are 0 outside the cells that were traced."""

    def __init__(self, model: Model, device: str = "auto") -> None:
        super().__init__(_choose_device(device))
        self._looks_on = cache(partial(_load, model))
        # Unfit weights are refused now.
        self._has_overview = self._looks_on("cpu").architecture.has_overview

    def score(
        self, grid: Grid, progress: Progress = silent, *, quickly: bool = False
    ) -> ProbabilityMaps:
        """Of a whole grid, by a thorough look unless it is to be done `quickly`."""
        looks = self.focus(LazyGrid.of(grid), progress, quickly_first=quickly)
        box, maps = next(looks)
        return maps.place_in(grid.voxels.shape, grid.to_kji(box.origin_ras).round().astype(int))

    def focus(
        self,
        grid: LazyGrid,
        progress: Progress = silent,
        steer: Steer = attrgetter("voxels"),
        *,
        quickly_first: bool = True,
    ) -> Iterator[tuple[Grid, ProbabilityMaps]]:
        """A quick look, where something is expected or stands out; and then a thorough one."""
        progress(0.1, "Looking it over")
        self._try_first_choice()
        if not self._has_overview:
            whole = self._fill(grid)
            yield whole, self._on_device(_score_cells, whole, all_cells(whole))
            return
        overview = self.overview(grid)
        if grid.expected:
            progress(0.3, "Following")
            yield self._look(grid, overview, select_along(grid.layout, *grid.expected))
        blocks_kji = select_cells(overview.interest, *QUICK_INTEREST)
        if quickly_first and is_worth_a_quick_look(overview.interest, blocks_kji):
            progress(0.4, "Tracing")
            yield self._look(grid, overview, subdivide(blocks_kji))
        progress(0.6, "Looking thoroughly")
        interest = np.pad(overview.interest, (0, 1))  # a volume has two voxels each way
        steered = steer(grid.layout.coarsen(BLOCK_VOXELS).with_voxels(interest))
        yield self._look(grid, overview, subdivide(select_thoroughly(steered[:-1, :-1, :-1])))

    def overview(self, grid: LazyGrid) -> Look:
        """The first look alone. Its cells are blocks of the grid."""
        return self._on_device(Looks.overview, self._fill(grid.halve()))

    def _look(
        self, lazy: LazyGrid, overview: Look, cells_kji: np.ndarray
    ) -> tuple[Grid, ProbabilityMaps]:
        """The box around some cells, and their scores."""
        first_kji = (cells_kji.min(axis=0) // 2 - _MARGIN_BLOCKS).clip(0)
        stop_kji = cells_kji.max(axis=0) // 2 + 1 + _MARGIN_BLOCKS
        grid = self._fill(lazy.crop(BLOCK_VOXELS * first_kji, BLOCK_VOXELS * stop_kji))
        cells_kji = cells_kji - 2 * first_kji
        cells_kji = cells_kji[(CELL_VOXELS * cells_kji < grid.voxels.shape).all(axis=1)]
        return grid, self._on_device(
            _score_cells, grid, cells_kji, lambda blocks_kji: overview.at(first_kji + blocks_kji)
        )

    def _on_device[Output](self, work: Callable[..., Output], *arguments: object) -> Output:
        return self._run(lambda _: work(self._looks_on(self.device), *arguments))


def _choose_device(name: str) -> str:
    """ "cpu" is numpy. It has finished long before torch has loaded, or a GPU has woken."""
    torch = sys.modules.get("torch")
    if name == "cpu" or (name == "auto" and not (torch and torch.cuda.is_initialized())):
        return "cpu"
    require("torch", f"The device '{name}'")
    from ...utils.tensors import choose_device

    return str(choose_device(name))


def _load(model: Model, device: str) -> Looks:
    if device != "cpu":
        from .torch_backend import TorchBackend

        return Looks(model, TorchBackend(device))
    try:
        looks = Looks(model, Backend())
        grid = Grid.of(Volume(np.ones((CELL_VOXELS,) * 3, np.float32), np.eye(4)))
        cell_kji = np.zeros((1, 3), int)
        looks.trace(looks.survey(grid, cell_kji), cell_kji)
        if looks.architecture.has_overview:
            looks.overview(grid)
    except (IndexError, KeyError, TypeError, ValueError) as error:
        raise ModelError(MISFIT) from error
    return looks


def _score_cells(
    looks: Looks,
    grid: Grid,
    cells_kji: np.ndarray,
    overview_at: Callable[[np.ndarray], np.ndarray] | None = None,
) -> ProbabilityMaps:
    """`overview_at` gives the features of the grid's blocks, if the model has an overview."""
    surveyed = looks.survey(grid, cells_kji)
    echo, axis, tip = _trace(looks, surveyed, grid)
    if overview_at is None:
        return ProbabilityMaps(echo, axis, tip)
    survey = surveyed.look  # alone, so that the maps do not keep every layer's features alive

    def features_at(points_kji: np.ndarray) -> np.ndarray:
        cells_kji = ((points_kji + 0.5) // CELL_VOXELS).astype(int)
        both = np.stack([survey.at(cells_kji), overview_at(cells_kji // 2)], axis=-1)
        return both.reshape(len(cells_kji), -1)

    return ProbabilityMaps(echo, axis, tip, features_at)


def _trace(looks: Looks, surveyed: Surveyed, grid: Grid) -> np.ndarray:
    scores, cells = np.zeros((len(OUTPUTS), *grid.voxels.shape), np.float32), surveyed.look.cells
    cells_kji = select_cells(surveyed.look.interest, *TRACED_INTEREST)
    if len(cells_kji := cells_kji[cells.rows_of(cells_kji) < len(cells)]):
        index_kji = subdivide(subdivide(cells_kji))
        is_inside = (index_kji < grid.voxels.shape).all(axis=1)
        scores[:, *index_kji.T[:, is_inside]] = looks.trace(surveyed, cells_kji)[:, is_inside]
    return scores
