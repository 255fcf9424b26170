"""Scoring a volume: the survey everywhere, then the tracer in boxes around what it found."""

import numpy as np
import torch
from scipy import ndimage

from ...evidence import Evidence
from ...grid import Grid
from ...io.models import Model
from ...progress import Progress, silent
from ...tensors import choose_device, to_array, to_tensor
from ..layers import padded_to_multiple
from ..weights import ready_to_run
from .architecture import ScoutArchitecture
from .network import CELL_VOXELS, OUTPUTS, ScoutNet, beam_directions, scaled

# A region is traced if one of its cells reaches the first, and extends as far as the second.
PROMISING = 0.2
POSSIBLE = 0.04


class ScoutScorer:
    def __init__(self, model: Model, device: str = "auto") -> None:
        self.device = str(choose_device(device))
        self._network = ready_to_run(ScoutNet, ScoutArchitecture, model, self.device)

    @torch.inference_mode()
    def score(self, grid: Grid, progress: Progress = silent) -> Evidence:
        progress(0.2, "Surveying")
        shape, apex_mm = grid.voxels.shape, grid.outline.apex_ras
        image = to_tensor(grid.voxels, self.device)
        images = padded_to_multiple(image, CELL_VOXELS, on_gpu=32)[None, None]
        apex_kji = np.full(3, np.nan) if apex_mm is None else apex_mm / grid.voxel_mm
        beams = beam_directions(to_tensor(apex_kji[None], self.device), images.shape[2:])
        survey, interest = self._network.survey(images, beams)

        progress(0.7, "Tracing")
        scores = np.zeros((len(OUTPUTS), *images.shape[2:]), np.float32)
        for cells in promising_boxes(to_array(interest[0, 0].sigmoid())):
            if image.is_cuda:
                cells = _as_roomy_cube(cells, interest.shape[2:])
            voxels = scaled(cells, CELL_VOXELS)
            logits = self._network.trace(images[:, :, *voxels], survey.within(cells))
            scores[:, *voxels] = np.maximum(scores[:, *voxels], to_array(logits[0].sigmoid()))
        return Evidence(*scores[:, *map(slice, shape)])


def promising_boxes(interest: np.ndarray) -> list[tuple[slice, ...]]:
    """Boxes of cells, each with a margin of one cell around a region of interest."""
    regions, count = ndimage.label(ndimage.maximum_filter(interest > POSSIBLE, 3))
    boxes = ndimage.find_objects(regions, count)
    return [boxes[label - 1] for label in np.unique(regions[interest > PROMISING])]


def _as_roomy_cube(box: tuple[slice, ...], shape: tuple[int, ...]) -> tuple[slice, ...]:
    """The box, grown to one of a few shapes that a GPU will have seen before."""
    side = 2 ** int(np.ceil(np.log2(max(16, *(each.stop - each.start for each in box)))))
    starts = [max(0, min(each.start, count - side)) for each, count in zip(box, shape, strict=True)]
    return tuple(slice(start, start + side) for start in starts)
