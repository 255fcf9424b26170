"""Ring-down looks like a shaft that runs straight down the beam from an instrument's tip."""

from collections.abc import Sequence

import numpy as np

from ..core.curves import length_mm, unit
from .refinement import Fit
from .sparse import PointCloud

MAX_ANGLE_DEG = 9
MIN_LENGTH_MM = 10.0
# Near the tip, shaft and streak are one echo. They part within this distance.
FORK_MM = 15.0
# The streak's head is the tip itself, and belongs to the instrument.
HEAD_MM = 5.0
RADIUS_MM = 2.0
# The probe's place is only an estimate, so the streak is sought in a cone.
SPREAD = 0.08


def ring_down_heads(fits: Sequence[Fit], apex_mm: np.ndarray) -> list[np.ndarray]:
    """The tips whose streaks were fitted as curves.

    A catheter can lie along a beam too, so a streak counts only if another curve ends at its head.
    """
    heads_mm = []
    for streak in fits:
        if (head_mm := _head_mm(streak.curve_mm, apex_mm)) is not None:
            others = (fit.curve_mm for fit in fits if fit is not streak)
            ends_mm = [
                end for line in others if length_mm(line) > MIN_LENGTH_MM for end in line[[0, -1]]
            ]
            if any(np.linalg.norm(end - head_mm) < FORK_MM for end in ends_mm):
                heads_mm.append(head_mm)
    return heads_mm


def _head_mm(curve_mm: np.ndarray, apex_mm: np.ndarray) -> np.ndarray | None:
    """The end nearer to the probe, if the curve lies along a beam."""
    ends_mm = curve_mm[[0, -1]]
    head_mm, foot_mm = ends_mm[np.argsort(np.linalg.norm(ends_mm - apex_mm, axis=1))]
    alignment = unit(foot_mm - head_mm) @ unit(head_mm - apex_mm)
    is_streak = (
        alignment > np.cos(np.radians(MAX_ANGLE_DEG)) and length_mm(curve_mm) > MIN_LENGTH_MM
    )
    return head_mm if is_streak else None


def remove_streak(cloud: PointCloud, head_mm: np.ndarray, apex_mm: np.ndarray) -> PointCloud:
    """The cloud without the points on the beam behind `head_mm`."""
    beam, offsets_mm = unit(head_mm - apex_mm), cloud.points_mm - head_mm
    beside_mm = np.linalg.norm(np.cross(offsets_mm, beam), axis=1)
    behind_mm = offsets_mm @ beam
    return cloud[(behind_mm < HEAD_MM) | (beside_mm > RADIUS_MM + SPREAD * behind_mm)]
