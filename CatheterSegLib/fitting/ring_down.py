"""Ring-down looks like a shaft that runs straight down the beam from an instrument's tip."""

from collections.abc import Iterator, Sequence
from itertools import permutations, product
from typing import NamedTuple

import numpy as np

from ..core.curves import length_mm, unit
from ..preprocessing.sector import Sector
from .refinement import Fit
from .sparse import PointCloud

MAX_ANGLE_DEG = 9
# Without an apex, all that is known is which of the grid's axes lies nearest to the beams.
MAX_ANGLE_TO_AXIS_DEG = 25
MIN_LENGTH_MM = 10.0
# Near the tip, shaft and streak are one echo. They part within this distance.
FORK_MM = 15.0
# Two curves that part by less than this may be two catheters, side by side.
MIN_FORK_DEG = 12
# The streak's head is the tip itself, and belongs to the instrument.
HEAD_MM = 5.0
RADIUS_MM = 2.0
# The beam's direction is only an estimate, so the streak is sought in a cone.
SPREAD = 0.08


class Streak(NamedTuple):
    """The ring-down behind a tip."""

    head_mm: np.ndarray
    beam: np.ndarray

    def remove_from(self, cloud: PointCloud) -> PointCloud:
        """The cloud without the points on the beam behind the head."""
        offsets_mm = cloud.points_mm - self.head_mm
        beside_mm = np.linalg.norm(np.cross(offsets_mm, self.beam), axis=1)
        behind_mm = offsets_mm @ self.beam
        return cloud[(behind_mm < HEAD_MM) | (beside_mm > RADIUS_MM + SPREAD * behind_mm)]


def find_streaks(fits: Sequence[Fit], sector: Sector) -> Iterator[Streak]:
    """A catheter can lie along a beam too, so a streak counts only if a shaft ends at its head."""
    long = [fit for fit in fits if length_mm(fit.curve_mm) > MIN_LENGTH_MM]
    for (own, other), way, other_way in product(permutations(long, 2), (1, -1), (1, -1)):
        head_mm, foot_mm = own.curve_mm[[0, -1]][::way]
        tip_mm, tail_mm = other.curve_mm[[0, -1]][::other_way]
        along, shaft = unit(foot_mm - head_mm), unit(tail_mm - tip_mm)
        if np.linalg.norm(tip_mm - head_mm) > FORK_MM or _degrees(along, shaft) < MIN_FORK_DEG:
            continue
        if sector.apex_mm is not None:
            if _degrees(along, beam := unit(head_mm - sector.apex_mm)) < MAX_ANGLE_DEG:
                yield Streak(head_mm, beam)
        # On a guess, neither a scrap nor a piece in line may turn a catheter into a streak.
        elif along @ shaft > 0 and other.peaks().sum() > 0.4 * own.peaks().sum():
            axis = sector.beam_direction * np.sign(sector.beam_direction @ along)
            if _degrees(along, axis) < min(MAX_ANGLE_TO_AXIS_DEG, _degrees(shaft, axis)):
                # If the shaft took the fork, the streak starts further up than its curve.
                yield Streak(head_mm + min((tip_mm - head_mm) @ along, 0) * along, along)


def _degrees(first: np.ndarray, second: np.ndarray) -> float:
    return np.degrees(np.arccos(np.clip(first @ second, -1, 1)))
