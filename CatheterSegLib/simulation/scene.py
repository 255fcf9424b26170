"""One simulated recording: all of its random choices, and its rendering as a case."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from ..core.case import OUTLINE_FRACTION, Case
from ..core.curves import length_mm, nearest_curve
from ..core.volume import Volume
from ..utils.errors import InputError
from ..utils.tensors import choose_device, to_array
from .anatomy import Anatomy
from .beams import BeamGrid, Strand
from .bodies import draw_anatomy
from .devices import Device, draw_devices, draw_ring_down
from .framing import VIEWS, Framing, View, draw_framing
from .imaging import SHORTEST_VISIBLE_MM, Scanner, draw_scanner, form_image
from .probe import Probe, draw_probe
from .tissue import tissue_power

MAX_INSTRUMENTS = 6
_DIMMEST_IMAGE = 16
_MAX_WHITE_FRACTION = 0.15
_COUNT_PROBABILITIES = (0.2, 0.32, 0.22, 0.13, 0.06, 0.04, 0.03)


@dataclass(frozen=True, eq=False)
class Scene:
    """All the random choices behind a volume, so that rendering it again gives the same."""

    probe: Probe
    anatomy: Anatomy
    devices: tuple[Device, ...]
    decoys: tuple[Strand, ...]
    """Ring-down from gas or calcium, with no instrument at its head."""
    scanner: Scanner
    framing: Framing


def simulate(
    seed: int,
    *,
    instruments: int | None = None,
    view: View | None = None,
    voxel_mm: float | None = None,
    device: str = "auto",
) -> Case:
    """Make a random echo volume with known truth. It needs PyTorch.

    Args:
        seed: 0 or more. The same seed and options give the same case.
        instruments: Exactly how many can be seen, from 0 to 6. `None` leaves this to chance, as
            it does for `view` and `voxel_mm`.
        view: "pyramid", "cropped" or "sectorless".
        voxel_mm: From 0.25 to 1.5.
        device: "auto" or a torch device name.

    Returns:
        The volume, with its mask and each instrument's centreline, tip first.

    Raises:
        InputError: An option is out of range, or so many instruments do not fit in view.
        CatheterSegError: The device does not work.
    """
    return find_scene(seed, instruments, view, voxel_mm, device)[1]


def find_scene(
    seed: int, instruments: int | None, view: View | None, voxel_mm: float | None, device: str
) -> tuple[Scene, Case]:
    """The seed's first scene in which exactly that many instruments can be seen, and its image."""
    if seed < 0:
        raise InputError(f"The seed must be 0 or more, not {seed}.")
    if instruments is not None and not 0 <= instruments <= MAX_INSTRUMENTS:
        raise InputError(f"Choose 0 to {MAX_INSTRUMENTS} instruments, not {instruments}.")
    if voxel_mm is not None and not 0.25 <= voxel_mm <= 1.5:
        raise InputError(f"Choose a voxel size of 0.25 to 1.5 mm, not {voxel_mm}.")
    if view is not None and view not in VIEWS:
        raise InputError(f"There is no view '{view}'. Choose from: {', '.join(VIEWS)}.")
    rng = np.random.default_rng(seed)
    for _ in range(200):
        scene = draw_scene(rng, instruments=instruments, view=view, voxel_mm=voxel_mm)
        if instruments in (None, len(scene.devices)):
            case = render(scene, choose_device(device))
            voxels = case.volume.voxels
            is_blank = voxels.max() < _DIMMEST_IMAGE or (voxels == 255).mean() > _MAX_WHITE_FRACTION
            if instruments in (None, len(case.centrelines_ras or ())) and not is_blank:
                return scene, case
    raise InputError(f"{instruments} instruments did not fit in view. Ask for fewer.")


