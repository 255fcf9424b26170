"""Finds the frames of one recording among cases that were saved as single volumes."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.sparse.csgraph import connected_components

from ..core.volume import Volume
from ..io.cases import CaseFiles

# In recordings of beating hearts, each frame correlates more than this with some other.
SAME_RECORDING = 0.6
_SAMPLES_A_SIDE = 20
# Cine loops have so many frames that a table of all pairs would not fit in memory.
_ROWS_AT_ONCE = 512

logger = logging.getLogger(__name__)


class Look(NamedTuple):
    """Enough of a volume to compare it with thousands of others. It reveals nothing."""

    grid: tuple[float, ...]
    pattern: np.ndarray
    """The ranks of some voxels' grey levels, as a unit vector. Zero outside the sector."""

    @classmethod
    def of(cls, volume: Volume) -> "Look":
        """Ranks, so that neither a change of gain nor one bright catheter decides."""
        shape = volume.voxels.shape
        indices = (np.linspace(0, side - 1, _SAMPLES_A_SIDE).astype(int) for side in shape)
        grey = np.nan_to_num(volume.voxels[np.ix_(*indices)].astype(float), nan=-np.inf).ravel()
        is_lit, pattern = grey > grey.min(), np.zeros(grey.size, np.float32)
        if is_lit.any():
            ranks = np.searchsorted(np.sort(grey[is_lit]), grey[is_lit])
            pattern[is_lit] = ranks - ranks.mean()
        grid = (*shape, *volume.spacing_kji_mm.round(3))
        return cls(grid, pattern / (np.linalg.norm(pattern) or 1))


def group_like_frames(cases: Sequence[CaseFiles], looks: Sequence[Look]) -> list[CaseFiles]:
    """Join the groups of volumes that share a grid and look alike. Too few is the safe mistake."""
    groups = np.array([case.group for case in cases])
    grids = np.unique([look.grid for look in looks], axis=0, return_inverse=True)[1].ravel()
    names, group_of = np.unique(groups, return_inverse=True)
    is_linked = np.zeros((len(names), len(names)), bool)
    for grid in np.unique(grids):
        members = np.flatnonzero(grids == grid)
        patterns = np.array([looks[n].pattern for n in members.tolist()])
        owners = group_of[members]
        for start in range(0, len(members), _ROWS_AT_ONCE):
            correlations = patterns[start : start + _ROWS_AT_ONCE] @ patterns[start:].T
            rows, columns = np.nonzero(correlations > SAME_RECORDING)
            is_linked[owners[start + rows], owners[start + columns]] = True
    components = connected_components(is_linked, directed=False)[1][group_of]
    firsts = np.unique(components, return_index=True)[1]
    if len(firsts) < len(names):
        logger.warning(
            "Some cases look like frames of one recording, so %d cases count as %d group(s). "
            "To say otherwise, give the folder a groups.csv.",
            len(cases),
            len(firsts),
        )
    return [
        case if case.group == group else replace(case, group=str(group), is_group_guessed=True)
        for case, group in zip(cases, groups[firsts[components]], strict=True)
    ]
