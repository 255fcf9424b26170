"""The history of a reviewed case: numbered entries that are only ever added to.

Each is a folder, `review/verdicts/NAME/0001`, which appears whole or not at all. It holds
`verdict.json`, the files of its truth, and the draft that they were made from.
"""

import json
import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path

from ..utils.errors import InputError
from .cases import REVIEW_FOLDER, originals_path

FORMAT_VERSION = 1
ENTRY_FILE = "verdict.json"
UNFINISHED_FILE = "unfinished"
"""In an entry until all its files have been copied beside the case."""


class Kind(StrEnum):
    """What an entry records. The first three are verdicts."""

    ACCEPTED = "accepted"
    CORRECTED = "corrected"
    EMPTY = "empty"
    SKIPPED = "skipped"
    WITHDRAWN = "withdrawn"
    FOUND = "found"
    """Truth that was made or changed outside the review."""
    SET_ASIDE = "set aside"
    """Edits that gave way to something else."""


@dataclass(frozen=True)
class Entry:
    """One event in the history of a case."""

    kind: Kind
    reader: str = ""
    time: str = ""
    """ISO 8601, in UTC."""
    seconds: float | None = None
    """That the reader spent on the case."""
    is_blind: bool = False
    is_truth: bool = False
    """Its files took the place of those beside the case."""
    files: dict[str, str] = field(default_factory=dict)
    """The SHA-256 of each, by its path from the folder of cases."""
    withdraws: int | None = None
    """The number of the entry that it takes back."""
    number: int = 0

    @property
    def is_verdict(self) -> bool:
        """Whether it is a reader's word on what the case holds."""
        return self.kind in (Kind.ACCEPTED, Kind.CORRECTED, Kind.EMPTY)


def history_path(folder: Path, name: str) -> Path:
    """Where the entries of a case are."""
    return folder / REVIEW_FOLDER / "verdicts" / name


def stamp_histories(folder: Path) -> dict[str, int]:
    """For each case that has a history, a number that changes as that grows. It reads no entry."""
    try:
        with os.scandir(history_path(folder, "")) as histories:
            return {each.name: each.stat().st_mtime_ns for each in histories}
    except FileNotFoundError:
        return {}


def entry_path(folder: Path, name: str, number: int) -> Path:
    """The folder of one entry."""
    return history_path(folder, name) / f"{number:04}"


def read_entries(folder: Path, name: str, known: Sequence[Entry] = ()) -> list[Entry]:
    """The history, oldest first. Entries never change, so the `known` ones are not read again."""
    entries, history = list(known), history_path(folder, name)
    listed = [path.name for path in history.iterdir()] if history.is_dir() else []
    for number in sorted(int(each) for each in listed if each.isdecimal()):
        if not entries or number > entries[-1].number:
            entries.append(_read_entry(entry_path(folder, name, number) / ENTRY_FILE, number))
    return entries


def in_force(entries: Sequence[Entry]) -> list[Entry]:
    """Without the verdicts that were withdrawn, and without their withdrawals."""
    gone = {entry.withdraws for entry in entries}
    return [each for each in entries if each.number not in gone and not each.withdraws]


def standing(entries: Sequence[Entry]) -> Entry | None:
    """The entry that the case's truth comes from."""
    return next((each for each in reversed(in_force(entries)) if each.is_truth), None)


def is_reviewed(folder: Path, name: str) -> bool:
    """Whether a reader has vouched for the truth of a case."""
    if entries := read_entries(folder, name):
        return bool((entry := standing(entries)) and entry.is_verdict)
    return originals_path(folder, name).exists()


def is_half_written(folder: Path, name: str) -> bool:
    """Whether a review ended while it was replacing the truth of a case."""
    return any(history_path(folder, name).glob(f"[0-9]*/{UNFINISHED_FILE}"))


def _read_entry(path: Path, number: int) -> Entry:
    try:
        values = json.loads(path.read_bytes())
        if values.pop("format_version") <= FORMAT_VERSION:
            return Entry(**values | {"kind": Kind(values["kind"]), "number": number})
    except (AttributeError, FileNotFoundError, KeyError, TypeError, ValueError) as error:
        raise InputError(f"{path} is damaged. Move its folder away.") from error
    raise InputError(f"{path} is from a newer CatheterSeg. Update to go on with this review.")
