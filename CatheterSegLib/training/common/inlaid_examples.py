"""Examples made of real volumes that show no instrument, with simulated instruments laid in."""

from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from ...core.case import Case
from ...core.volume import Volume
from ...io.volumes import read_recording
from ...preprocessing.grid import Grid, to_working_grid
from ...preprocessing.intensity import BRIGHTEST
from ...utils.errors import about
from .examples import Example

if TYPE_CHECKING:
    from ...simulation.backgrounds import Background


def inlaid_example(paths: Sequence[Path], voxel_mm: float, rng: np.random.Generator) -> Example:
    """From two of the recordings, drawn at random. It is never written to disk."""
    from ...simulation.inlay import lay_instruments

    drawn = (paths[index] for index in rng.integers(len(paths), size=2).tolist())
    case = lay_instruments(rng, *(_draw_frame(rng, path, voxel_mm) for path in drawn))
    # The block is on a working grid already, and its probe's place is known.
    apex_mm = voxel_mm * case.volume.to_kji(np.zeros(3))
    return Example.on_grid(case, Grid.of(case.volume, apex_mm), rng)


def plain_example(paths: Sequence[Path], voxel_mm: float, rng: np.random.Generator) -> Example:
    """A whole frame, only stretched and regraded. Warping blurs the streaks that raise alarms."""
    background = _draw_frame(rng, paths[int(rng.integers(len(paths)))], voxel_mm)
    scales = np.exp(rng.uniform(-0.25, 0.25) + rng.normal(0, 0.12, 3))
    source = Volume.from_steps(background.grey, voxel_mm * np.diag(scales), (0, 0, 0))
    shape = np.maximum(scales * background.grey.shape, 2).astype(int)
    layout = Volume.from_steps(np.broadcast_to(0, shape), voxel_mm * np.eye(3), (0, 0, 0))
    grey = source.resample_like(layout).voxels ** np.float32(np.exp(rng.uniform(-0.4, 0.4)))
    volume = layout.with_voxels(grey.clip(0, BRIGHTEST))
    apex_mm = None if background.apex_mm is None else scales * background.apex_mm
    return Example.on_grid(Case(volume, None, ()), Grid.of(volume, apex_mm), rng)


def _draw_frame(rng: np.random.Generator, path: Path, voxel_mm: float) -> "Background":
    stamp = path, path.stat().st_mtime_ns
    return _read_frame(*stamp, int(rng.integers(_count_frames(*stamp))), voxel_mm)


@lru_cache(maxsize=4096)
def _count_frames(path: Path, _modified_ns: int) -> int:
    return len(read_recording(path).frames)


@lru_cache(maxsize=12)
def _read_frame(path: Path, _modified_ns: int, frame: int, voxel_mm: float) -> "Background":
    from ...simulation.backgrounds import Background

    volume = read_recording(path).frames[frame]
    with about(path):
        grid = to_working_grid(volume, voxel_mm)
    return Background(grid.voxels, voxel_mm, grid.sector.apex_mm, grid.sector.depth_mm)
