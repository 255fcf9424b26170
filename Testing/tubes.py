"""Small volumes with a bright, bent tube whose place is known, and a stand-in for `segment`."""

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

from CatheterSegLib import Instrument, Result, Volume
from CatheterSegLib.annotation.centreline import centreline_ras
from CatheterSegLib.core.curves import resample

RADIUS_MM = 1.6
# Tilted, shifted, anisotropic and left-handed.
_AXES = Rotation.from_euler("xyz", [20, -35, 50], degrees=True).as_matrix()
GRID = Volume.from_steps(
    np.zeros((40, 56, 72), np.uint8), np.diag([0.6, 0.65, 0.7]) @ _AXES, [12, -30, 7]
)


def at(*mm):
    """The RAS point at these distances along the volume's k, j and i."""
    return GRID.origin_ras + np.array(mm) @ _AXES


def arc(shift_mm=0):
    """Tip first."""
    return resample(
        np.array([at(8 + shift_mm, 8, 42), at(8 + shift_mm, 15, 25), at(8 + shift_mm, 8, 8)]), 1
    )


FAINT_LINE = np.linspace(at(16, 29, 38), at(16, 29, 12), 27)


def echo(bright=None, faint=FAINT_LINE, seed=0):
    voxels = np.random.default_rng(seed).integers(10, 50, GRID.voxels.shape, np.uint8)
    points_ras = GRID.to_ras(np.indices(voxels.shape).reshape(3, -1).T)
    for line, grey in ((faint, 120), (bright, 220)):
        if line is not None:
            away_mm = KDTree(resample(line, 0.3)).query(points_ras, distance_upper_bound=RADIUS_MM)
            voxels.flat[np.isfinite(away_mm[0])] = grey
    return GRID.with_voxels(voxels)


def segment_by_grey(volume, progress, method=None, **_options):
    """Accepts the bright tube and rejects the faint one."""
    progress(0.5, "Looking")

    def found(grey, confidence):
        if not (volume.voxels == grey).any():
            return ()
        line = centreline_ras(volume.to_ras(np.argwhere(volume.voxels == grey)))
        tip_first = line if (line[0] - line[-1]) @ _AXES[2] > 0 else line[::-1]
        return (Instrument(tip_first, RADIUS_MM, confidence),)

    provenance = {"method": method, "model": None, "settings": {"device": "cpu"}, "version": "0"}
    mask = (volume.voxels == 220).astype(np.uint8)
    return Result(mask, volume.ijk_to_ras, found(220, 0.9), provenance, found(120, 0.3))
