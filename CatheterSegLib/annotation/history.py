"""Undo and redo."""

from .draft import Draft


class History:
    """The drafts that one frame has been through."""

    def __init__(self, first: Draft) -> None:
        self.present = first
        self.past: list[Draft] = []
        self.future: list[Draft] = []

    def add(self, draft: Draft) -> bool:
        """Make it a step if it shows anything new, and say whether it does."""
        if is_new := bool(draft.differences(self.present.signatures)):
            self.past.append(self.present)
            self.future.clear()
        self.present = draft
        return is_new

    def undo(self) -> Draft:
        """Step back, if there is a past, and return the draft to show."""
        return self._step(self.past, self.future)

    def redo(self) -> Draft:
        """Step forward again, if there is a future, and return the draft to show."""
        return self._step(self.future, self.past)

    def _step(self, ahead: list[Draft], behind: list[Draft]) -> Draft:
        if ahead:
            behind.append(self.present)
            self.present = ahead.pop()
        return self.present
