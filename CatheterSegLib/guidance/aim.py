"""Where the tip points, and how that stands to a target."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ..core.curves import cut_between, length_mm, unit
from ..utils.errors import InputError

# A shorter stretch would follow the fit's wobble, and a longer one would miss a steered end.
HEADING_MM = 10.0


class Aim(NamedTuple):
    """How a tip stands to a target."""

    distance_mm: float
    angle_deg: float
    """Between the heading and the line to the target. Over 90, the target is behind the tip."""
    miss_mm: float
    """The nearest that the tip would come if it went straight on."""


def tip_heading(centreline_ras: np.ndarray) -> np.ndarray:
    """The unit vector in which the tip points: that of a line through the last 10 mm."""
    end_ras = cut_between(centreline_ras, 0, min(HEADING_MM, length_mm(centreline_ras)))
    return unit(np.linspace(1, -1, len(end_ras)) @ (end_ras - end_ras[0]))  # by least squares


def aim_at(centreline_ras: np.ndarray, target_ras: ArrayLike) -> Aim:
    """Measure from the tip to a target. Raises an `InputError` unless that is one point."""
    offset_mm, heading = as_target(target_ras) - centreline_ras[0], tip_heading(centreline_ras)
    distance_mm, ahead_mm = float(np.linalg.norm(offset_mm)), offset_mm @ heading
    aside_mm = float(np.linalg.norm(np.cross(offset_mm, heading)))
    angle_deg = float(np.degrees(np.arctan2(aside_mm, ahead_mm))) if distance_mm else 0.0
    return Aim(distance_mm, angle_deg, aside_mm if ahead_mm > 0 else distance_mm)


def as_target(target_ras: ArrayLike) -> np.ndarray:
    """The point as an array. Raises an `InputError` unless it is three finite numbers."""
    if np.shape(target_ras) != (3,) or not np.isfinite(np.asarray(target_ras)).all():
        raise InputError(f"A target must be one point in mm, not {target_ras!r}.")
    return np.array(target_ras, float)
