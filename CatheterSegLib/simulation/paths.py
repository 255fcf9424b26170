"""Where catheters and guidewires lie: smooth paths, tip first."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.polynomial import polynomial
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

from ..core.curves import frame_around, resample, tangents, unit
from .anatomy import Anatomy
from .probe import Probe
from .shapes import draw_direction

STEP_MM = 0.3
SHORTEST_IN_BLOOD_MM = 16
# Two devices cannot be in one place.
CLOSEST_MM = 3.0


@dataclass(frozen=True, eq=False)
class Path:
    """The course of one device, before it is given an echo."""

    points_mm: np.ndarray
    """From the tip to where the device leaves the sector."""
    shows_tip: bool
    """Otherwise the device crosses the whole view, and its first point is where it enters."""


def draw_path(
    rng: np.random.Generator, probe: Probe, anatomy: Anatomy, others: Sequence[Path]
) -> Path | None:
    """A path through the blood and clear of the others, or `None` if there is no room for one."""
    is_bath = anatomy.kind == "bath"
    shows_tip = rng.random() < (0.4 if is_bath else 0.95)
    on_wall = anatomy.kind in ("heart", "phantom") and rng.random() < 0.2
    is_companion = bool(others) and rng.random() < (0.85 if is_bath else 0.35)
    taken = KDTree(np.concatenate([np.empty((0, 3)), *(other.points_mm for other in others)]))
    for anchor_mm in anatomy.draw_blood_points(rng, probe, 12):
        if is_companion:
            path_mm = _draw_beside(rng, others[-1].points_mm, shows_tip)
        else:
            is_taut = anatomy.kind in ("bath", "tissue") and rng.random() < 0.6
            path_mm = draw_curve_through(rng, anchor_mm, shows_tip, is_taut)
        if on_wall:
            path_mm = _lay_on_wall(path_mm, anatomy, rng.uniform(1.2, 3.2))
        path_mm = _from_tip_to_edge(path_mm, probe, anatomy, margin_mm=4 * shows_tip)
        if shows_tip and rng.random() < 0.75:
            path_mm = _pull_back(path_mm, probe, anatomy, clearance_mm=rng.uniform(2, 6))
        in_blood_mm = (anatomy.room_mm(path_mm) > 0).sum() * STEP_MM
        if in_blood_mm >= SHORTEST_IN_BLOOD_MM and taken.query(path_mm)[0].min() > CLOSEST_MM:
            return Path(path_mm, shows_tip)
    return None


def draw_curve_through(
    rng: np.random.Generator, anchor_mm: np.ndarray, shows_tip: bool, is_taut: bool
) -> np.ndarray:
    """A stiff curve through a point, tip first, that takes no heed of what is in its way."""
    across, steep = rng.normal(90, 8), rng.uniform(14, 55)
    any_way = np.degrees(np.arccos(rng.uniform(-1, 1)))
    odds = [0.7, 0.1, 0.2] if is_taut else [0.35, 0.35, 0.3]
    from_beam_rad = np.radians(rng.choice([across, steep, any_way], p=odds))
    beam, sideways, _ = frame_around(anchor_mm, draw_direction(rng))
    heading = np.cos(from_beam_rad) * beam + np.sin(from_beam_rad) * sideways
    frame = frame_around(heading, draw_direction(rng))

    along_mm = np.arange(-rng.uniform(5, 35) if shows_tip else -70, 70, STEP_MM)
    bend_rad = along_mm * rng.exponential(1 / 110) + along_mm**2 * rng.normal(0, 5e-5)
    if shows_tip and rng.random() < 0.2:  # a steered or J-shaped end
        bend_rad -= (along_mm[0] + rng.uniform(8, 20) - along_mm).clip(0) / rng.uniform(9, 25)
    twist_rad = along_mm * rng.normal(0, 1 / 250)
    if is_taut:
        bend_rad = twist_rad = np.zeros_like(along_mm)
    headings = unit(np.column_stack([np.cos(bend_rad), np.sin(bend_rad), np.sin(twist_rad)]))
    path_mm = (headings @ frame).cumsum(axis=0) * STEP_MM
    return path_mm - path_mm[np.abs(along_mm).argmin()] + anchor_mm


def _draw_beside(rng: np.random.Generator, other_mm: np.ndarray, shows_tip: bool) -> np.ndarray:
    """A path that runs alongside another, or crosses it. Often one lies beneath the other."""
    index = rng.integers(len(other_mm) // 2 + 1)
    up_or_down = rng.choice([0, -9, 9], p=[0.4, 0.3, 0.3]) * unit(other_mm[index])
    towards = draw_direction(rng) + up_or_down
    away = frame_around(tangents(other_mm)[index], towards)[1]
    turn = Rotation.from_rotvec(away * rng.choice([0, rng.normal(0, 0.6)], p=[0.65, 0.35]))
    first, last = tangents(other_mm)[[0, -1]]
    onward_mm = np.arange(STEP_MM, 30, STEP_MM)[:, None]
    longer_mm = np.concatenate(
        [other_mm[0] - onward_mm[::-1] * first, other_mm, other_mm[-1] + onward_mm * last]
    )[rng.integers(70, 130) * shows_tip :]
    return (
        turn.apply(longer_mm - other_mm[index])
        + other_mm[index]
        + away * rng.triangular(3.5, 5, 12)
    )


def _lay_on_wall(path_mm: np.ndarray, anatomy: Anatomy, clearance_mm: float) -> np.ndarray:
    """The first 50 mm of the path, pressed against the wall but still too stiff to kink."""
    touching_mm = anatomy.move_to_wall(path_mm[: int(50 / STEP_MM) : 10], clearance_mm)
    along = np.linspace(0, 1, len(touching_mm))
    cubic = polynomial.polyfit(along, touching_mm, 3)
    return resample(polynomial.polyval(along, cubic).T, STEP_MM)


def _pull_back(
    path_mm: np.ndarray, probe: Probe, anatomy: Anatomy, clearance_mm: float
) -> np.ndarray:
    """The path from where it is well clear of the wall and of the sector's edge, if it ever is."""
    is_clear = probe.sees(path_mm, 4 + clearance_mm)
    is_clear &= anatomy.room_mm(path_mm) > clearance_mm
    return path_mm[is_clear.argmax() :] if is_clear.any() else path_mm


def _from_tip_to_edge(
    path_mm: np.ndarray, probe: Probe, anatomy: Anatomy, margin_mm: float
) -> np.ndarray:
    """The path from its first point in visible blood until it leaves the sector."""
    can_be_tip = probe.sees(path_mm, margin_mm) & (anatomy.room_mm(path_mm) > 0.5)
    path_mm = path_mm[np.logical_or.accumulate(can_be_tip)]
    return path_mm[np.logical_and.accumulate(probe.sees(path_mm))]
