"""Where Scout looks more closely, given how interesting each cell seemed."""

import numpy as np
from scipy import ndimage

from ...core.volume import nonzero_kji

# A region is taken if a cell of it reaches the first. It extends as far as the second.
QUICK_INTEREST = 0.3, 0.1
TRACED_INTEREST = 0.2, 0.1
# About the whole sector of a view that is 110 mm deep. In a deeper one the beams are so wide that
# every echo shows in the overview.
THOROUGH_BLOCKS = 1800
_SPREAD_BLOCKS = 1.2


def select_cells(interest: np.ndarray, seed: float, least: float) -> np.ndarray:
    """The regions of `least` interest that somewhere reach `seed`, with a margin of one cell."""
    regions = ndimage.label(ndimage.binary_dilation(interest > least), np.ones((3, 3, 3)))[0]
    return nonzero_kji(np.isin(regions, regions[interest > seed], kind="table"))


def select_thoroughly(interest: np.ndarray) -> np.ndarray:
    """The likeliest `THOROUGH_BLOCKS` with wide margins, and all that a quick look takes."""
    nearness = ndimage.gaussian_filter(np.sqrt(interest), _SPREAD_BLOCKS)
    nearness *= ndimage.binary_dilation(interest > 0)
    least = np.sort(nearness, axis=None)[-THOROUGH_BLOCKS:][0]
    is_taken = (nearness >= least) & (nearness > 0)
    is_taken[*select_cells(interest, *QUICK_INTEREST).T] = True
    return nonzero_kji(is_taken)
