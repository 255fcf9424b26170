"""Random catheters and guidewires: where they lie, how they reflect, and their artefacts."""

from dataclasses import dataclass

import numpy as np
from numpy.polynomial import polynomial

from ..curves import arc_lengths_mm, frame_around, length_mm, resampled, tangents, unit
from .anatomy import Anatomy
from .beams import Strand
from .probe import Probe
from .shapes import draw_direction, draw_wobble

STEP_MM = 0.3
SHORTEST_IN_BLOOD_MM = 14


@dataclass(frozen=True, eq=False)
class Device:
    centreline_mm: np.ndarray
    """Tip first, and ending where the device leaves the sector."""
    echo: Strand
    """The device's own echo, point for point with the centreline."""
    artefacts: tuple[Strand, ...]
    """Ring-down and reverberation: bright, but not the device."""
    shadow_db: float


def draw_device(rng: np.random.Generator, probe: Probe, anatomy: Anatomy) -> Device | None:
    """A device with its tip in the blood, or `None` if this heart has no room for one."""
    radius_mm = 0.45 if rng.random() < 0.2 else rng.uniform(0.8, 1.65)
    on_wall = rng.random() < 0.2
    for anchor_mm in anatomy.draw_blood_points(rng, probe, 12):
        path_mm = _draw_path(rng, anchor_mm)
        if on_wall:
            path_mm = _laid_on_wall(path_mm, anatomy, radius_mm + rng.uniform(0.3, 2))
        path_mm = _from_tip_to_edge(path_mm, probe, anatomy)
        if (anatomy.clearance_mm(path_mm) > 0).sum() * STEP_MM >= SHORTEST_IN_BLOOD_MM:
            return _with_echo(rng, path_mm, radius_mm, anatomy)
    return None


def draw_ring_down(rng: np.random.Generator, source_mm: np.ndarray, level_db: float) -> Strand:
    """The streak that ringing metal or gas draws straight down the beam behind itself."""
    behind_mm = np.arange(
        0, rng.choice([rng.uniform(5, 20), rng.uniform(20, 70)], p=[0.3, 0.7]), 0.4
    )
    bands_db = rng.uniform(0.3, 2.5) * draw_wobble(rng, len(behind_mm), rng.uniform(0.7, 3))
    progress = behind_mm / behind_mm[-1]
    decay_db = rng.uniform(0, 14) * progress + 15 * progress**8
    points_mm = source_mm + behind_mm[:, None] * unit(source_mm)
    return Strand(points_mm, level_db + bands_db - decay_db, rng.uniform(0.3, 1.6))


def _draw_path(rng: np.random.Generator, anchor_mm: np.ndarray) -> np.ndarray:
    """A smooth path, tip first, through `anchor_mm`."""
    across, steep, any_way = (
        rng.normal(90, 8),
        rng.uniform(16, 55),
        np.degrees(np.arccos(rng.uniform(-1, 1))),
    )
    from_beam_rad = np.radians(rng.choice([across, steep, any_way], p=[0.35, 0.35, 0.3]))
    beam, sideways, _ = frame_around(anchor_mm, draw_direction(rng))
    heading = np.cos(from_beam_rad) * beam + np.sin(from_beam_rad) * sideways
    frame = frame_around(heading, draw_direction(rng))

    along_mm = np.arange(-rng.uniform(5, 35), 70, STEP_MM)
    bend_rad = along_mm * rng.exponential(1 / 110) + along_mm**2 * rng.normal(0, 5e-5)
    if rng.random() < 0.2:  # a steered or J-shaped end
        bend_rad -= (along_mm[0] + rng.uniform(8, 20) - along_mm).clip(0) / rng.uniform(9, 25)
    twist_rad = along_mm * rng.normal(0, 1 / 250)
    headings = unit(np.column_stack([np.cos(bend_rad), np.sin(bend_rad), np.sin(twist_rad)]))
    path_mm = (headings @ frame).cumsum(axis=0) * STEP_MM
    return path_mm - path_mm[np.abs(along_mm).argmin()] + anchor_mm


def _laid_on_wall(path_mm: np.ndarray, anatomy: Anatomy, clearance_mm: float) -> np.ndarray:
    """The first 50 mm of the path, pressed against the wall but still too stiff to kink."""
    touching_mm = anatomy.moved_to_wall(path_mm[: int(50 / STEP_MM) : 10], clearance_mm)
    along = np.linspace(0, 1, len(touching_mm))
    return resampled(
        polynomial.polyval(along, polynomial.polyfit(along, touching_mm, 3)).T, STEP_MM
    )


