"""How catheters and guidewires reflect, and their artefacts."""

from dataclasses import dataclass, replace

import numpy as np

from ..core.curves import arc_lengths_mm, tangents, unit
from .anatomy import Anatomy
from .beams import Strand
from .paths import SHORTEST_IN_BLOOD_MM, Path, draw_path
from .probe import Probe
from .shapes import draw_wobble


@dataclass(frozen=True, eq=False)
class Device:
    """A catheter or a guidewire: where it truly lies, and what it adds to the image."""

    centreline_mm: np.ndarray
    """Tip first, and ending where the device leaves the sector."""
    echo: Strand
    """The device's own echo, point for point with the centreline."""
    artefacts: tuple[Strand, ...]
    """Ring-down and reverberation: bright, but not the device."""
    shadow_db: float
    lumen_radius_mm: float = 0.0
    """A wide sheath shows its near and its far wall as two lines."""
    shows_tip: bool = True
    """Otherwise it crosses the whole view."""

    def walls(self, strand: Strand, far_loss_db: float = 0.0) -> list[Strand]:
        """A strand along the device, as it is split by the lumen."""
        if not self.lumen_radius_mm:
            return [strand]
        shift_mm = self.lumen_radius_mm * unit(strand.points_mm)
        return [
            replace(strand, points_mm=strand.points_mm - shift_mm),
            Strand(strand.points_mm + shift_mm, strand.levels_db - far_loss_db, strand.radius_mm),
        ]


def draw_devices(
    rng: np.random.Generator, probe: Probe, anatomy: Anatomy, count: int
) -> tuple[Device, ...]:
    """Up to `count` devices: as many as there is room for."""
    paths: list[Path] = []
    for _ in range(count):
        if path := draw_path(rng, probe, anatomy, paths):
            paths.append(path)
    # The wires of a phantom are all of one kind.
    are_wires = anatomy.kind == "bath" and rng.random() < 0.75
    devices = [
        draw_device(rng, path, anatomy.room_mm(path.points_mm), are_wires or rng.random() < 0.2)
        for path in paths
    ]
    if are_wires and rng.random() < 0.85:
        flicker_db = rng.uniform(0.5, 4)
        devices = [_as_taut_wire(rng, device, flicker_db) for device in devices]
    return tuple(devices)


def _as_taut_wire(rng: np.random.Generator, device: Device, flicker_db: float) -> Device:
    """Nylon shows all along, with no artefact, and a sweep leaves it beaded."""
    wobble = draw_wobble(rng, len(device.centreline_mm), rng.uniform(1, 4))
    echo = Strand(device.centreline_mm, rng.uniform(-8, 16) + flicker_db * wobble, 0.1)
    return replace(device, echo=echo, artefacts=(), shadow_db=0.1)


def draw_ring_down(rng: np.random.Generator, source_mm: np.ndarray, level_db: float) -> Strand:
    """The streak that ringing metal or gas draws straight down the beam behind itself."""
    length_mm = rng.choice([rng.uniform(5, 20), rng.uniform(20, 70)], p=[0.3, 0.7])
    behind_mm = np.arange(0, length_mm, 0.4)
    bands_db = rng.uniform(0.3, 2.5) * draw_wobble(rng, len(behind_mm), rng.uniform(0.7, 3))
    progress = behind_mm / behind_mm[-1]
    decay_db = rng.uniform(-2, 14) * progress + 15 * progress**8
    points_mm = source_mm + behind_mm[:, None] * unit(source_mm)
    return Strand(points_mm, level_db + bands_db - decay_db, rng.uniform(0.3, 1.6))


