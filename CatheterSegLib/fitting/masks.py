"""The label map of the instruments that were found, on the input's grid."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..core.case import OUTLINE_FRACTION
from ..core.curves import nearest_curve
from ..core.result import Instrument
from ..core.stretches import find_gaps
from ..core.volume import Volume, nonzero_kji
from ..utils.extremes import box_extremes
from .sparse import FAINT_SCORE, label_components

# An echo is at most about this wide on either side of the centreline.
REACH_MM = 6.0
RIDGE_MM = 2.5
# Scores know which ridge to outline and the image knows exactly where, so each gets a vote.
GREY_VOTE = 1.5
_MIN_SCORE = 0.08
# A crumb is small in itself, and small beside the largest piece: the beads of a wire are none.
MAX_CRUMB_MM3, MAX_CRUMB_FRACTION = 30.0, 0.1


def label_instruments(
    instruments: Sequence[Instrument], scores: Volume, image: Volume, black: float | None = None
) -> np.ndarray:
    """Voxels of `image` that score well near an instrument, labelled as the nearest one.

    Given its `black` level, the image helps to place the outline.
    """
    mask = np.zeros(image.voxels.shape, np.uint8)
    centrelines_ras = [instrument.centreline_ras for instrument in instruments]
    for index, (instrument, line_ras) in enumerate(zip(instruments, centrelines_ras, strict=True)):
        nearby = scores.around(line_ras, REACH_MM)
        scored_ras = nearby.to_ras(nonzero_kji(nearby.voxels > _MIN_SCORE))
        start_kji, stop_kji = image.box_around(np.concatenate([scored_ras, line_ras]), 0)
        box = image.crop(start_kji, stop_kji)
        # Interpolating the scores, not a mask, keeps the outline finer than the working grid.
        inside_kji = start_kji + nonzero_kji(_inside(nearby.resample_like(box).voxels, box, black))
        nearest, away_mm = nearest_curve(image.to_ras(inside_kji), centrelines_ras, REACH_MM)
        own_kji, away_mm = inside_kji[nearest == index], away_mm[nearest == index]
        mask[tuple(_drop_crumbs(own_kji, away_mm, image).T)] = instrument.label
    return mask


def _drop_crumbs(index_kji: np.ndarray, away_mm: np.ndarray, image: Volume) -> np.ndarray:
    """Keep the largest piece, and the stretches of shaft that a real gap parts from it."""
    if not len(index_kji):
        return index_kji
    piece = label_components(index_kji, np.ones((3, 3, 3), bool))
    sizes_mm3 = np.bincount(piece) * abs(np.linalg.det(image.steps_ras))
    is_on_curve = np.bincount(piece, away_mm < max(1.0, image.spacing_kji_mm.max())) > 0
    is_crumb = sizes_mm3 < min(MAX_CRUMB_MM3, MAX_CRUMB_FRACTION * sizes_mm3.max())
    return index_kji[((is_on_curve & ~is_crumb) | (sizes_mm3 == sizes_mm3.max()))[piece]]


def mark_gaps(instrument: Instrument, labels: Volume) -> Instrument:
    """The instrument, with the stretches as unseen where its curve crosses a gap in its mask."""
    box = labels.around(instrument.centreline_ras, REACH_MM)
    voxels_ras = box.to_ras(nonzero_kji(box.voxels == instrument.label))
    return replace(instrument, unseen_mm=find_gaps(instrument.centreline_ras, voxels_ras))


def _inside(scores: np.ndarray, image: Volume, black: float | None) -> np.ndarray:
    """Where an instrument scores faintly, its outline is drawn relative to its own ridge."""
    window = 2 * image.voxels_within(RIDGE_MM) + 1
    ridge = box_extremes(np.maximum, scores, window)
    margins = scores - (0.55 * ridge).clip(FAINT_SCORE, 0.5)
    if black is not None:
        grey = np.nan_to_num(image.voxels - np.float32(black), posinf=0).clip(0).astype(np.float32)
        ridge_grey = np.maximum(box_extremes(np.maximum, grey * (margins > 0), window), 1e-30)
        grey_fraction = np.minimum(grey, ridge_grey) / ridge_grey
        margins += GREY_VOTE * ridge * (grey_fraction - OUTLINE_FRACTION)
    return (margins > 0) & (scores > _MIN_SCORE)
