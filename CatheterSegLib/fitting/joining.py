"""One catheter is one instrument, though a dark stretch or a seam may break its echo in two."""

from itertools import product
from typing import NamedTuple

import numpy as np

from ..core.curves import resample_evenly, unit
from .refinement import STEP_MM

MAX_GAP_MM = 18.0
MAX_TURN_DEG = 35.0
# Stitching can set the two sides of a seam this far apart.
MAX_STEP_ASIDE_MM = 5.0
# A shaft that crosses a seam at a slant shows on both sides of it for a while.
_MAX_OVERLAP_MM = 9.0
_HEADING_POINTS = 10


class Joint(NamedTuple):
    """Two pieces as one curve."""

    curve_mm: np.ndarray
    bridge_mm: np.ndarray
    """Points on the stretch that neither piece has."""
    step_aside_mm: float


def join_in_line(first_mm: np.ndarray, second_mm: np.ndarray) -> Joint | None:
    """One curve through both, if an end of each points at an end of the other."""
    for head_mm, tail_mm in product((first_mm, first_mm[::-1]), (second_mm, second_mm[::-1])):
        leaving = unit(head_mm[-1] - head_mm[-_HEADING_POINTS:][0])
        entering = unit(tail_mm[:_HEADING_POINTS][-1] - tail_mm[0])
        onward, gap_mm = unit(leaving + entering), tail_mm[0] - head_mm[-1]
        ahead_mm, aside_mm = gap_mm @ onward, np.linalg.norm(np.cross(gap_mm, onward))
        if (
            leaving @ entering > np.cos(np.radians(MAX_TURN_DEG))
            and -_MAX_OVERLAP_MM < ahead_mm < MAX_GAP_MM
            and aside_mm < MAX_STEP_ASIDE_MM
        ):
            # The pieces give up their last points, so that a step aside becomes a gentle bend.
            spare = round(max(2 * aside_mm - ahead_mm, 0) / 2 / STEP_MM)
            head_mm, tail_mm = (
                head_mm[: max(2, len(head_mm) - spare)],
                tail_mm[min(spare, len(tail_mm) - 2) :],
            )
            curve_mm = resample_evenly(np.concatenate([head_mm, tail_mm]), STEP_MM)
            return Joint(curve_mm, np.linspace(head_mm[-1], tail_mm[0], 20), float(aside_mm))
    return None