def draw_device(rng: np.random.Generator, path: Path, room_mm: np.ndarray, is_wire: bool) -> Device:
    """A device on a path. It fades from where `room_mm` is first negative, as it enters a wall."""
    radius_mm = rng.uniform(0.1, 0.5) if is_wire else rng.uniform(0.8, 1.65)
    path_mm = path.points_mm
    along_mm, beams = arc_lengths_mm(path_mm), unit(path_mm)
    along_beam = np.abs((tangents(path_mm) * beams).sum(axis=1)).clip(max=1)
    levels_db = _draw_shaft_levels_db(rng, along_mm, along_beam)
    in_wall_mm = np.maximum.accumulate((-room_mm).clip(0))
    levels_db -= (in_wall_mm * rng.uniform(0.3, 4)).clip(max=40)

    shaft_db = float(np.median(levels_db[along_mm < SHORTEST_IN_BLOOD_MM]))
    metal_db = np.clip(shaft_db + rng.uniform(2, 18), 3, 26)
    echo_mm, artefacts = path_mm, []
    if path.shows_tip and rng.random() < 0.65:  # a metal tip, perhaps with ring electrodes
        pitch_mm, rings = rng.uniform(3, 7), rng.choice([0, 0, 0, 3, 5, 9])
        is_metal = along_mm < rng.uniform(0.6, 3.5)
        is_metal |= (along_mm % pitch_mm < 1.2) & (along_mm < (rings + 1) * pitch_mm)
        levels_db = np.where(is_metal, np.maximum(levels_db, metal_db), levels_db)
        if rng.random() < 0.4 + 0.5 * along_beam[0]:
            artefacts.append(draw_ring_down(rng, path_mm[0], metal_db + rng.uniform(-8, 3)))
        # Sound is slow in the plastic, so a shaft that points at the probe shows a little deep.
        lag_mm = rng.uniform(0, 2.5) * along_beam**2 * (along_mm / 2).clip(max=1)
        echo_mm = path_mm + lag_mm[:, None] * beams
    if rng.random() < 0.12:  # a joint or a marker band rings too
        index = rng.integers(len(path_mm))
        artefacts.append(draw_ring_down(rng, path_mm[index], levels_db[index] - rng.uniform(0, 14)))

    lumen_radius_mm = rng.uniform(0.8, 2.0) if not is_wire and rng.random() < 0.12 else 0.0
    if rng.random() < 0.55:
        period_mm = 2 * (radius_mm + lumen_radius_mm) + rng.uniform(0.6, 3)
        loss_db = rng.uniform(9, 22)
        for bounce in range(1, rng.integers(2, 5)):
            ghost_db = levels_db - bounce * loss_db - 25 * along_beam
            ghost_db += 3 * draw_wobble(rng, len(path_mm), 8)
            ghost_mm = echo_mm + bounce * period_mm * beams
            artefacts.append(Strand(ghost_mm[::2], ghost_db[::2], radius_mm))

    # Often only the side that faces the probe answers.
    echo = Strand(echo_mm, levels_db, radius_mm * rng.uniform(0.4, 1))
    shadow_db = radius_mm * rng.uniform(0, 7)
    return Device(path_mm, echo, tuple(artefacts), shadow_db, lumen_radius_mm, path.shows_tip)


def _draw_shaft_levels_db(
    rng: np.random.Generator, along_mm: np.ndarray, along_beam: np.ndarray
) -> np.ndarray:
    """A smooth cylinder glints where it is square to the beam, and only scatters elsewhere."""
    off_square_deg = np.degrees(np.arcsin(along_beam))
    scatter_db = rng.uniform(-5, 13) - rng.uniform(0, 6) * along_beam
    glint_db, glint_deg = rng.uniform(8, 30), rng.uniform(7, 24)
    if rng.random() < 0.45 and off_square_deg.min() < 6:  # polished: all but the glint drops out
        scatter_db, glint_deg = scatter_db - rng.uniform(10, 35), rng.uniform(6, 16)
    glint = np.exp(-0.5 * (off_square_deg / glint_deg) ** 2)
    levels_db = scatter_db + glint * (glint_db - scatter_db).clip(0)
    levels_db += rng.uniform(0.3, 2.5) * draw_wobble(rng, len(along_mm), rng.uniform(3, 12))
    if rng.random() < 0.25:
        gap = (along_mm - rng.uniform(8, along_mm[-1])) / rng.uniform(1.5, 4)
        levels_db -= rng.uniform(6, 22) * np.exp(-(gap**2))
    return levels_db
