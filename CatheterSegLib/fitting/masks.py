"""The label map of the instruments that were found, on the input's grid."""

from collections.abc import Sequence

import numpy as np
from scipy.ndimage import maximum_filter

from ..curves import nearest_curve
from ..result import Instrument
from ..volume import Volume
from .sparse import FAINT_SCORE

# An echo is at most about this wide on either side of the centreline.
REACH_MM = 6.0
RIDGE_MM = 2.5


def label_instruments(
    instruments: Sequence[Instrument], scores: Volume, like: Volume
) -> np.ndarray:
    """Voxels that score well near an instrument, labelled as the nearest one."""
    mask = np.zeros(like.voxels.shape, np.uint8)
    if not instruments:
        return mask
    centrelines_ras = [instrument.centreline_ras for instrument in instruments]
    start_kji, stop_kji = like.box_around(np.concatenate(centrelines_ras), REACH_MM)

    # Interpolating the scores, rather than a mask, keeps the outline finer than the working grid.
    local_scores = scores.resampled_like(like.cropped(start_kji, stop_kji)).voxels
    # Where an instrument scores faintly, its outline is drawn relative to its own ridge.
    ridge = maximum_filter(local_scores, 2 * like.voxels_within(RIDGE_MM) + 1)
    marked_kji = start_kji + np.argwhere(local_scores > (0.55 * ridge).clip(FAINT_SCORE, 0.5))
    nearest, away_mm = nearest_curve(like.to_ras(marked_kji), centrelines_ras)
    labels = np.array([instrument.label for instrument in instruments])
    mask[tuple(marked_kji.T)] = np.where(away_mm <= REACH_MM, labels[nearest], 0)
    return mask