def _from_tip_to_edge(path_mm: np.ndarray, probe: Probe, anatomy: Anatomy) -> np.ndarray:
    """The path from its first point in visible blood until it leaves the sector."""
    can_be_tip = probe.sees(path_mm, margin_mm=3) & (anatomy.clearance_mm(path_mm) > 0.5)
    path_mm = path_mm[np.logical_or.accumulate(can_be_tip)]
    return path_mm[np.logical_and.accumulate(probe.sees(path_mm))]


def _with_echo(
    rng: np.random.Generator, path_mm: np.ndarray, radius_mm: float, anatomy: Anatomy
) -> Device:
    along_mm, beams = arc_lengths_mm(path_mm), unit(path_mm)
    along_beam = np.abs((tangents(path_mm) * beams).sum(axis=1)).clip(max=1)
    off_square_deg = np.degrees(np.arcsin(along_beam))

    # A smooth cylinder glints where it is square to the beam, and only scatters elsewhere.
    scatter_db = rng.uniform(-3, 13) - rng.uniform(0, 6) * along_beam
    glint_db, glint_deg = rng.uniform(12, 30), rng.uniform(7, 24)
    if rng.random() < 0.45 and off_square_deg.min() < 6:  # polished: all but the glint drops out
        scatter_db, glint_deg = scatter_db - rng.uniform(10, 35), rng.uniform(7, 16)
    glint = np.exp(-0.5 * (off_square_deg / glint_deg) ** 2)
    levels_db = scatter_db + glint * (glint_db - scatter_db).clip(0)
    levels_db += rng.uniform(0.3, 2) * draw_wobble(rng, len(path_mm), rng.uniform(3, 12))
    if rng.random() < 0.25:
        gap = (along_mm - rng.uniform(8, length_mm(path_mm))) / rng.uniform(1.5, 4)
        levels_db -= rng.uniform(6, 22) * np.exp(-(gap**2))
    in_wall_mm = np.maximum.accumulate((-anatomy.clearance_mm(path_mm)).clip(0))
    levels_db -= (in_wall_mm * rng.uniform(0.5, 4)).clip(max=40)

    shaft_db = float(np.median(levels_db[along_mm < SHORTEST_IN_BLOOD_MM]))
    metal_db = np.clip(shaft_db + rng.uniform(2, 14), 3, 26)
    echo_mm, artefacts = path_mm, []
    if rng.random() < 0.65:  # a metal tip, perhaps with ring electrodes behind it
        pitch_mm, rings = rng.uniform(3, 7), rng.choice([0, 0, 3, 5, 9])
        is_metal = along_mm < rng.uniform(0.6, 3.5)
        is_metal |= (along_mm % pitch_mm < 1.2) & (along_mm < (rings + 1) * pitch_mm)
        levels_db = np.where(is_metal, np.maximum(levels_db, metal_db), levels_db)
        if rng.random() < 0.4 + 0.5 * along_beam[0]:
            artefacts.append(draw_ring_down(rng, path_mm[0], metal_db + rng.uniform(-8, 3)))
        # Sound is slow in the plastic, so a shaft that points at the probe shows a little deep.
        lag_mm = rng.uniform(0, 2.5) * along_beam**2 * (along_mm / 2).clip(max=1)
        echo_mm = path_mm + lag_mm[:, None] * beams

    if rng.random() < 0.6:
        period_mm, loss_db = 2 * radius_mm + rng.uniform(0.4, 3), rng.uniform(9, 22)
        for bounce in range(1, rng.integers(2, 5)):
            ghost_db = levels_db - bounce * loss_db - 25 * along_beam
            ghost_db += 3 * draw_wobble(rng, len(path_mm), 8)
            ghost_mm = echo_mm + bounce * period_mm * beams
            artefacts.append(Strand(ghost_mm[::2], ghost_db[::2], radius_mm))

    # Often only the side that faces the probe answers.
    echo = Strand(echo_mm, levels_db, radius_mm * rng.uniform(0.4, 1))
    return Device(path_mm, echo, tuple(artefacts), shadow_db=radius_mm * rng.uniform(0, 7))
