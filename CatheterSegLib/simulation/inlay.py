"""Lays simulated instruments into real echo, blurred and shadowed as their depth would show them.

Decoys are laid in the same way, so that a simulated look is no sign of an instrument.
"""

from dataclasses import replace

import numpy as np
import torch
from scipy.spatial import KDTree
from torch import Tensor

from ..core.case import Case
from ..utils.tensors import to_array, to_tensor
from .backgrounds import BLOCK_VOXELS, Background, Block, draw_block
from .beams import BeamGrid, Strand, to_db, to_power
from .devices import Device, draw_device, draw_ring_down
from .imaging import Scanner, draw_scanner, draw_speckle, form_echoes, side_lobes
from .lookalikes import draw_chorda
from .paths import CLOSEST_MM, SHORTEST_IN_BLOOD_MM, STEP_MM, Path, draw_curve_through
from .probe import Probe
from .scene import to_case
from .shapes import draw_direction, draw_wobble

_COUNT_PROBABILITIES = (0.15, 0.3, 0.3, 0.25)
# An instrument could not be told from tissue that is brighter than this.
_BRIGHTEST_BED = 0.45
_GLINT_REACH = round(8 / STEP_MM)


@torch.inference_mode()
def lay_instruments(rng: np.random.Generator, background: Background, other: Background) -> Case:
    """A block of the backgrounds with up to three instruments. The probe is at the RAS origin."""
    block = draw_block(rng, background, other)
    beams = BeamGrid(_draw_probe_over(rng, block), torch.device("cpu"))
    scanner = draw_scanner(rng, beams.probe)
    grey = beams.upsample(block.sample(block.grey, beams.coarse_points_mm()))
    tissue_db = _to_level_db(beams.blur(grey, 1.5 * beams.blur_sigmas), scanner)

    paths: list[Path] = []
    for _ in range(rng.choice(len(_COUNT_PROBABILITIES), p=_COUNT_PROBABILITIES)):
        paths += _draw_path(rng, block, beams.probe, paths)
    devices = [
        _draw_device(rng, path, beams.values_at(tissue_db, path.points_mm)) for path in paths
    ]
    speckle, no_gain = draw_speckle(beams, scanner), torch.zeros_like(grey)
    decoys = _draw_decoys(rng, block)
    echoes = form_echoes(beams, scanner, tissue_db, no_gain, speckle, devices, decoys)

    echo_db = to_db(echoes.power + side_lobes(beams, scanner, echoes.power) * speckle)
    above_floor_db = beams.blur((echo_db - _floor_db(scanner)).relu(), scanner.smoothing_samples)
    speckle_db = beams.blur(to_db(speckle), scanner.smoothing_samples / 2)
    # Compounded volumes have lost their speckle, and some get a scanner's back.
    change_db = rng.choice([0, rng.uniform(0.3, 1.1)], p=[0.3, 0.7]) * speckle_db - echoes.shadow_db
    fields = torch.stack([above_floor_db, change_db, echoes.outline])
    # Beams that are sampled coarsely leave steps in an echo.
    slips_mm = replace(scanner, slip_mm=rng.uniform(0, 0.25), subvolumes=1).slips_mm(BLOCK_VOXELS)
    axes_mm = block.framing.axes_mm()
    above_floor_db, change_db, outline = beams.scan_convert(fields, axes_mm, slips_mm)

    power = to_power(_to_level_db(block.grey, scanner) + change_db * (block.grey > 0))
    power += to_power(above_floor_db + _floor_db(scanner)) * (above_floor_db > 0)
    grey = ((to_db(power) - scanner.black_db) / scanner.dynamic_range_db).clamp(0, 1)
    is_scanned = block.inside_mm > 0
    voxels = to_array(grey**scanner.gamma * is_scanned)
    return to_case(voxels, outline * is_scanned, echoes.devices, block.framing)


def _to_level_db(grey: Tensor, scanner: Scanner) -> Tensor:
    """The echo that this scanner would have shown as `grey`."""
    return scanner.black_db + scanner.dynamic_range_db * grey ** (1 / scanner.gamma)


def _floor_db(scanner: Scanner) -> float:
    """An echo this faint adds nothing to black."""
    return scanner.black_db - 20


def _draw_probe_over(rng: np.random.Generator, block: Block) -> Probe:
    low_mm, high_mm = block.framing.low_mm, block.framing.high_mm
    range_mm = (low_mm[0] + high_mm[0]) / 2
    half_angle_rad = min(np.arctan2(high_mm[1], low_mm[0]), np.radians(50))
    beam_sigmas_mm = np.exp(rng.uniform(*np.log([0.6, 2.2]))) * rng.uniform(0.75, 1.3, 2)
    return Probe(
        near_mm=max(low_mm[0], 2),
        far_mm=float(np.linalg.norm(high_mm)),
        half_angles_rad=np.full(2, half_angle_rad),
        beam_sigmas_rad=beam_sigmas_mm / np.sqrt(80 * range_mm),
        pulse_sigma_mm=rng.uniform(0.2, 0.6),
        skirt_sigmas=rng.uniform(1.2, 3),
    )


