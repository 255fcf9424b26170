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
LABELS = range(1, 256)


def mismatch(first: Instrument, second: Instrument) -> float:
    """0 for curves that lie along each other, and over 1 if they cannot be one instrument.

    Being pushed in or pulled back costs little. Crossing costs much, however near they come.
    """
    if (move := move_mm(first.centreline_ras, second.centreline_ras) / MAX_MOVE_MM) > 1:
        return move
    turn_deg = np.degrees(np.arccos(min(abs(_alignment(first, second)), 1)))
    return float(np.hypot(move, turn_deg / MAX_TURN_DEG))


def unlikeness(first: Instrument, second: Instrument) -> float:
    """From 0 to 1. It only chooses among curves that match: an echo's ends come and go."""
    shorter_mm, longer_mm = sorted((first.length_mm, second.length_mm))
    tips_apart = min(float(np.linalg.norm(first.tip_ras - second.tip_ras)) / MAX_MOVE_MM, 1)
    sureness = np.sqrt((first.tip_confidence or 0) * (second.tip_confidence or 0))
    return 0.4 * (1 - shorter_mm / max(longer_mm, 1e-6)) + 0.6 * tips_apart * sureness


def sidestep_mm(first: Instrument, second: Instrument) -> float:
    """How far apart two curves lie across their own direction."""
    shorter, longer = sorted((first.centreline_ras, second.centreline_ras), key=len)
    return float(np.median(np.linalg.norm(offsets_across(shorter, longer), axis=1)))


def offsets_across(line_ras: np.ndarray, other_ras: np.ndarray) -> np.ndarray:
    """From each point to the other curve, which is taken to run straight on past its ends."""
    nearest = cdist(line_ras, other_ras).argmin(axis=1)
    offsets_mm, along = other_ras[nearest] - line_ras, tangents(other_ras)[nearest]
    return offsets_mm - (offsets_mm * along).sum(axis=1, keepdims=True) * along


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

    def lost_near(self, newcomer: Instrument, taken: Collection[int]) -> list[int]:
        """The labels that may return to it, the nearest first."""
        lost = {n: mismatch(last, newcomer) for n, last in self._last.items() if n not in taken}
        return sorted((n for n in lost if lost[n] <= MAX_RETURN_MISMATCH), key=lost.__getitem__)

    def unused(self, taken: Collection[int]) -> int:
        """A new label, or once all have been used the one that was lost longest ago."""
        new = (n for n in LABELS if n not in self._last)
        return next(n for n in (*new, *self._last) if n not in taken)
