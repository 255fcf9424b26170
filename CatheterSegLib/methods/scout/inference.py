"""Scoring a volume in three looks, each only in the cells around what the one before found."""

import sys
from collections.abc import Callable, Iterator
from functools import cache, partial
from operator import attrgetter

import numpy as np

from ...core.probability_maps import ProbabilityMaps
from ...core.volume import Volume, nonzero_kji
from ...io.models import MISFIT, Model
from ...preprocessing.grid import Grid, LazyGrid, Steer
from ...utils.errors import ModelError
from ...utils.extras import require
from ...utils.progress import Progress, silent
from ..devices import DeviceUser, Output
from .backend import Backend
from .cells import subdivide
from .looks import Look, Looks, Surveyed
from .network import BLOCK_VOXELS, CELL_VOXELS, OUTPUTS
from .regions import QUICK_INTEREST, TRACED_INTEREST, select_cells, select_thoroughly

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
        """A quick look, if anything stands out; and then, if it is asked for, a thorough one."""
        progress(0.1, "Looking it over")
        if not self._has_overview:
            yield self._on_device(_look_everywhere, grid.fill())
            return
        overview = self.overview(grid)
        if quickly_first and len(blocks_kji := select_cells(overview.interest, *QUICK_INTEREST)):
            progress(0.4, "Tracing")
            yield self._on_device(_look_in_blocks, grid, overview, blocks_kji)
        progress(0.6, "Looking thoroughly")
        steps_ras, first_ras = (
            grid.layout.steps_ras,
            grid.layout.to_ras([(BLOCK_VOXELS - 1) / 2] * 3),
        )
        interest = np.pad(overview.interest, (0, 1))  # a volume has two voxels each way
        steered = steer(Volume.from_steps(interest, BLOCK_VOXELS * steps_ras, first_ras))
        blocks_kji = select_thoroughly(steered[:-1, :-1, :-1])
        yield self._on_device(_look_in_blocks, grid, overview, blocks_kji)

    def overview(self, grid: LazyGrid) -> Look:
        """The first look alone. Its cells are blocks of the grid."""
        return self._on_device(Looks.overview, grid.halve().fill())

    def _on_device(self, work: Callable[..., Output], *arguments: object) -> Output:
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


def _look_everywhere(looks: Looks, grid: Grid) -> tuple[Grid, ProbabilityMaps]:
    surveyed = looks.survey(grid, nonzero_kji(np.ones(_count_cells(grid), bool)))
    echo, axis, tip = _trace(looks, surveyed, grid)
    return grid, ProbabilityMaps(echo, axis, tip)


def _look_in_blocks(
    looks: Looks, lazy: LazyGrid, overview: Look, blocks_kji: np.ndarray
) -> tuple[Grid, ProbabilityMaps]:
    first_kji = (blocks_kji.min(axis=0) - _MARGIN_BLOCKS).clip(0)
    stop_kji = blocks_kji.max(axis=0) + 1 + _MARGIN_BLOCKS
    grid = lazy.crop(BLOCK_VOXELS * first_kji, BLOCK_VOXELS * stop_kji).fill()
    cells_kji = subdivide(blocks_kji - first_kji)
    cells_kji = cells_kji[(cells_kji < _count_cells(grid)).all(axis=1)]
    surveyed = looks.survey(grid, cells_kji)
    survey = surveyed.look  # alone, so that the maps do not keep every layer's features alive

    def features_at(points_kji: np.ndarray) -> np.ndarray:
        cells_kji = ((points_kji + 0.5) // CELL_VOXELS).astype(int)
        both = np.stack([survey.at(cells_kji), overview.at(first_kji + cells_kji // 2)], axis=-1)
        return both.reshape(len(cells_kji), -1)

    echo, axis, tip = _trace(looks, surveyed, grid)
    return grid, ProbabilityMaps(echo, axis, tip, features_at)


def _count_cells(grid: Grid) -> np.ndarray:
    return -(-np.array(grid.voxels.shape) // CELL_VOXELS)


def _trace(looks: Looks, surveyed: Surveyed, grid: Grid) -> np.ndarray:
    scores, cells = np.zeros((len(OUTPUTS), *grid.voxels.shape), np.float32), surveyed.look.cells
    cells_kji = select_cells(surveyed.look.interest, *TRACED_INTEREST)
    if len(cells_kji := cells_kji[cells.rows_of(cells_kji) < len(cells)]):
        index_kji = subdivide(subdivide(cells_kji))
        is_inside = (index_kji < grid.voxels.shape).all(axis=1)
        scores[:, *index_kji.T[:, is_inside]] = looks.trace(surveyed, cells_kji)[:, is_inside]
    return scores
