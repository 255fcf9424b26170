"""Three planes through a catheter, which hold still for as long as it stays in them."""

from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from ..core.curves import arc_lengths_mm, cut_between, frame_around, length_mm, tangents, unit

# A curve that bends less than this lies in many planes.
_STRAIGHT_MM = 1.0
# What a catheter may do before a plane follows it.
_SLACK_MM, _PAN_SLACK_MM, _SLACK_DEG = 1.0, 6.0, 12.0
# About the shaft, from one frame to the next.
_MAX_ROLL_DEG = 5.0
_DIRECTION_MM = 8.0

Pose = tuple[np.ndarray, np.ndarray, np.ndarray]
"""A plane's normal, the direction that is to the right on screen, and its centre."""


@dataclass(frozen=True, eq=False)
class Planes:
    """The plane along the catheter, and the two that cross it at a point on the catheter."""

    normal: np.ndarray
    right: np.ndarray
    centre: np.ndarray
    ahead: np.ndarray
    """The catheter's direction at the crossing."""
    crossing: np.ndarray
    span_mm: float
    """How far from the centre the crossing may go before the views pan."""

    @classmethod
    def fit(cls, line: np.ndarray, probe: np.ndarray | None) -> "Planes":
        """To a centreline, crossing at its tip. As on a scanner, a known probe is at the top."""
        centre, (along, bend, normal) = line.mean(axis=0), _principal_axes(line)
        along = along if along @ (line[0] - line[-1]) >= 0 else -along
        up = np.zeros(3) if probe is None else unit(probe - centre)
        if np.ptp(line @ bend) < _STRAIGHT_MM and np.linalg.norm(np.cross(along, up)) > 0.1:
            normal = unit(np.cross(along, up))
        right = np.cross(up, normal)
        if np.linalg.norm(right) < 0.4:  # the probe looks at the plane, not along it
            normal, right = (normal if normal @ up >= 0 else -normal), along
        elif right @ along < 0:
            normal, right = -normal, -right
        span_mm = np.linalg.norm(line - centre, axis=1).max() + _PAN_SLACK_MM
        return cls(normal, unit(right), centre, along, line[0], span_mm).travel(line, 0)

    @classmethod
    def survey(
        cls, middle: np.ndarray, half_axes: np.ndarray, probe: np.ndarray | None
    ) -> "Planes":
        """Through the middle of a box, given by the rows of `half_axes`."""
        up = unit(half_axes[0] if probe is None else probe - middle)
        _up, right, back = frame_around(up, half_axes[np.abs(unit(half_axes) @ up).argmin()])
        return cls(-back, right, middle, -up, middle, _PAN_SLACK_MM)

    def travel(self, line: np.ndarray, from_tip_mm: float) -> "Planes":
        """With the crossing at another point of the same centreline."""
        station = np.abs(arc_lengths_mm(line) - from_tip_mm).argmin()
        return replace(self, ahead=-tangents(line)[station], crossing=_at(line, from_tip_mm))

    def follow(self, line: np.ndarray, from_tip_mm: float) -> "Planes":
        """Moved as little as will keep the centreline of the next frame in them."""
        normal, middle = self._normal_for(line), line.mean(axis=0)
        behind = _at(line, from_tip_mm + _DIRECTION_MM / 2)
        direction = unit(_at(line, from_tip_mm - _DIRECTION_MM / 2) - behind)
        ahead = _turn(self.ahead, direction, _angle_deg(self.ahead, direction) - _SLACK_DEG)
        centre = self.centre + ((middle - self.centre) @ normal) * normal
        # Not after the middle, which leaps whenever more or less of the shaft shows.
        lag = (crossing := _at(line, from_tip_mm)) - centre
        centre = centre + unit(lag) * max(float(np.linalg.norm(lag)) - self.span_mm, 0)
        right = frame_around(normal, self.right)[1]
        return Planes(normal, right, centre, ahead, crossing, self.span_mm)

    @property
    def up(self) -> np.ndarray:
        """On screen, in the plane along the catheter."""
        return np.cross(self.normal, self.right)

    def poses(self) -> tuple[Pose, Pose, Pose]:
        """The plane along the catheter, the same rolled by a right angle, and the cross-section."""
        ahead, normal, sideways = frame_around(self.ahead, self.normal)
        rolled_right = unit((self.right @ ahead) * ahead - (self.right @ sideways) * normal)
        level = self.crossing + ((self.centre - self.crossing) @ ahead) * ahead
        return (
            (self.normal, self.right, self.centre),
            (sideways, rolled_right, level),
            (-ahead, -sideways, self.crossing),  # seen from behind the tip
        )

    def _normal_for(self, line: np.ndarray) -> np.ndarray:
        """The first that holds the curve, on the way from the present one to the best."""
        (along, _bend, best), offsets_mm = _principal_axes(line), line - line.mean(axis=0)
        limit_mm = np.abs(offsets_mm @ best).max() + _SLACK_MM
        level = frame_around(along, self.normal)[1]
        level = level if level.any() else best
        best = best if best @ level >= 0 else -best
        legs = (self.normal, level, _angle_deg(self.normal, level)), (level, best, _MAX_ROLL_DEG)
        for (start, goal, whole_deg), fraction in product(legs, np.linspace(0, 1, 21)):
            normal = _turn(start, goal, fraction * whole_deg)
            if np.abs(offsets_mm @ normal).max() <= limit_mm:
                break
        return normal


def _principal_axes(line: np.ndarray) -> np.ndarray:
    """Doubled, so that two points give three axes as well."""
    return np.linalg.svd(np.vstack([line, line]) - line.mean(axis=0), full_matrices=False)[2]


def _at(line: np.ndarray, from_tip_mm: float) -> np.ndarray:
    along_mm = float(np.clip(from_tip_mm, 0, length_mm(line)))
    return cut_between(line, along_mm, along_mm)[0]


def _angle_deg(first: np.ndarray, second: np.ndarray) -> float:
    return float(np.degrees(np.arccos(np.clip(first @ second, -1, 1))))


def _turn(start: np.ndarray, goal: np.ndarray, by_deg: float) -> np.ndarray:
    """A unit vector turned towards another, and never past it."""
    if by_deg >= _angle_deg(start, goal):
        return goal
    by_rad = np.radians(max(by_deg, 0))
    return unit(np.cos(by_rad) * start + np.sin(by_rad) * unit(goal - (goal @ start) * start))