def _draw_dark_points(rng: np.random.Generator, block: Block, count: int) -> np.ndarray:
    """Points in view, that are likelier to be in blood than in tissue."""
    points_mm = rng.uniform(block.framing.low_mm + 12, block.framing.high_mm - 12, (4 * count, 3))
    grey, inside_mm = _look_up(block, points_mm)
    return points_mm[np.argsort(grey + rng.uniform(0, 0.4, len(grey)) + (inside_mm < 5))[:count]]


def _look_up(block: Block, points_mm: np.ndarray) -> list[np.ndarray]:
    fields = block.grey, block.inside_mm
    return [to_array(block.sample(field, to_tensor(points_mm))) for field in fields]


def _draw_path(
    rng: np.random.Generator, block: Block, probe: Probe, others: list[Path]
) -> list[Path]:
    """One path, from a tip in the dark to where it leaves the view; or none, for want of room."""
    taken = KDTree(np.concatenate([np.empty((0, 3)), *(other.points_mm for other in others)]))
    for anchor_mm in _draw_dark_points(rng, block, 8):
        path_mm = draw_curve_through(rng, anchor_mm, shows_tip=True, is_taut=rng.random() < 0.15)
        grey, inside_mm = _look_up(block, path_mm)
        is_seen = (inside_mm > 0) & probe.sees(path_mm) & block.framing.holds(path_mm)
        is_dark = is_seen & (grey < _BRIGHTEST_BED)
        is_past_tip = np.logical_or.accumulate(is_dark & (inside_mm > 4))
        is_kept = is_past_tip & np.logical_and.accumulate(is_seen | ~is_past_tip)
        if rng.random() < 0.65:  # it fades into a wall, as most do in a heart
            is_kept &= np.logical_and.accumulate(is_dark | ~is_past_tip)
        is_long = (is_kept & is_dark).sum() * STEP_MM >= SHORTEST_IN_BLOOD_MM
        if is_long and taken.query(path_mm[is_kept])[0].min() > CLOSEST_MM:
            return [Path(path_mm[is_kept], shows_tip=True)]
    return []


def _draw_device(rng: np.random.Generator, path: Path, tissue_db: np.ndarray) -> Device:
    """A device whose brightness is suited to its bed, so that it shows, if often only just."""
    device = draw_device(rng, path, np.ones(len(tissue_db)), is_wire=rng.random() < 0.2)
    contrast_db = np.percentile(device.echo.levels_db - tissue_db, 60)
    wanted_db = rng.uniform(11, 28)
    if rng.random() < 0.3:
        device = _as_glint(rng, device, darkest=int(tissue_db[_GLINT_REACH:].argmin()))
        contrast_db, wanted_db = np.max(device.echo.levels_db - tissue_db), rng.uniform(22, 40)
    if rng.random() < 0.6:
        device = replace(device, echo=_roughen(rng, device.echo))
    lift_db = np.clip(wanted_db - contrast_db, -5, 18)
    echo, *artefacts = (
        replace(strand, levels_db=strand.levels_db + lift_db)
        for strand in (device.echo, *device.artefacts)
    )
    return replace(device, echo=echo, artefacts=tuple(artefacts))


def _as_glint(rng: np.random.Generator, device: Device, darkest: int) -> Device:
    """A polished shaft, of which only a short stretch answers."""
    middle = _GLINT_REACH + rng.choice([0, darkest])
    away_mm = STEP_MM * np.abs(np.arange(len(device.centreline_mm)) - middle)
    loss_db = (10 * (away_mm / rng.uniform(6, 12)) ** rng.uniform(2.5, 6)).clip(max=60)
    ripple_db = rng.uniform(0.3, 2) * draw_wobble(rng, len(away_mm), rng.uniform(3, 9))
    echo = replace(device.echo, levels_db=15 - loss_db + ripple_db, radius_mm=rng.uniform(0.1, 0.6))
    return replace(device, echo=echo, artefacts=())


def _roughen(rng: np.random.Generator, echo: Strand) -> Strand:
    """A real echo has a ragged edge. Without one, smoothness would tell instruments from tissue."""
    count, smoothness = len(echo.points_mm), rng.uniform(1, 3.5)
    *wobbles, flicker = (draw_wobble(rng, count, smoothness) for _ in range(4))
    jitter_mm = np.column_stack(wobbles) * rng.uniform([0.05, 0.1, 0.1], [0.3, 0.55, 0.55])
    levels_db = echo.levels_db + rng.uniform(0.5, 2.5) * flicker
    return Strand(echo.points_mm + jitter_mm, levels_db, echo.radius_mm)


def _draw_decoys(rng: np.random.Generator, block: Block) -> list[Strand]:
    """Chordae, scraps and bubbles, and now and then the ring-down of gas or calcium."""
    source_mm, *starts_mm = _draw_dark_points(rng, block, int(rng.integers(1, 8)))
    decoys = [draw_ring_down(rng, source_mm, rng.uniform(-4, 12))] if rng.random() < 0.15 else []
    for start_mm in starts_mm:
        length_mm = rng.uniform(15, 45) if rng.random() < 0.3 else 0.5 + rng.exponential(3)
        chorda = draw_chorda(rng, start_mm, start_mm + length_mm * draw_direction(rng))
        lift_db = rng.uniform(0, 14 if length_mm < 6 else 5)
        decoys.append(replace(chorda, levels_db=chorda.levels_db + lift_db))
    return decoys
