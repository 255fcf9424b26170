"""Undo and redo."""

from .draft import Draft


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

    @property
    def before_own_edits(self) -> Draft:
        """The latest draft that came from a method, or from a step that several frames took."""
        for depth, draft in reversed(list(enumerate([*self.past, self.present]))):
            if depth in self._joints or not draft.corrected_labels:
                break
        return draft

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
