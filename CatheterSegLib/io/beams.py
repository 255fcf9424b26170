"""Beam-space volumes, as research scanners save them, scan-converted to a Cartesian grid."""

from hashlib import sha256
from pathlib import Path

import numpy as np
from scipy.ndimage import map_coordinates, uniform_filter1d

from ..core.curves import unit
from ..core.volume import Volume
from .arrays import open_array
from .beam_geometry import BeamGeometry, read_beam_geometry
from .coordinates import build_ijk_to_ras
from .signatures import geometry_path
from .source import Source, check_reconstruction_size, check_size, find_black

VOXEL_MM = 0.5


def read_beams(path: Path) -> Source:
    """Read an array with `NAME.beams.json` beside it."""
    array = open_array(path)
    geometry = read_beam_geometry(geometry_path(path), array.shape)
    shape = array.transpose(geometry.axes).shape
    count = shape[0] if len(shape) > 3 else 1
    check_size(shape[-3:], count, array.itemsize)
    grid = _lay_out_grid(geometry)
    # A map of the file is made anew for each frame, since it keeps the pages that were read.
    held = None if isinstance(array, np.memmap) else array

    def read_samples(index: int) -> np.ndarray:
        frames = (open_array(path) if held is None else held).transpose(geometry.axes)
        samples = frames[index] if frames.ndim > 3 else frames
        return np.ascontiguousarray(samples, samples.dtype.newbyteorder("="))

    probe_to_ras = build_ijk_to_ras(geometry.probe_to_lps.T, geometry.probe_to_lps[:, 3])
    return Source(
        count,
        lambda index: _scan_convert(read_samples(index), geometry, grid),
        probe_to_ras @ grid.ijk_to_ras,
        np.arange(count) * geometry.frame_time_s if geometry.frame_time_s else None,
        raw_sha256=sha256(read_samples(0).data).hexdigest(),
        apex_ras=probe_to_ras[:3, 3],
    )


def _lay_out_grid(geometry: BeamGeometry) -> Volume:
    """The box around all beams, placed in the probe's own x, y and z."""
    angles_rad = np.meshgrid(geometry.azimuth_rad, geometry.elevation_rad)
    directions = unit(np.stack(geometry.steering.direction(*angles_rad), axis=-1)).reshape(-1, 3)
    ends_mm = np.concatenate([directions * range_mm for range_mm in geometry.range_mm[[0, -1]]])
    low, high = np.floor(ends_mm.min(axis=0) / VOXEL_MM), np.ceil(ends_mm.max(axis=0) / VOXEL_MM)
    sides = (high - low + 1)[::-1]
    check_reconstruction_size(sides, VOXEL_MM, "Check that 'range_mm' is in mm.")
    voxels = np.broadcast_to(0, sides.astype(int))
    return Volume.from_steps(voxels, VOXEL_MM * np.eye(3)[::-1], VOXEL_MM * low)


def _scan_convert(samples: np.ndarray, geometry: BeamGeometry, grid: Volume) -> np.ndarray:
    """Interpolate linearly, one plane at a time. What no beam reaches is black."""
    black = find_black(samples)
    values = np.nan_to_num(samples.astype(np.float32), False, black, black, black)
    # Samples lie far closer along a beam than voxels do, and their speckle would alias.
    per_voxel = VOXEL_MM / np.abs(np.diff(geometry.range_mm)).mean()
    values = uniform_filter1d(values, 2 * int(per_voxel / 2) + 1, axis=0, mode="nearest")
    is_whole = samples.dtype.kind in "iu"
    voxels = np.full(grid.voxels.shape, black, samples.dtype if is_whole else np.float32)
    y, x = grid.origin_ras[1::-1, None, None] + VOXEL_MM * np.indices(voxels.shape[1:])
    for plane, z in zip(
        voxels, grid.origin_ras[2] + VOXEL_MM * np.arange(len(voxels)), strict=True
    ):
        azimuth_rad, elevation_rad = geometry.steering.angles(x, y, z)
        indices = np.array(
            [
                _find_index(np.sqrt(x * x + y * y + z * z), geometry.range_mm),
                _find_index(azimuth_rad, geometry.azimuth_rad),
                _find_index(elevation_rad, geometry.elevation_rad),
            ]
        )
        is_seen = np.isfinite(indices).all(axis=0)
        plane[is_seen] = map_coordinates(
            values, indices[:, is_seen], voxels.dtype, order=1, mode="nearest"
        )
    return voxels


def _find_index(values: np.ndarray, samples: np.ndarray) -> np.ndarray:
    """Where each value falls among the samples, as a fraction. NaN beyond them."""
    order = np.argsort(samples)
    return np.interp(values, samples[order], order, left=np.nan, right=np.nan)
