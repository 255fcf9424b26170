"""The three looks of the network at an image, each in the cells that it is given."""

from typing import NamedTuple

import numpy as np
from scipy.special import expit

from ...core.volume import nonzero_kji
from ...io.models import Model
from ...preprocessing.grid import Grid
from . import network
from .architecture import ScoutArchitecture
from .backend import Backend
from .cells import Cells, subdivide
from .network import CELL_VOXELS, CORNERS, OUTPUTS, Features, Survey, beam_directions
from .sparse_layers import SparseLayers, to_matrices

_SUBDIVIDED_ORDER = np.ravel_multi_index(tuple(subdivide(CORNERS).T), (CELL_VOXELS,) * 3)


class Look(NamedTuple):
    """What a UNet made of an image, on the host."""

    cells: Cells
    features: np.ndarray
    """A row for each of `cells`, and one of zeros: its two logits, and then its context."""
    interest: np.ndarray
    """For every cell of the image, the chance that it holds part of an instrument."""

    def at(self, cells_kji: np.ndarray) -> np.ndarray:
        """The features of any cells."""
        return self.features[self.cells.rows_of(cells_kji)]


class Surveyed(NamedTuple):
    """A survey, with what the tracer needs of it still on the device."""

    look: Look
    layers: SparseLayers
    survey: Survey


class Looks:
    """A model's weights on one back end."""

    def __init__(self, model: Model, backend: Backend) -> None:
        self.architecture = ScoutArchitecture(**model.architecture)
        self._backend, self._matrices = backend, to_matrices(model.arrays, backend)

    def overview(self, halved: Grid) -> Look:
        """Of all cells that are not black."""
        cubes = _as_cubes(halved.voxels)
        # An axis at a time, the longest strides first, is several times as fast.
        is_lit = cubes.max(axis=1).max(axis=2).any(axis=3)
        is_lit[0, 0, 0] |= not is_lit.any()
        layers = self._layers(nonzero_kji(is_lit))
        inputs = _inputs(layers, halved, cubes)
        return self._look(layers, network.overview(layers, self.architecture, *inputs), cubes)

    def survey(self, grid: Grid, cells_kji: np.ndarray) -> Surveyed:
        """Of those cells."""
        layers, cubes = self._layers(cells_kji), _as_cubes(grid.voxels)
        survey = network.survey(layers, self.architecture, *_inputs(layers, grid, cubes))
        return Surveyed(self._look(layers, survey, cubes), layers, survey)

    def trace(self, surveyed: Surveyed, cells_kji: np.ndarray) -> np.ndarray:
        """`[output, voxel]`: the scores of `subdivide(subdivide(cells_kji))`."""
        layers = self._layers(cells_kji)
        rows = [surveyed.layers.cells(n).rows_of(layers.cells(n).index_kji) for n in (0, 1)]
        parts = zip(surveyed.survey, (0, 0, 1, 1), strict=True)
        survey = Survey(*(layers.take(part, rows[level]) for part, level in parts))
        logits = self._backend.download(network.trace(layers, self.architecture, survey))[:-1]
        scores = expit(logits).reshape(-1, len(OUTPUTS), len(CORNERS))
        return scores.swapaxes(0, 1).reshape(len(OUTPUTS), -1)

    def _layers(self, cells_kji: np.ndarray) -> SparseLayers:
        return SparseLayers(self._matrices, self._backend, cells_kji)

    def _look(self, layers: SparseLayers, survey: Survey, cubes: np.ndarray) -> Look:
        features = self._backend.download(layers.join(survey.logits, survey.context))
        interest = np.zeros(cubes.shape[::2], np.float32)
        interest[*layers.cells(1).index_kji.T] = expit(features[:-1, 0])
        return Look(layers.cells(1), features, interest)


def _as_cubes(voxels: np.ndarray) -> np.ndarray:
    """`[k, 4, j, 4, i, 4]`, with black where the last cells overhang."""
    pads = [(0, -count % CELL_VOXELS) for count in voxels.shape]
    padded = np.pad(voxels, pads) if np.any(pads) else voxels
    return padded.reshape(
        [n for count in padded.shape for n in (count // CELL_VOXELS, CELL_VOXELS)]
    )


def _inputs(layers: SparseLayers, grid: Grid, cubes: np.ndarray) -> tuple[Features, Features]:
    cells_kji, apex_mm = layers.cells(1).index_kji, grid.sector.apex_mm
    k, j, i = cells_kji.T
    in_order = cubes[k, :, j, :, i].reshape(len(k), -1).take(_SUBDIVIDED_ORDER, axis=1)
    apex_kji = np.full(3, np.nan) if apex_mm is None else apex_mm / grid.voxel_mm
    voxels = in_order.reshape(-1, len(CORNERS)).astype(np.float32, copy=False)
    return layers.rows(voxels), layers.rows(beam_directions(cells_kji, apex_kji))
