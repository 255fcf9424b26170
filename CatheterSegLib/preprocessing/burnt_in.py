"""Marks that a scanner drew beside the sector: an ECG trace, a dot, a scale or text.

They have one exact grey level and a sheer edge against black. Echo has neither.
"""

from collections.abc import Iterator

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from ..utils.resampling import VOXELS_IN_CACHE

_DIMMEST_INK = 0.35
_MAX_INKS = 4
# More than this fraction of what is lit is no mark, but the image: a drawn test object, say.
_MAX_INK_FRACTION = 0.05


def find_inks(voxels: np.ndarray, black: float, white: float) -> np.ndarray:
    """The grey levels in which marks are drawn. Mostly there are none."""
    limits = np.array([black, black + _DIMMEST_INK * (white - black)]).astype(voxels.dtype)
    edges = np.concatenate(list(_levels_beside_black(voxels, *limits)))
    levels, counts = np.unique(edges, return_counts=True)
    usual = np.sort(np.pad(counts, (_MAX_INKS + 1, 0)))[-_MAX_INKS - 1]
    inks = levels[counts > 4 * usual + 8]
    lit = np.count_nonzero(voxels > limits[0]) if len(inks) else 0
    return inks[[0 < len(_marks(voxels, ink, black)) < _MAX_INK_FRACTION * lit for ink in inks]]


def _levels_beside_black(voxels: np.ndarray, black: float, bright: float) -> Iterator[np.ndarray]:
    step = 1 + VOXELS_IN_CACHE // voxels[0].size
    for first in range(0, len(voxels), step):
        levels = voxels[first : first + step].ravel()
        is_black, is_bright = levels <= black, levels > bright
        # Whichever way a line runs, it has an edge across one of two axes.
        for stride in (1, voxels.shape[2]):
            yield levels[stride + np.flatnonzero(is_black[:-stride] & is_bright[stride:])]


def erase_marks(voxels: np.ndarray, inks: np.ndarray, black: float) -> np.ndarray:
    """The voxels, with black in place of what is drawn in those levels."""
    for ink in inks:
        voxels = voxels.copy()
        voxels.flat[_marks(voxels, ink, black)] = black
    return voxels


def _marks(voxels: np.ndarray, ink: float, black: float) -> np.ndarray:
    """Flat indices of the patches of one level that border on black more than on echo."""
    index = np.flatnonzero(voxels == ink)
    steps = np.cumprod([1, voxels.shape[2], voxels.shape[1]])
    beside = (index[:, None] + np.concatenate([steps, -steps])).clip(0, voxels.size - 1)
    levels = voxels.flat[beside]
    is_ink, is_black = levels == ink, levels <= black
    pairs = np.nonzero(is_ink)[0], np.searchsorted(index, beside[is_ink])
    links = coo_array((np.ones(len(pairs[0]), bool), pairs), shape=(len(index), len(index)))
    patch = connected_components(links, directed=False)[1]
    on_black, on_echo = (np.bincount(patch, n.sum(axis=1)) for n in (is_black, ~is_black & ~is_ink))
    return index[(on_black > 2 * on_echo)[patch]]
