"""Examples made of real volumes that show no instrument, with simulated instruments laid in."""

from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from ...io.volumes import read_recording
from ...preprocessing.grid import Grid, to_working_grid
from ...utils.errors import about
from .examples import Example

if TYPE_CHECKING:
    from ...simulation.backgrounds import Background


def inlaid_example(paths: Sequence[Path], voxel_mm: float, rng: np.random.Generator) -> Example:
    """From two of the recordings, drawn at random. It is never written to disk."""
    from ...simulation.inlay import lay_instruments

    drawn = (paths[index] for index in rng.integers(len(paths), size=2))
    case = lay_instruments(rng, *(_draw_frame(rng, path, voxel_mm) for path in drawn))
    # The block is on a working grid already, and its probe's place is known.
    apex_mm = voxel_mm * case.volume.to_kji(np.zeros(3))
    return Example.on_grid(case, Grid.of(case.volume, apex_mm), rng)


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
