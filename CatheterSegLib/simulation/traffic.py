"""Loops that try a tracker: one instrument stays, one enters and one leaves, and two cross."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import combinations, count

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from ..core.case import Case
from ..core.curves import tangents, unit
from ..utils.tensors import choose_device
from .beams import Strand
from .devices import Device
from .motion import beating
from .paths import STEP_MM
from .scene import Scene, draw_scene, render

# Small volumes, since a benchmark needs hundreds of them.
_MAX_DEPTH_MM = 80.0
_CROSSING_WITHIN_MM, _MIN_CROSSING_DEG = 7.0, 20.0
_PUSH_MM_A_FRAME = (2.5, 4.5)
_FEWEST_POINTS = 25


def simulate_traffic(
    seed: int, frames: int, *, voxel_mm: float = 0.7, device: str = "auto"
) -> Iterator[tuple[Case, tuple[int, ...]]]:
    """Each frame, and for each of its centrelines which of the three instruments it is."""
    rng = np.random.default_rng([seed, 2])
    scenes = (draw_scene(rng, instruments=3, view="pyramid", voxel_mm=voxel_mm) for _ in count())
    scene = next(each for each in scenes if _suits(each, device))
    entering, leaving, _ = rng.permutation(3)
    pulls_mm = np.zeros((frames, 3))
    for index, way in ((entering, -1), (leaving, 1)):
        # In view for at least a third of the loop, and out of it for a frame or more.
        gone_from = rng.integers(frames // 3 + 2, frames)
        whole_mm = len(scene.devices[index].centreline_mm) * STEP_MM
        in_view_mm = (gone_from - np.arange(frames)) * rng.uniform(*_PUSH_MM_A_FRAME)
        pulls_mm[::way, index] = (whole_mm - in_view_mm - _FEWEST_POINTS * STEP_MM + 1).clip(0)
    for moved, pulled_mm in zip(beating(scene, rng, frames), pulls_mm, strict=True):
        pulled = map(_pull_back, moved.devices, pulled_mm)
        present = {index: each for index, each in enumerate(pulled) if each}
        case = render(replace(moved, devices=tuple(present.values())), choose_device(device))
        tips = KDTree([each.centreline_mm[0, ::-1] for each in present.values()])
        yield case, tuple([*present][tips.query(c[0])[1]] for c in case.centrelines_ras or ())


def _suits(scene: Scene, device: str) -> bool:
    """Whether it is a small heart in which three tips show, and two shafts cross in view."""
    if not (
        scene.anatomy.kind in ("heart", "phantom")
        and scene.probe.depth_mm <= _MAX_DEPTH_MM
        and [each.shows_tip for each in scene.devices] == [True] * 3
        and _any_cross([each.centreline_mm for each in scene.devices])
    ):
        return False
    seen_ras = render(scene, choose_device(device)).centrelines_ras or ()
    return len(seen_ras) == 3 and _any_cross(seen_ras)


def _any_cross(lines_mm: Sequence[np.ndarray]) -> bool:
    return any(_cross(*pair) for pair in combinations(lines_mm, 2))


def _cross(first_mm: np.ndarray, second_mm: np.ndarray) -> bool:
    apart_mm = cdist(first_mm, second_mm)
    i, j = np.unravel_index(apart_mm.argmin(), apart_mm.shape)
    angle_deg = np.degrees(np.arccos(min(abs(tangents(first_mm)[i] @ tangents(second_mm)[j]), 1)))
    return bool(apart_mm.min() < _CROSSING_WITHIN_MM and angle_deg > _MIN_CROSSING_DEG)


def _pull_back(device: Device, pull_mm: float) -> Device | None:
    """Along its own course. `None` once it has left the view."""
    line_mm, steps = device.centreline_mm, round(pull_mm / STEP_MM)
    if not steps:
        return device
    if (left := len(line_mm) - steps) < _FEWEST_POINTS:
        return None

    def follow(artefact: Strand) -> Strand:
        """It stays on the beam through its source, as far behind it as it was."""
        sources = KDTree(unit(line_mm)).query(unit(artefact.points_mm))[1]
        points_mm, levels_db = (
            artefact.points_mm[sources < left],
            artefact.levels_db[sources < left],
        )
        old_mm, new_mm = (line_mm[sources[sources < left] + shift] for shift in (0, steps))
        behind_mm = np.linalg.norm(points_mm - old_mm, axis=1, keepdims=True)
        return Strand(new_mm + behind_mm * unit(new_mm), levels_db, artefact.radius_mm)

    echo = Strand(
        device.echo.points_mm[steps:], device.echo.levels_db[:left], device.echo.radius_mm
    )
    artefacts = tuple(each for each in map(follow, device.artefacts) if len(each.points_mm) > 1)
    return replace(device, centreline_mm=line_mm[steps:], echo=echo, artefacts=artefacts)
