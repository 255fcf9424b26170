"""Whether two curves from different frames are one instrument, and which label a new one gets."""

from collections.abc import Collection, Iterable

import numpy as np
from scipy.spatial.distance import cdist

from ..core.curves import MAX_MOVE_MM, move_mm, tangents
from ..core.result import Instrument

# A turn by this much counts as much as a move by `MAX_MOVE_MM`.
MAX_TURN_DEG = 45.0
# A lost label returns to a curve whose `mismatch` with its last one is at most this.
MAX_RETURN_MISMATCH = 0.5
# A mask holds bytes.
_LABELS = range(1, 256)


def mismatch(first: Instrument, second: Instrument) -> float:
    """0 for curves that lie along each other, and over 1 if they cannot be one instrument.

    Being pushed in or pulled back costs little. Crossing costs much, however near they come.
    """
    if (move := move_mm(first.centreline_ras, second.centreline_ras) / MAX_MOVE_MM) > 1:
        return move
    turn_deg = np.degrees(np.arccos(min(abs(_alignment(first, second)), 1)))
    return float(np.hypot(move, turn_deg / MAX_TURN_DEG))


def runs_same_way(first: Instrument, second: Instrument) -> bool:
    """Whether two views of one instrument name the same end as the tip."""
    return _alignment(first, second) >= 0


def _alignment(first: Instrument, second: Instrument) -> float:
    """The mean cosine between the shorter curve and the nearest parts of the longer."""
    shorter, longer = sorted((first.centreline_ras, second.centreline_ras), key=len)
    nearest = cdist(shorter, longer).argmin(axis=1)
    return float((tangents(shorter) * tangents(longer)[nearest]).sum(axis=1).mean())


class Labels:
    """Remembers where each label was last, so that none passes to another instrument."""

    def __init__(self) -> None:
        self._last: dict[int, Instrument] = {}

    def note(self, instruments: Iterable[Instrument]) -> None:
        """These are now the latest of their labels."""
        for each in instruments:
            self._last.pop(each.label, None)
            self._last[each.label] = each

    def choose(self, newcomer: Instrument, taken: Collection[int]) -> int:
        """A label that was lost there, or else a new one. If none is left, the longest lost."""
        lost = {n: mismatch(last, newcomer) for n, last in self._last.items() if n not in taken}
        if lost and min(lost.values()) <= MAX_RETURN_MISMATCH:
            return min(lost, key=lost.__getitem__)
        return [*(n for n in _LABELS if n not in self._last and n not in taken), *lost][0]