def draw_scene(
    rng: np.random.Generator,
    *,
    instruments: int | None = None,
    view: View | None = None,
    voxel_mm: float | None = None,
) -> Scene:
    """Choose at random whatever is not given. Some of the devices may not fit, or not show."""
    probe = draw_probe(rng)
    anatomy = draw_anatomy(rng, probe)
    if instruments is None:
        is_crowded = anatomy.kind == "bath" and rng.random() < 0.7
        usual = int(rng.choice(MAX_INSTRUMENTS + 1, p=_COUNT_PROBABILITIES))
        instruments = MAX_INSTRUMENTS if is_crowded else usual
    devices = draw_devices(rng, probe, anatomy, instruments)
    sources_mm = anatomy.move_to_wall(anatomy.draw_blood_points(rng, probe, 2), 0)
    decoys = [
        draw_ring_down(rng, s, rng.uniform(-4, 14)) for s in sources_mm if rng.random() < 0.15
    ]
    subjects_mm = [
        *(device.centreline_mm[:80].mean(axis=0) for device in devices),
        *(leaflet.extent.centre_mm for leaflet in anatomy.leaflets),
        probe.draw_points(rng, 1, spread=0.6)[0],
    ]
    view = view or VIEWS[rng.choice(3, p=[0.64, 0.18, 0.18])]
    usual_voxel_mm = rng.uniform(0.75, 1.0) if probe.is_transthoracic else rng.uniform(0.45, 0.7)
    framing = draw_framing(rng, probe, subjects_mm[0], view, voxel_mm or usual_voxel_mm)
    return Scene(probe, anatomy, devices, tuple(decoys), draw_scanner(rng, probe), framing)


@torch.inference_mode()
def render(scene: Scene, device: torch.device) -> Case:
    """Image the scene. RAS is the probe's frame: R lateral, A elevation, S depth."""
    beams, framing = BeamGrid(scene.probe, device), scene.framing
    tissue = tissue_power(scene.anatomy, beams)
    devices = [each for each in scene.devices if is_well_framed(each, framing)]
    grey, echoes = form_image(beams, scene.scanner, tissue, devices, scene.decoys)
    axes_mm = framing.axes_mm()
    slips_mm = scene.scanner.slips_mm(len(axes_mm[1]))
    grey, outline = beams.scan_convert(torch.stack([grey, echoes.outline]), axes_mm, slips_mm)
    return to_case(to_array((255 * grey).round().to(torch.uint8)), outline, echoes.devices, framing)


def to_case(
    voxels: np.ndarray, outline: Tensor, devices: Sequence[Device], framing: Framing
) -> Case:
    """A scan-converted image with its truth, stored as the framing says."""
    volume = Volume.from_steps(voxels, framing.voxel_mm * np.eye(3)[::-1], framing.low_mm[::-1])
    centrelines_ras = tuple(_in_frame(each.centreline_mm, framing)[:, ::-1] for each in devices)
    marked = volume.with_voxels(to_array(outline) > OUTLINE_FRACTION)
    mask = _label_by_nearest(marked, centrelines_ras)
    volume, mask = (v.reorder(framing.axes, framing.flipped) for v in (volume, mask))
    tipless = frozenset(index for index, each in enumerate(devices) if not each.shows_tip)
    return Case(volume, mask.voxels, centrelines_ras, tips_out_of_view=tipless)


def _in_frame(centreline_mm: np.ndarray, framing: Framing) -> np.ndarray:
    return centreline_mm[np.logical_and.accumulate(framing.holds(centreline_mm))]


def is_well_framed(device: Device, framing: Framing) -> bool:
    """Whether enough of the device lies in the exported box to be worth imaging."""
    return length_mm(_in_frame(device.centreline_mm, framing)) > 1.5 * SHORTEST_VISIBLE_MM


def _label_by_nearest(marked: Volume, centrelines_ras: tuple[np.ndarray, ...]) -> Volume:
    """Give each marked voxel the number of the nearest instrument."""
    labels = np.zeros(marked.voxels.shape, np.uint8)
    if centrelines_ras:
        index_kji = np.argwhere(marked.voxels)
        labels[tuple(index_kji.T)] = nearest_curve(marked.to_ras(index_kji), centrelines_ras)[0] + 1
    return marked.with_voxels(labels)
