"""From reflectors to grey levels in beam space, and which part of each device can be seen."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import torch
from scipy.ndimage import gaussian_filter1d
from torch import Tensor

from ..core.case import OUTLINE_FRACTION
from .beams import BeamGrid, Strand, to_db, to_power
from .devices import Device
from .paths import STEP_MM
from .probe import Probe
from .shapes import Ripples, draw_wobble

# A device is seen where it is this far above the tissue around it, and this bright on the screen.
VISIBLE_CONTRAST_DB = 4
VISIBLE_GREY = 0.16
# It can be made out at all if it is clearly more than that over this length.
SHORTEST_VISIBLE_MM = 9
CLEAR_MARGIN_DB = 3
CLUTTER_DB_PER_MM = 0.2


@dataclass(frozen=True, eq=False)
class Scanner:
    """The controls and the flaws of the machine."""

    dynamic_range_db: float
    tissue_grey: float
    """The gain, as ordinary tissue's level before `gamma`: 0 is black and 1 is white."""
    gamma: float
    depth_gain_db: float
    window_db: Ripples
    """Uneven coupling and rib shadows, by beam direction."""
    noise_db: float
    side_lobe_db: float
    side_lobe_widths: np.ndarray
    """In beam widths, (elevation, lateral)."""
    speckle_size: float
    speckle_fraction: float
    """1 for raw speckle; less for compounding and speckle reduction."""
    device_speckle_fraction: float
    """A device is a few strong reflectors rather than many weak ones, so it speckles less."""
    smoothing_samples: np.ndarray
    slip_mm: float
    """How far planes are misplaced, by a freehand sweep or by stitching several heartbeats."""
    speckle_seed: int
    clutter_db: float = -90.0
    """Reverberation in the chest wall, which lays a haze over the near field."""
    subvolumes: int = 1
    """Above 1, the volume is stitched from so many heartbeats, and seams run between them."""

    def slips_mm(self, planes: int) -> np.ndarray:
        """`[(depth, lateral), plane]`."""
        rng = np.random.default_rng(self.speckle_seed)
        if self.subvolumes > 1:
            subvolume = np.arange(planes) * self.subvolumes // planes
            return self.slip_mm * rng.uniform(-2.5, 2.5, (2, self.subvolumes))[:, subvolume]
        wobbles = [draw_wobble(rng, planes, rng.uniform(0.4, 3)) for _ in range(2)]
        return self.slip_mm * np.array(wobbles)

    @property
    def black_db(self) -> float:
        """The echo level that is shown as black."""
        return -self.tissue_grey * self.dynamic_range_db


def draw_scanner(rng: np.random.Generator, probe: Probe) -> Scanner:
    """Random controls and flaws. A swept probe more often slips, and fades with depth."""
    polish = rng.choice([0, rng.uniform(0.2, 1)], p=[0.3, 0.7])
    is_stitched = not probe.is_swept and rng.random() < 0.12
    has_slips = is_stitched or (probe.is_swept and rng.random() < 0.7)
    shadowing_db = rng.uniform(2, 5.5) if probe.is_transthoracic else rng.uniform(0.5, 3.5)
    return Scanner(
        dynamic_range_db=rng.uniform(36, 62),
        tissue_grey=rng.uniform(0.3, 0.58) + rng.choice([0, 0.2], p=[0.9, 0.1]),
        gamma=np.exp(rng.uniform(-0.15, 0.55)),
        depth_gain_db=rng.uniform(-40 if probe.is_swept and rng.random() < 0.4 else -10, 6),
        window_db=Ripples.draw(rng, rng.uniform(0.4, 1.2), shadowing_db),
        noise_db=rng.uniform(-45, -20),
        side_lobe_db=rng.uniform(-30, -12),
        side_lobe_widths=rng.uniform(1.5, 4.5, 2),
        speckle_size=rng.uniform(0.8, 1.4),
        speckle_fraction=1 - 0.8 * polish * rng.uniform(0.4, 1),
        device_speckle_fraction=rng.choice(
            [rng.uniform(0.1, 0.35), rng.uniform(0.35, 0.9)], p=[0.65, 0.35]
        ),
        slip_mm=rng.uniform(0.05, 0.4) * has_slips,
        smoothing_samples=polish * rng.uniform([0.4, 0.3, 0.3], [1.3, 1.0, 1.0]),
        speckle_seed=int(rng.integers(2**31)),
        clutter_db=rng.uniform(-14, 4) if probe.is_transthoracic else -90.0,
        subvolumes=int(rng.integers(2, 7)) if is_stitched else 1,
    )


class Echoes(NamedTuple):
    """What the devices and the decoys add to an image, in beam space."""

    power: Tensor
    shadow_db: Tensor
    """What the tissue behind them loses."""
    outline: Tensor
    """Above `OUTLINE_FRACTION` in the mask."""
    devices: list[Device]
    """Those that can be made out, each with its centreline cut where it is last seen."""


