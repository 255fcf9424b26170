"""Adds to the history of a case, and keeps the truth beside the case equal to what that says.

No action and no crash destroys a verdict or a correction. An entry appears whole, under a number
that only one process can take, and is never changed. A file beside the case is replaced only once
the history holds a copy of it, and of what replaces it.
"""

import os
import shutil
from collections.abc import Callable, Mapping
from dataclasses import asdict, replace
from datetime import UTC, datetime
from pathlib import Path

from ..io import verdicts
from ..io.atomic import atomically, write_json
from ..io.cases import truth_files_of
from ..io.digests import hash_file
from ..io.verdicts import ENTRY_FILE, UNFINISHED_FILE, Entry, Kind

DRAFT_FILE = "draft.json"
Prepare = Callable[[Path], Entry | None]
"""Puts an entry's files in a folder, and returns the entry, or `None` if none is needed."""


class CaseLog:
    """The history of one case, which other processes may be adding to."""

    def __init__(self, folder: Path, name: str) -> None:
        self.folder, self.name = folder, name
        self.entries: list[Entry] = []
        """As of the last `refresh`."""

    def refresh(self) -> None:
        """Take in what has been added, and finish what a killed process left half done."""
        known = len(self.entries)
        self.entries = verdicts.read_entries(self.folder, self.name, self.entries)
        last_truth = next((each for each in reversed(self.entries) if each.is_truth), None)
        for entry in self.entries[max(0, known - 1) :]:
            if (mark := self.path_of(entry) / UNFINISHED_FILE).exists():
                if entry is last_truth:
                    self._publish(entry)
                mark.unlink(missing_ok=True)

    def path_of(self, entry: Entry) -> Path:
        """The folder that holds an entry's files."""
        return verdicts.entry_path(self.folder, self.name, entry.number)

    def digests(self, folder: Path | None = None) -> dict[str, str]:
        """Of the truth files that are beside the case, or in another folder."""
        folder = folder or self.folder
        paths = truth_files_of(folder, self.name)
        return {path.relative_to(folder).as_posix(): hash_file(path) for path in paths}

    def standing(self) -> Entry | None:
        """The entry that the truth comes from, unless the files have been changed since."""
        entry = verdicts.standing(self.entries)
        return entry if entry and entry.files == self.digests() else None

    def append(self, prepare: Prepare) -> None:
        """Add an entry. If another process adds one first, `prepare` is called again."""
        while True:
            self.refresh()
            number = self.entries[-1].number + 1 if self.entries else 1
            path = verdicts.entry_path(self.folder, self.name, number)
            try:
                with atomically(path) as folder:
                    folder.mkdir()
                    if (entry := prepare(folder)) is None:
                        raise _NothingToAddError
                    self._seal(entry, folder)
            except _NothingToAddError:
                return None
            except OSError:  # no system renames a folder onto one that holds files
                if not path.exists():
                    raise
            else:
                return self.refresh()

    def keep_found_truth(self) -> None:
        """Add the files beside the case to the history, if they were made outside the review."""

        def prepare(folder: Path) -> Entry | None:
            entry = verdicts.standing(self.entries)
            if (digests := self.digests()) == (entry.files if entry else {}):
                return None
            copy_files(digests, self.folder, folder)
            return Entry(Kind.FOUND, is_truth=True)

        self.append(prepare)

    def _seal(self, entry: Entry, folder: Path) -> None:
        time = entry.time or datetime.now(UTC).isoformat(timespec="seconds")
        values = asdict(replace(entry, time=time, files=self.digests(folder)))
        del values["number"]  # the folder's name says it
        write_json({"format_version": verdicts.FORMAT_VERSION, **values}, folder / ENTRY_FILE)
        if entry.is_truth:
            (folder / UNFINISHED_FILE).touch()
        for path in filter(Path.is_file, folder.rglob("*")):
            with path.open("ab") as file:  # or a power cut could leave the entry with empty files
                os.fsync(file.fileno())

    def _publish(self, entry: Entry) -> None:
        present = self.digests()
        kept = {item for each in self.entries for item in each.files.items()}
        if not present.items() <= kept:  # someone has edited the truth since, and that stands
            return
        changed = {name: sha for name, sha in entry.files.items() if present.get(name) != sha}
        copy_files(changed, self.path_of(entry), self.folder)
        for name in present.keys() - entry.files.keys():
            (self.folder / name).unlink(missing_ok=True)


class _NothingToAddError(Exception):
    pass


def copy_files(files: Mapping[str, str], source: Path, target: Path) -> None:
    """Copy an entry's kind of `files` from one folder to another, each whole or not at all."""
    for name in files:
        with atomically(target / name) as copy:
            shutil.copyfile(source / name, copy)
