"""Where Scout looks more closely, given how interesting each cell seemed."""

import numpy as np
from scipy import ndimage
from scipy.spatial.distance import cdist

from ...core.volume import Volume, nonzero_kji
from .network import CELL_VOXELS

# A region is taken if a cell of it reaches the first. It extends as far as the second.
QUICK_INTEREST = 0.3, 0.1
TRACED_INTEREST = 0.2, 0.1
# With nothing more interesting than this, a quick look would hardly ever settle the matter.
PROMISING_INTEREST = 0.6
# About the whole sector of a view that is 110 mm deep. In a deeper one the beams are so wide that
# every echo shows in the overview.
THOROUGH_BLOCKS = 1800
_SPREAD_BLOCKS = 1.2
# The root of the interest, spread out. Below this, a block is far from even the faintest sign.
_LEAST_NEARNESS = 0.03


def all_cells(layout: Volume) -> np.ndarray:
    """Of a grid. The last ones may overhang."""
    return nonzero_kji(np.ones(-(-np.array(layout.voxels.shape) // CELL_VOXELS), bool))


def select_cells(interest: np.ndarray, seed: float, least: float) -> np.ndarray:
    """The regions of `least` interest that somewhere reach `seed`, with a margin of one cell."""
    regions = ndimage.label(ndimage.binary_dilation(interest > least), np.ones((3, 3, 3)))[0]
    return nonzero_kji(np.isin(regions, regions[interest > seed], kind="table"))


def select_along(layout: Volume, points_ras: np.ndarray, reach_mm: float) -> np.ndarray:
    """The cells of a grid within reach of any of the points, or else the nearest."""
    cells_kji = all_cells(layout)
    away_mm = cdist(points_ras, layout.coarsen(CELL_VOXELS).to_ras(cells_kji)).min(axis=0)
    return cells_kji[away_mm <= max(reach_mm, away_mm.min())]


def is_worth_a_quick_look(interest: np.ndarray, blocks_kji: np.ndarray) -> bool:
    """Whether a look at these blocks may settle the matter, for much less than a thorough one."""
    return interest.max() > PROMISING_INTEREST and 2 * len(blocks_kji) < THOROUGH_BLOCKS


def select_thoroughly(interest: np.ndarray) -> np.ndarray:
    """All that is near any interest, up to `THOROUGH_BLOCKS`, and all that a quick look takes."""
    nearness = ndimage.gaussian_filter(np.sqrt(interest), _SPREAD_BLOCKS)
    nearness *= ndimage.binary_dilation(interest > 0)
    least = np.sort(nearness, axis=None)[-THOROUGH_BLOCKS:][0]
    is_taken = nearness >= max(least, min(_LEAST_NEARNESS, nearness.max() / 2))
    is_taken[*select_cells(interest, *QUICK_INTEREST).T] = True
    return nonzero_kji(is_taken)