def form_image(
    beams: BeamGrid,
    scanner: Scanner,
    tissue: Tensor,
    devices: Sequence[Device],
    decoys: Sequence[Strand],
) -> tuple[Tensor, Echoes]:
    """Grey levels from 0 to 1, and the echoes that were laid into the tissue."""
    gain_db = _gain_db(beams, scanner)
    tissue = tissue + to_power(scanner.clutter_db - CLUTTER_DB_PER_MM * beams.range_mm)
    around = beams.blur(tissue, 1.5 * beams.blur_sigmas) + side_lobes(beams, scanner, tissue)
    speckle = draw_speckle(beams, scanner)
    echoes = form_echoes(beams, scanner, to_db(around), gain_db, speckle, devices, decoys)

    power = tissue * to_power(-echoes.shadow_db) * speckle + echoes.power
    power += (side_lobes(beams, scanner, power) + 10 ** (scanner.noise_db / 10)) * speckle
    grey = (to_db(power) + gain_db - scanner.black_db) / scanner.dynamic_range_db
    return beams.blur(grey.clamp(0, 1), scanner.smoothing_samples) ** scanner.gamma, echoes


def form_echoes(
    beams: BeamGrid,
    scanner: Scanner,
    tissue_db: Tensor,
    gain_db: Tensor,
    speckle: Tensor,
    devices: Sequence[Device],
    decoys: Sequence[Strand],
) -> Echoes:
    """A device that could not be made out is left out of the image, so that the truth is whole."""
    outline, shade_db = torch.zeros_like(tissue_db), torch.zeros_like(tissue_db)
    strands, seen = list(decoys), []
    for device in devices:
        echo = device.echo
        contrast_db = echo.levels_db - beams.values_at(tissue_db, echo.points_mm)
        shown_db = echo.levels_db + beams.values_at(gain_db, echo.points_mm)
        above_black_db = shown_db - scanner.black_db
        margin_db = _margin_db(contrast_db, above_black_db, scanner)
        visible = margin_db > 0
        if (margin_db > CLEAR_MARGIN_DB).sum() * STEP_MM < SHORTEST_VISIBLE_MM:
            continue
        # Gamma changes where a ridge seems to fall to a fraction of its height.
        fall = 1 - OUTLINE_FRACTION ** (1 / scanner.gamma)
        widths_db = above_black_db[visible].clip(24, 45) * fall
        ridge = Strand(echo.points_mm[visible], np.ones(visible.sum()), echo.radius_mm)
        for line in {ridge, *device.walls(ridge)}:
            beams.paint(outline, line, steepness=(1 - OUTLINE_FRACTION) / widths_db)
        shadow = replace(echo, levels_db=np.full_like(echo.levels_db, device.shadow_db))
        beams.paint(shade_db, shadow, steepness=device.shadow_db / 12)
        strands += [*device.walls(echo, far_loss_db=device.shadow_db), *device.artefacts]
        last_seen = np.flatnonzero(visible)[-1]
        seen.append(replace(device, centreline_mm=device.centreline_mm[: last_seen + 1]))

    device_speckle = 1 + scanner.device_speckle_fraction * (speckle - 1)
    power = beams.render_strands(strands) * device_speckle
    return Echoes(power, shade_db.cummax(dim=0).values, outline, seen)


def _margin_db(contrast_db: np.ndarray, above_black_db: np.ndarray, scanner: Scanner) -> np.ndarray:
    """Positive where an annotator would mark: clear of tissue, and not faint beside the rest."""
    bright_db = np.sort(above_black_db)[::-1][int(6 / STEP_MM)]
    faintest_db = max(
        min(bright_db, scanner.dynamic_range_db) * OUTLINE_FRACTION ** (1 / scanner.gamma),
        scanner.dynamic_range_db * VISIBLE_GREY ** (1 / scanner.gamma),
    )
    contrast_db = contrast_db - (above_black_db - scanner.dynamic_range_db).clip(0)  # past white
    margin_db = np.minimum(contrast_db - VISIBLE_CONTRAST_DB, above_black_db - faintest_db)
    return gaussian_filter1d(margin_db, 0.8 / STEP_MM)


def _gain_db(beams: BeamGrid, scanner: Scanner) -> Tensor:
    directions = torch.nn.functional.normalize(beams.coarse_points_mm(), dim=-1)
    by_beam_db = beams.upsample(scanner.window_db.at(directions))
    depth_fraction = (beams.range_mm - beams.probe.near_mm) / beams.probe.depth_mm
    return by_beam_db + scanner.depth_gain_db * (depth_fraction - 0.5)


def side_lobes(beams: BeamGrid, scanner: Scanner, power: Tensor) -> Tensor:
    """The faint, wide copy of each echo that the beams beside it pick up."""
    sigmas = beams.blur_sigmas * [1, *scanner.side_lobe_widths]
    return 10 ** (scanner.side_lobe_db / 10) * beams.blur(power, sigmas)


def draw_speckle(beams: BeamGrid, scanner: Scanner) -> Tensor:
    """Power of unit mean: random complex scatterers, summed under the pulse."""
    # Drawn on the CPU, so that a seed gives the same volume on every device.
    generator = torch.Generator().manual_seed(scanner.speckle_seed)
    scatterers = torch.randn((2, *beams.shape), generator=generator).to(beams.device)
    power = beams.blur(scatterers, beams.blur_sigmas * scanner.speckle_size).square().sum(0)
    return 1 + scanner.speckle_fraction * (power / power.mean() - 1)
