"""Undo and redo."""

from itertools import takewhile

from .draft import Draft, Trace, is_same


class History:
    """The drafts that one frame has been through."""

    def __init__(self, first: Draft) -> None:
        self.present = first
        self.past: list[Draft] = []
        self.future: list[Draft] = []
        self._joints: dict[int, object] = {}

    @property
    def last_joint(self) -> object:
        """What ties the step that `undo` takes back to steps in other frames, if anything does."""
        return self._joints.get(len(self.past))

    @property
    def next_joint(self) -> object:
        """The same for the step that `redo` repeats."""
        return self._joints.get(len(self.past) + 1)

    def before_change(self, label: int) -> Draft:
        """The draft from before the latest change to an instrument, to carry that to other frames.

        A change goes back to the method's answer, or to a step that several frames took. But a
        swap of ends or a mark is a change by itself: it does not take earlier drags along.
        """
        steps: list[Draft] = []
        for depth, draft in reversed(list(enumerate([*self.past, self.present]))):
            steps.append(draft)
            if depth in self._joints or not draft.corrected_labels:
                break
        if not all(label in draft.labels for draft in steps):  # it was drawn here, or deleted
            return steps[-1]
        now = self.present.trace(label)
        *_, undragged = takewhile(lambda draft: _has_same_course(draft.trace(label), now), steps)
        return undragged if _is_turned_or_marked(undragged.trace(label), now) else steps[-1]

    def add(self, draft: Draft) -> bool:
        """Make it a step if it shows anything new, and say whether it does."""
        if is_new := bool(draft.differences(self.present.signatures)):
            self._begin_step()
        self.present = draft
        return is_new

    def tie(self, joint: object) -> None:
        """Make the last step part of one that other frames take too, or else an empty step."""
        if self.last_joint or not self.past:
            self._begin_step()
        self._joints[len(self.past)] = joint

    def undo(self) -> Draft:
        """Step back, if there is a past, and return the draft to show."""
        return self._step(self.past, self.future)

    def redo(self) -> Draft:
        """Step forward again, if there is a future, and return the draft to show."""
        return self._step(self.future, self.past)

    def _begin_step(self) -> None:
        self._joints = {n: joint for n, joint in self._joints.items() if n <= len(self.past)}
        self.past.append(self.present)
        self.future.clear()

    def _step(self, ahead: list[Draft], behind: list[Draft]) -> Draft:
        if ahead:
            behind.append(self.present)
            self.present = ahead.pop()
        return self.present


def _has_same_course(first: Trace, second: Trace) -> bool:
    return any(is_same(first.points_ras, second.points_ras[::way]) for way in (1, -1))


def _is_turned_or_marked(before: Trace, after: Trace) -> bool:
    old, new = before.instrument, after.instrument
    is_marked = (old.marked_mm, old.tip_is_out_of_view) != (new.marked_mm, new.tip_is_out_of_view)
    return is_marked or not is_same(old.tip_ras, new.tip_ras)
