"""The curve through a mask that a user has painted."""

import numpy as np
from numpy.polynomial import chebyshev
from scipy.sparse.csgraph import dijkstra, minimum_spanning_tree
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from ..core.curves import arc_lengths_mm, cut_between, tangents
from ..utils.errors import InputError

_CELL_MM = 2.0
_MAX_CELLS = 2000
_MM_PER_DEGREE = 9.0
_HIGHEST_DEGREE = 14


def centreline_ras(voxels_ras: np.ndarray) -> np.ndarray:
    """From one end of the voxels to the other, across any gaps."""
    along_mm = _rough_positions_mm(voxels_ras)
    for _ in range(4):
        line_ras = _fit_curve(voxels_ras, along_mm)
        station = KDTree(line_ras).query(voxels_ras)[1]
        beyond_mm = ((voxels_ras - line_ras[station]) * tangents(line_ras)[station]).sum(axis=1)
        along_mm = arc_lengths_mm(line_ras)[station] + beyond_mm
    # Where the ends would be if they were cut square, so that a stray voxel does not move them.
    fraction = 1 / (_painted_mm(along_mm) + 1)
    start_mm, stop_mm = np.quantile(along_mm, [fraction, 1 - fraction]) + [-1, 1]
    return cut_between(line_ras, start_mm, stop_mm)


def _rough_positions_mm(voxels_ras: np.ndarray) -> np.ndarray:
    """How far along each voxel is, measured through the mask, so that bends do not fold it."""
    cells, cell_of = np.unique(np.round(voxels_ras / _CELL_MM), axis=0, return_inverse=True)
    if not 3 <= len(cells) <= _MAX_CELLS:
        size = "small" if len(cells) < 3 else "large"
        raise InputError(f"The mask is too {size} for a catheter. Edit it, or delete it.")
    apart_mm = _CELL_MM * cdist(cells, cells)
    links_mm = np.maximum(
        apart_mm * (apart_mm <= 2 * _CELL_MM), minimum_spanning_tree(apart_mm).toarray()
    )
    end, sweeps_mm = 0, []
    for _ in range(3):
        sweeps_mm.append(dijkstra(links_mm, directed=False, indices=end))
        end = sweeps_mm[-1].argmax()
    return (sweeps_mm[1] - sweeps_mm[2])[cell_of.ravel()] / 2


def _painted_mm(along_mm: np.ndarray) -> float:
    return _CELL_MM * len(np.unique(np.round(along_mm / _CELL_MM)))


def _fit_curve(voxels_ras: np.ndarray, along_mm: np.ndarray) -> np.ndarray:
    # By the length that is painted: a freer curve would swing about in the gaps.
    degree = min(1 + int(_painted_mm(along_mm) / _MM_PER_DEGREE), _HIGHEST_DEGREE)
    span_mm = np.ptp(along_mm)
    weights = chebyshev.chebfit(2 * (along_mm - along_mm.min()) / span_mm - 1, voxels_ras, degree)
    return chebyshev.chebval(np.linspace(-1, 1, int(span_mm) + 2), weights).T
