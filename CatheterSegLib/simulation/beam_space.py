"""A simulated volume before scan conversion, as a research scanner would save it."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import torch

from ..core.case import Case
from ..utils.tensors import choose_device, to_array
from .beams import BeamGrid
from .imaging import form_image
from .scene import find_scene, is_well_framed
from .tissue import tissue_power


class BeamCase(NamedTuple):
    """Samples, where they lie, and what they show."""

    samples: np.ndarray
    """uint8, indexed `[range, azimuth, elevation]`."""
    geometry: dict[str, Any]
    """What `NAME.beams.json` holds."""
    truth: Case
    """The centrelines, with the simulator's own scan conversion of the samples."""


@torch.inference_mode()
def simulate_beams(seed: int, *, instruments: int | None = None, device: str = "auto") -> BeamCase:
    """The volume that `simulate` makes of this seed as a pyramid, in beam space."""
    scene, case = find_scene(seed, instruments, "pyramid", None, device)
    beams = BeamGrid(scene.probe, choose_device(device))
    devices = [each for each in scene.devices if is_well_framed(each, scene.framing)]
    tissue = tissue_power(scene.anatomy, beams)
    grey = form_image(beams, scene.scanner, tissue, devices, scene.decoys)[0]
    elevation_deg, azimuth_deg = np.degrees(scene.probe.half_angles_rad).tolist()
    geometry = {
        "range_mm": [float(scene.probe.near_mm), float(scene.probe.far_mm)],
        "azimuth_deg": [-azimuth_deg, azimuth_deg],
        "elevation_deg": [-elevation_deg, elevation_deg],
        "steering": "tangent",
        "probe_to_lps": np.diag([-1, -1, 1, 1]).tolist(),  # the simulator's frame is RAS
    }
    samples = to_array((255 * grey).round().to(torch.uint8)).swapaxes(1, 2)
    # The mask is left out: it follows slips between planes, which only scan conversion adds.
    return BeamCase(np.ascontiguousarray(samples), geometry, replace(case, mask=None))
