"""A folder under review, as one reader sees it. Several may be at work in it at once.

Only a verdict or its withdrawal touches the cases. All else is kept in `review/`.
"""

import getpass
import json
import re
from collections import Counter
from contextlib import suppress
from dataclasses import replace
from hashlib import sha256
from pathlib import Path
from time import time

from ..io.atomic import write_json
from ..io.cases import REVIEW_FOLDER, case_name, volumes_in
from ..io.verdicts import Entry, Kind, in_force, standing
from ..utils.errors import InputError
from .case_log import CaseLog, copy_files
from .migration import migrate
from .predictions import Predictions

MAX_READER_LENGTH = 80
# After this long, a reader who has a case open is taken to have left.
_PRESENT_FOR_S = 15 * 60


class ReviewFolder:
    """A `blind` reader sees no prediction, and of the history only their own blind entries."""

    def __init__(self, path: Path, reader: str | None = None, *, blind: bool = False) -> None:
        if not path.is_dir():
            raise InputError(f"There is no folder {path}.")
        self.path, self.reader, self.is_blind = path, _tidy_name(reader), blind
        self.volume_paths = _volumes_by_name(path)
        self.names = list(self.volume_paths)
        self.predictions = Predictions(path)
        self.logs = {name: CaseLog(path, name) for name in self.names}
        self._readers = path / REVIEW_FOLDER / "readers"
        own = self._readers / _folder_name(self.reader)
        self._own = own / "blind" if blind else own
        last = migrate(path, self.names, own / "edits") or _read_place(self._own).get("current")
        self.current: str | None = last if last in self.names else None
        """The case that this reader had open last."""

    def go_to(self, name: str, *, is_open: bool = True) -> None:
        """Note where this reader is: to resume there, and to lead the others elsewhere."""
        self.current = name
        place = {"reader": self.reader, "current": name, "is_open": is_open}
        write_json(place, self._own / "place.json")

    def taken_by_others(self) -> dict[str, str]:
        """The reader of each case that someone else has open. Blind readers all read every case."""
        taken = {}
        for path in () if self.is_blind else self._readers.glob("*/place.json"):
            place = _read_place(path.parent)
            is_fresh = time() - path.stat().st_mtime < _PRESENT_FOR_S
            if path.parent != self._own and is_fresh and place.get("is_open"):
                taken[place["current"]] = place["reader"]
        return taken

    def entries(self, name: str) -> list[Entry]:
        """As much of a case's history, as it was last read, as this reader may see."""
        entries = self.logs[name].entries
        return [e for e in entries if e.is_blind and self.is_own(e)] if self.is_blind else entries

    def is_own(self, entry: Entry) -> bool:
        """Whether this reader made it."""
        return entry.reader.casefold() == self.reader.casefold()

    def new_entry(self, kind: Kind, seconds: float | None = None) -> Entry:
        """An entry by this reader."""
        return Entry(kind, self.reader, seconds=seconds, is_blind=self.is_blind)

    def edits_path(self, name: str) -> Path:
        """Where this reader's edits of a case await a verdict."""
        return self._own / "edits" / f"{name}.draft.json"

    def names_with_edits(self) -> set[str]:
        """The cases that have a file at their `edits_path`."""
        return {p.name.removesuffix(".draft.json") for p in self._own.glob("edits/*.draft.json")}

    def skip(self, name: str, seconds: float | None = None) -> None:
        """Note that the case was passed over. Its truth and its edits stay as they are."""
        self.logs[name].append(lambda _: self.new_entry(Kind.SKIPPED, seconds))

    def last_own_verdict(self, name: str) -> Entry | None:
        """The one that `withdraw` takes back. One from format 1 has no reader, and is anyone's."""
        verdicts = [each for each in in_force(self.entries(name)) if each.is_verdict]
        return next((e for e in reversed(verdicts) if self.is_own(e) or not e.reader), None)

    def withdraw(self, name: str) -> None:
        """Take back this reader's last verdict. If it was the truth, the one before returns."""
        log = self.logs[name]

        def prepare(folder: Path) -> Entry:
            if (verdict := self.last_own_verdict(name)) is None:
                raise InputError(f"You have no verdict on '{name}' to withdraw.")
            is_truth = log.standing() is verdict
            if is_truth and (earlier := standing([e for e in log.entries if e is not verdict])):
                copy_files(earlier.files, log.path_of(earlier), folder)
            entry = self.new_entry(Kind.WITHDRAWN)
            return replace(entry, withdraws=verdict.number, is_truth=is_truth)

        log.keep_found_truth()
        log.append(prepare)


def _volumes_by_name(path: Path) -> dict[str, Path]:
    if not (volumes := volumes_in(path)):
        raise InputError(f"{path} holds no NRRD, NIfTI or MetaImage volume.")
    name, count = Counter(case_name(each).lower() for each in volumes).most_common(1)[0]
    if count > 1:
        raise InputError(f"{count} volumes in {path} are named '{name}'. Rename one.")
    return {case_name(each): each for each in volumes}


def _tidy_name(reader: str | None) -> str:
    """Without one, the name that the user logged in with."""
    name = " ".join((reader or "").split())
    with suppress(ImportError, KeyError, OSError):  # in a container, a user may have no name
        name = name or getpass.getuser()
    if not (0 < len(name) <= MAX_READER_LENGTH and name.isprintable()):
        raise InputError(
            f"Give the reader's name, in 1 to {MAX_READER_LENGTH} printable characters."
        )
    return name


def _folder_name(reader: str) -> str:
    """Legal on every system, whatever the name, and the same in upper and lower case."""
    plain = re.sub(r"[^a-z0-9]+", "-", reader.casefold()).strip("-")[:20] or "reader"
    return f"{plain}-{sha256(reader.casefold().encode()).hexdigest()[:8]}"


def _read_place(folder: Path) -> dict:
    """Nothing if it is missing or damaged: it only saves a reader a few clicks."""
    try:
        place = json.loads((folder / "place.json").read_bytes())
        return {key: place[key] for key in ("reader", "current", "is_open")}
    except (KeyError, OSError, TypeError, ValueError):
        return {}
