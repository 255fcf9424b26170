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
    """Voxels that score well near an instrument, numbered by the nearest one."""
    mask = np.zeros(like.voxels.shape, np.uint8)
    if not instruments:
        return mask
    centrelines_ras = [instrument.centreline_ras for instrument in instruments]
    on_curves_kji = like.to_kji(np.concatenate(centrelines_ras))
    reach_kji = REACH_MM / like.spacing_kji_mm + 1
    start_kji = (
        (on_curves_kji.min(axis=0) - reach_kji).clip(0, np.array(mask.shape) - 2).astype(int)
    )
    stop_kji = np.maximum(on_curves_kji.max(axis=0) + reach_kji + 1, start_kji + 2).astype(int)

    # Interpolating the scores, rather than a mask, keeps the outline finer than the working grid.
    local_scores = scores.resampled_like(like.cropped(start_kji, stop_kji)).voxels
    # Where an instrument scores faintly, its outline is drawn relative to its own ridge.
    ridge = maximum_filter(local_scores, 2 * like.voxels_within(RIDGE_MM) + 1)
    marked_kji = start_kji + np.argwhere(local_scores > (0.55 * ridge).clip(FAINT_SCORE, 0.5))
    nearest, away_mm = nearest_curve(like.to_ras(marked_kji), centrelines_ras)
    mask[tuple(marked_kji.T)] = np.where(away_mm <= REACH_MM, nearest + 1, 0)
    return mask
