"""Carries what was done to an instrument in one frame to the other frames of its track."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from ..core.curves import (
    FOUND_WITHIN_MM,
    MAX_MOVE_MM,
    arc_lengths_mm,
    distances_mm,
    length_mm,
    move_mm,
)
from ..core.result import control_points
from ..core.stretches import merge, total_mm
from ..core.volume import Volume
from . import edits
from .draft import Draft, Trace
from .following import follow_echo

_UNMOVED_MM = 0.5


class Carrier:
    """The change to one instrument, from the draft `before` to that of the frame `origin`."""

    def __init__(
        self,
        drafts: Sequence[Draft],
        volume_of: Callable[[int], Volume],
        origin: int,
        before: Draft,
        label: int,
    ) -> None:
        self._drafts, self._volume_of, self._origin, self._label = drafts, volume_of, origin, label
        self._old = before.trace(label) if label in before.labels else None
        is_deleted = self._old is not None and label not in drafts[origin].labels
        self._new = None if is_deleted else drafts[origin].trace(label)

    def carry(self) -> dict[int, Draft]:
        """The new drafts of the frames that it reaches, by their indices."""
        earlier, later = range(self._origin - 1, -1, -1), range(self._origin + 1, len(self._drafts))
        return dict([*self._along(earlier), *self._along(later)])

    def _along(self, indices: range) -> Iterator[tuple[int, Draft]]:
        guide, last, last_index = self._old or self._new, self._new, self._origin
        for index in indices:
            draft = self._drafts[index]
            found = self._counterpart(draft, guide) if guide else None
            guide = found or guide
            if last is None:
                if found:
                    yield index, edits.delete(draft, found.label)
            elif carried := self._carry_to(index, found, last, last_index):
                draft, label = carried
                last, last_index = draft.trace(label), index
                guide = found or last
                yield index, draft

    def _counterpart(self, draft: Draft, guide: Trace) -> Trace | None:
        """A tracker gives a new label after a dropout, but never that of another instrument."""
        others = set(self._drafts[self._origin].labels) - {self._label}
        moves_mm = {
            t: move_mm(_line(t), _line(guide)) for t in draft.traces if t.label not in others
        }
        near = [trace for trace, away_mm in moves_mm.items() if away_mm <= MAX_MOVE_MM]
        return min(near, key=lambda t: (t.label != guide.label, moves_mm[t]), default=None)

    def _carry_to(
        self, index: int, found: Trace | None, last: Trace, last_index: int
    ) -> tuple[Draft, int] | None:
        """The frame's new draft, and the instrument's label in it."""
        assert self._new
        draft, volume, new_ras = self._drafts[index], self._volume_of(index), _line(self._new)
        old_ras = None if self._old is None else _facing(_line(self._old), new_ras)
        is_moved = old_ras is None or not _is_same_line(old_ras, new_ras)
        is_elsewhere = old_ras is not None and move_mm(old_ras, new_ras) > FOUND_WITHIN_MM
        if found and not is_elsewhere:
            label = found.label
            if _facing(_line(found), _line(last)) is not _line(found):
                draft = edits.swap_ends(draft, label)
            if is_moved and old_ras is not None:
                line_ras = _correct_alike(_line(draft.trace(label)), old_ras, new_ras)
                draft = edits.reshape(draft, volume, label, control_points(line_ras))
            return self._with_marks(draft, label, self._old), label

        is_only_turned = self._old and not is_moved and old_ras is not _line(self._old)
        if is_only_turned or abs(index - last_index) > 1:
            return None
        if (followed_ras := follow_echo(_line(last), self._volume_of(last_index), volume)) is None:
            return None
        draft = edits.delete(draft, found.label) if found else draft
        label = edits.free_label(draft) if self._label in draft.labels else self._label
        instrument = replace(
            self._new.instrument,
            centreline_ras=followed_ras,
            label=label,
            unseen_mm=(),
            marked_mm=(),
        )
        return self._with_marks(edits.add(draft, volume, instrument), label, None), label

    def _with_marks(self, draft: Draft, label: int, old: Trace | None) -> Draft:
        """Only the marks that the user has added. Each frame has gaps of its own."""
        assert self._new
        new, trace = self._new.instrument, draft.trace(label)
        if new.tip_is_out_of_view != bool(old and old.instrument.tip_is_out_of_view):
            draft = edits.mark_tip(draft, label, is_out_of_view=new.tip_is_out_of_view)
        marked_before_mm = total_mm(old.instrument.marked_mm) if old else 0
        if total_mm(new.marked_mm) > marked_before_mm + 1:
            clipped = np.minimum(new.marked_mm, trace.instrument.length_mm)
            draft = edits.add_unseen(draft, label, merge(tuple(map(tuple, clipped.tolist()))))
        return draft


def _correct_alike(line_ras: np.ndarray, old_ras: np.ndarray, new_ras: np.ndarray) -> np.ndarray:
    """The new line, moved as the old one moved to become `line_ras`.

    Points pair up by their distance from the tip, since a shaft is seen for more or less far.
    """
    old_mm, line_mm = arc_lengths_mm(old_ras), arc_lengths_mm(line_ras)
    shared_mm = min(old_mm[-1], line_mm[-1])
    nearest = np.linalg.norm(new_ras[:, None] - old_ras, axis=2).argmin(axis=1)
    places_mm = np.minimum(old_mm[nearest], shared_mm)
    moves = [
        np.interp(places_mm, line_mm, line) - np.interp(places_mm, old_mm, old)
        for line, old in zip(line_ras.T, old_ras.T, strict=True)
    ]
    moved_ras = new_ras + np.column_stack(moves)
    if np.linalg.norm(new_ras[-1] - old_ras[-1]) <= _UNMOVED_MM:  # so each frame keeps its own tail
        moved_ras = np.concatenate(
            [moved_ras[places_mm < shared_mm - 1], line_ras[line_mm >= shared_mm]]
        )
    return moved_ras if length_mm(moved_ras) >= edits.SHORTEST_MM else line_ras


def _line(trace: Trace) -> np.ndarray:
    return trace.instrument.centreline_ras


def _facing(line_ras: np.ndarray, like_ras: np.ndarray) -> np.ndarray:
    """The line itself if it runs the way of the other, and else turned round."""
    agrees = (line_ras[-1] - line_ras[0]) @ (like_ras[-1] - like_ras[0]) >= 0
    return line_ras if agrees else line_ras[::-1]


def _is_same_line(first_ras: np.ndarray, second_ras: np.ndarray) -> bool:
    apart_mm = (*distances_mm(first_ras, second_ras), *distances_mm(second_ras, first_ras))
    return max(apart_mm) <= _UNMOVED_MM
