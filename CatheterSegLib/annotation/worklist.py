"""Every case of a review with where it stands, in the order in which to take them."""

from enum import StrEnum
from itertools import takewhile
from typing import NamedTuple

from ..io.verdicts import Entry, Kind, in_force, stamp_histories
from .predictions import Rating
from .review_folder import ReviewFolder


class Status(StrEnum):
    """Where a case stands, for one reader."""

    OPEN = "open"
    EDITED = "edited"
    TO_SETTLE = "to settle"
    """It has a blind reading beside its truth, and nobody has given a verdict on seeing both."""
    SKIPPED = "skipped"
    ACCEPTED = "accepted"
    CORRECTED = "corrected"
    EMPTY = "empty"


class Order(StrEnum):
    """How the cases are sorted. Ties go by name."""

    NAME = "name"
    DOUBT = "doubt"
    DISAGREEMENT = "disagreement"
    STATUS = "status"
    READER = "reader"


AWAITING = (Status.OPEN, Status.EDITED, Status.TO_SETTLE)
REVIEWED = (Status.ACCEPTED, Status.CORRECTED, Status.EMPTY)


class Row(NamedTuple):
    """One case."""

    name: str
    status: Status
    readers: tuple[str, ...]
    """Of its verdicts."""
    rating: Rating | None


class Worklist:
    """Its `rows` are those of `all_rows` that pass the filter, in the chosen order."""

    def __init__(self, folder: ReviewFolder) -> None:
        self._folder = folder
        self.order = Order.NAME
        self.status: Status | None = None
        """The only one to list."""
        self.text = ""
        """To find in the name of a case, or of one of its readers."""
        self.worst_first: list[str] = []
        """The cases by the disagreement between their readers."""
        self.all_rows: dict[str, Row] = {}
        self._stamps: dict[str, int] = {}
        self._revision = 0
        self._listed: tuple[object, list[Row], list[Row]] = (None, [], [])
        self.refresh()

    def refresh(self, name: str | None = None) -> None:
        """Read again what has been done to one case, or to all whose history has grown."""
        folder = self._folder
        edited = folder.names_with_edits()
        self._revision += 1
        for each in [name] if name else self._changed_names():
            folder.logs[each].refresh()
            rating = None if folder.is_blind else folder.predictions.rating(each)
            entries = in_force(folder.entries(each))
            readers = tuple(dict.fromkeys(e.reader for e in entries if e.is_verdict and e.reader))
            status = _status(entries, each in edited, folder.is_blind)
            self.all_rows[each] = Row(each, status, readers, rating)

    @property
    def rows(self) -> list[Row]:
        """The cases to list. It is the same list until something changes."""
        return self._lists()[1]

    def count(self, *statuses: Status) -> int:
        """How many of all the cases have one of these statuses."""
        return sum(row.status in statuses for row in self.all_rows.values())

    def neighbour(self, name: str, step: int) -> str | None:
        """The listed case so many steps from one, which need not be listed itself."""
        names = [row.name for row in self._lists()[0] if self._passes(row) or row.name == name]
        index = names.index(name) + step
        return names[index] if 0 <= index < len(names) else None

    def next_open(self, after: str | None) -> str | None:
        """The next listed case that awaits a verdict, and that nobody else has open.

        By name the search goes on from `after`. In any other order, the most pressing case is next.
        """
        rows, taken = self._lists()[0], self._folder.taken_by_others()
        if after and self.order is Order.NAME:
            index = self._folder.names.index(after)
            rows = rows[index:] + rows[:index]
        awaiting = (row.name for row in rows if row.status in AWAITING and self._passes(row))
        return next((name for name in awaiting if name != after and name not in taken), None)

    def _changed_names(self) -> list[str]:
        before, self._stamps = self._stamps, stamp_histories(self._folder.path)
        return [
            name
            for name in self._folder.names
            if name not in self.all_rows or before.get(name) != self._stamps.get(name)
        ]

    def _lists(self) -> tuple[list[Row], list[Row]]:
        """All rows in order, and those that are listed. The panel asks at every tick."""
        state = (self._revision, self.order, self.status, self.text)
        if state != self._listed[0]:
            rows = self._sorted_rows()
            self._listed = (state, rows, list(filter(self._passes, rows)))
        return self._listed[1:]

    def _passes(self, row: Row) -> bool:
        text = self.text.casefold()
        has_text = not text or any(text in each.casefold() for each in (row.name, *row.readers))
        return has_text and self.status in (None, row.status)

    def _sorted_rows(self) -> list[Row]:
        ranks = {name: rank for rank, name in enumerate(self.worst_first)}
        keys = {
            Order.NAME: lambda _: 0,
            Order.DOUBT: lambda row: -row.rating.doubt if row.rating else 1,
            Order.DISAGREEMENT: lambda row: ranks.get(row.name, len(ranks)),
            Order.STATUS: lambda row: list(Status).index(row.status),
            Order.READER: lambda row: (not row.readers, [r.casefold() for r in row.readers]),
        }
        return sorted(self.all_rows.values(), key=keys[self.order])


def _status(entries: list[Entry], has_edits: bool, is_blind: bool) -> Status:
    is_skipped = bool(entries) and entries[-1].kind is Kind.SKIPPED
    words = [entry for entry in entries if entry.is_verdict or entry.kind is Kind.FOUND]
    if has_edits:
        return Status.SKIPPED if is_skipped else Status.EDITED
    if not (words and words[-1].is_verdict):
        return Status.SKIPPED if is_skipped else Status.OPEN
    since_settled = takewhile(lambda entry: entry.is_blind, reversed(words))
    if not is_blind and any(not entry.is_truth for entry in since_settled):
        return Status.SKIPPED if is_skipped else Status.TO_SETTLE
    return Status(words[-1].kind)
