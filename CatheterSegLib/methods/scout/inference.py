"""Scoring a volume: the survey everywhere, then the tracer in the cells around what it found."""

import numpy as np
import torch
from scipy import ndimage
from torch import Tensor

from ...core.probability_maps import ProbabilityMaps
from ...core.volume import nonzero_kji
from ...io.models import Model
from ...preprocessing.grid import Grid
from ...utils.progress import Progress
from ...utils.tensors import to_array, to_tensor
from ..nn.layers import pad_to_multiple
from ..nn.predictor import NetworkPredictor
from .architecture import ScoutArchitecture
from .network import (
    CELL_VOXELS,
    CORNERS,
    OUTPUTS,
    ScoutNet,
    Survey,
    beam_directions,
    pixel_shuffle,
    pixel_unshuffle,
)
from .sparse_conv import SparseConv, rows_at

# A region is traced if one of its cells reaches the first, and extends as far as the second.
SEED_INTEREST = 0.2
MIN_INTEREST = 0.1


class ScoutPredictor(NetworkPredictor[ScoutNet]):
    """Gives echo, axis and tip scores, which are 0 outside the cells that were traced."""

    def __init__(self, model: Model, device: str = "auto") -> None:
        super().__init__(ScoutNet, ScoutArchitecture, model, device)

    def _predict_maps(
        self, network: ScoutNet, grid: Grid, _: int, progress: Progress
    ) -> ProbabilityMaps:
        progress(0.2, "Surveying")
        shape, apex_mm = grid.voxels.shape, grid.sector.apex_mm
        image = to_tensor(grid.voxels, self.device)
        voxels = pixel_unshuffle(pad_to_multiple(image, CELL_VOXELS, on_gpu=32)[None, None])
        apex_kji = np.full(3, np.nan) if apex_mm is None else apex_mm / grid.voxel_mm
        padded_shape = tuple(2 * count for count in voxels.shape[2:])
        beams = beam_directions(to_tensor(apex_kji[None], self.device), padded_shape)
        survey, interest = network.survey(voxels, beams)

        progress(0.7, "Tracing")
        scores = np.zeros((len(OUTPUTS), *padded_shape), np.float32)
        if len(cells_kji := select_cells(to_array(interest[0, 0].float().sigmoid()))):
            cell_axes = [n for count in interest.shape[2:] for n in (count, CELL_VOXELS)]
            by_cell = scores.reshape(-1, *cell_axes)
            logits = trace_cells(network, survey, cells_kji)
            k, j, i = cells_kji.T
            by_cell[:, k, :, j, :, i] = to_array(logits.float().sigmoid())
        return ProbabilityMaps(*scores[:, *map(slice, shape)])


def select_cells(interest: np.ndarray) -> np.ndarray:
    """The regions of interest, with a margin of one cell."""
    regions = ndimage.label(ndimage.binary_dilation(interest > MIN_INTEREST), np.ones((3, 3, 3)))[0]
    return nonzero_kji(np.isin(regions, regions[interest > SEED_INTEREST], kind="table"))


def trace_cells(network: ScoutNet, survey: Survey, cells_kji: np.ndarray) -> Tensor:
    """`network.trace` in some cells only: `[cell, output, k, j, i]`."""
    kernel, bias = network.ups[-1].parameters()
    context = torch.einsum("nc,cdkji->nkjid", rows_at(cells_kji, survey.context), kernel) + bias
    halves_kji = _subdivide(cells_kji)
    rows = torch.cat([rows_at(halves_kji, survey.voxels, survey.detail), context.flatten(0, 3)], 1)
    logits = SparseConv(halves_kji, rows.device).apply(network.tracer, rows)
    return pixel_shuffle(logits.view(len(cells_kji), 2, 2, 2, -1).movedim(-1, 1))


def _subdivide(cells_kji: np.ndarray) -> np.ndarray:
    """The eight cells of half the size in each."""
    return (2 * cells_kji[:, None] + CORNERS).reshape(-1, 3)
