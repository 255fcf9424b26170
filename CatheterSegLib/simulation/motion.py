"""A scene in motion: the heart beats, and the devices swing with it and are pushed on."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ..core.case import Case
from ..core.curves import heading
from ..utils.tensors import choose_device
from .beams import Strand
from .devices import Device
from .scene import Scene, find_scene, render

# A device's swing dies away over this distance from its tip.
_STIFF_MM = 45.0


def simulate_sequence(
    seed: int,
    frames: int,
    *,
    instruments: int = 1,
    voxel_mm: float | None = None,
    device: str = "auto",
) -> Iterator[Case]:
    """Make a recording of a beating heart, in a whole pyramid. It needs PyTorch.

    Args:
        seed: 0 or more. The same seed and options give the same frames.
        frames: How many to make.
        instruments: From 0 to 6. One can fade out of some frames.
        voxel_mm: From 0.25 to 1.5. `None` leaves it to chance.
        device: "auto" or a torch device name.

    Returns:
        The frames, each with its truth, rendered as they are asked for.

    Raises:
        CatheterSegError: As for `simulate`, once the first frame is asked for.
    """
    scene, _ = find_scene(seed, instruments, "pyramid", voxel_mm, device)
    for moved in beating(scene, np.random.default_rng([seed, 1]), frames):
        yield render(moved, choose_device(device))


def beating(scene: Scene, rng: np.random.Generator, frames: int) -> Iterator[Scene]:
    """The scene in each frame, with new speckle."""
    frames_a_beat, squeeze = rng.uniform(10, 24), rng.uniform(0.05, 0.14)
    swings_mm, push_mm = rng.normal(0, 1.8, (len(scene.devices), 2, 3)), rng.uniform(0, 4)
    for frame in range(frames):
        phase = 2 * np.pi * frame / frames_a_beat
        beat = np.array([np.sin(phase), 1 - np.cos(phase)])
        devices = tuple(
            _move(each, beat @ swing_mm / 2, push_mm * np.sin(phase / 5))
            for each, swing_mm in zip(scene.devices, swings_mm, strict=True)
        )
        scale = 1 - squeeze * beat[1] / 2
        yield _frame(scene, devices, scale, frame)


def _frame(scene: Scene, devices: tuple[Device, ...], scale: float, number: int) -> Scene:
    scanner = replace(scene.scanner, speckle_seed=scene.scanner.speckle_seed + number)
    anatomy = replace(scene.anatomy, scale=scale)
    return replace(scene, anatomy=anatomy, devices=devices, scanner=scanner)


def _move(device: Device, swing_mm: np.ndarray, push_mm: float) -> Device:
    tip_mm = device.centreline_mm[0]
    move_mm = swing_mm + push_mm * heading(device.centreline_mm)

    def move(points_mm: np.ndarray) -> np.ndarray:
        from_tip_mm = np.linalg.norm(points_mm - tip_mm, axis=1, keepdims=True)
        return points_mm + move_mm * np.exp(-((from_tip_mm / _STIFF_MM) ** 2))

    def move_strand(strand: Strand) -> Strand:
        return replace(strand, points_mm=move(strand.points_mm))

    return replace(
        device,
        centreline_mm=move(device.centreline_mm),
        echo=move_strand(device.echo),
        artefacts=tuple(map(move_strand, device.artefacts)),
    )
