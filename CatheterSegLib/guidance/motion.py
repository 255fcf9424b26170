"""How a tip moves over a loop."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import cdist

from ..core.result import Instrument

_ROWS_AT_ONCE = 500


class TipMotion(NamedTuple):
    """Of one instrument, from the frames in which it was seen."""

    excursion_mm: float
    """The greatest distance between two places of the tip."""
    speeds: np.ndarray
    """For each frame, from the frame before. NaN unless both show the tip."""
    speed_unit: str
    """It is "mm/s", or "mm/frame" if the frames have no times."""
    is_doubtful: np.ndarray
    """For each frame, whether a tip that is in doubt went into the figures."""

    @property
    def mean_speed(self) -> float | None:
        """`None` if no two frames in a row show the tip."""
        return None if np.isnan(self.speeds).all() else float(np.nanmean(self.speeds))

    @property
    def peak_speed(self) -> float | None:
        """`None` if no two frames in a row show the tip."""
        return None if np.isnan(self.speeds).all() else float(np.nanmax(self.speeds))


def tip_motion(
    instruments: Sequence[Instrument | None], times_s: Sequence[float] | None = None
) -> TipMotion:
    """Measure a track, given its instrument in each frame, or `None` where it has none.

    A bridged instrument is left out, and so is one whose tip is out of view.
    """
    tips_ras, is_doubtful = np.full((len(instruments), 3), np.nan), np.zeros(len(instruments), bool)
    for index, each in enumerate(instruments):
        if each and not (each.is_bridged or each.tip_is_out_of_view):
            tips_ras[index], is_doubtful[index] = each.tip_ras, each.is_tip_doubtful
    seen_ras = tips_ras[~np.isnan(tips_ras[:, 0])]
    parts = (seen_ras[n : n + _ROWS_AT_ONCE] for n in range(0, len(seen_ras), _ROWS_AT_ONCE))
    excursion_mm = max((float(cdist(part, seen_ras).max()) for part in parts), default=0.0)
    steps_mm = np.linalg.norm(np.diff(tips_ras, axis=0, prepend=np.nan), axis=1)
    if times_s is None:
        return TipMotion(excursion_mm, steps_mm, "mm/frame", is_doubtful)
    steps_s = np.diff(times_s, prepend=np.nan)
    speeds = steps_mm / np.where(steps_s > 0, steps_s, np.nan)
    return TipMotion(excursion_mm, speeds, "mm/s", is_doubtful)
