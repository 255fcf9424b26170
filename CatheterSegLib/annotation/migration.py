"""Brings a review of format 1, which knew one reader and one verdict a case, up to date."""

import json
import shutil
from collections.abc import Collection
from datetime import UTC, datetime
from pathlib import Path

from ..io.atomic import atomically, write_json
from ..io.cases import REVIEW_FOLDER, originals_path, truth_files_of
from ..io.verdicts import Entry, Kind
from ..utils.errors import InputError
from .case_log import CaseLog, copy_files

FORMAT_VERSION = 2


def migrate(folder: Path, names: Collection[str], edits_folder: Path) -> str | None:
    """Do it if need be, and return the case that was open. It is safe to repeat from any point.

    Edits that awaited a verdict move to `edits_folder`. Nothing else is moved or deleted.
    """
    path = folder / REVIEW_FOLDER / "state.json"
    try:
        state: dict = json.loads(path.read_bytes()) if path.exists() else {"format_version": 0}
        version, current = int(state["format_version"]), state.get("current")
        kinds = {n: Kind(text) for n, text in state["verdicts"].items()} if version == 1 else {}
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise InputError(f"{path} is damaged. Move it away; the truth is not in it.") from error
    if version > FORMAT_VERSION:
        raise InputError(f"{path} is from a newer CatheterSeg. Update to go on with this review.")
    if version == FORMAT_VERSION:
        return None
    for name in names:
        if name in kinds or originals_path(folder, name).exists():
            _migrate_case(CaseLog(folder, name), kinds.get(name))
    for edits in (folder / REVIEW_FOLDER / "edits").glob("*.draft.json"):
        edits_folder.mkdir(parents=True, exist_ok=True)
        if not (edits_folder / edits.name).exists():
            edits.replace(edits_folder / edits.name)
    if version:
        with atomically(path.with_name("state.format-1.json")) as copy:
            shutil.copyfile(path, copy)
    write_json({"format_version": FORMAT_VERSION}, path)
    return current


def _migrate_case(log: CaseLog, kind: Kind | None) -> None:
    originals = originals_path(log.folder, log.name)

    def keep_originals(folder: Path) -> Entry | None:
        if log.entries or not (digests := log.digests(originals)):
            return None
        copy_files(digests, originals, folder)
        return Entry(Kind.FOUND, is_truth=True, time=_time_of(originals, log.name))

    def keep_verdict(folder: Path) -> Entry | None:
        if kind is None or any(entry.kind is kind for entry in log.entries):
            return None
        if kind is Kind.SKIPPED:
            return Entry(kind)
        copy_files(log.digests(), log.folder, folder)
        return Entry(kind, is_truth=True, time=_time_of(log.folder, log.name))

    has_truth = bool(log.digests())  # if it was deleted since, the originals must not come back
    if has_truth:
        log.append(keep_originals)
    if has_truth or kind is Kind.SKIPPED:
        log.append(keep_verdict)


def _time_of(folder: Path, name: str) -> str:
    times_s = [path.stat().st_mtime for path in truth_files_of(folder, name)]
    return (
        datetime.fromtimestamp(max(times_s), UTC).isoformat(timespec="seconds") if times_s else ""
    )
