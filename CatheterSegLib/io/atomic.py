"""Writing files so that each is either whole or not there."""

import json
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from hashlib import sha256
from os import fsencode
from pathlib import Path
from time import sleep, time
from uuid import uuid4

_DRAFT_PREFIX = ".writing-"
# A younger draft may belong to another process that is still at work.
_ABANDONED_AFTER_S = 60
_RETRY_S = 0.02


@contextmanager
def atomically(path: Path) -> Iterator[Path]:
    """Yield a path to write to, which takes the place of `path` if the block succeeds."""
    with _draft_folder(path.parent, uuid4().hex) as folder:
        yield folder / path.name
        (folder / path.name).replace(path)


@contextmanager
def replacing_together(record: Path, others: Sequence[Path]) -> Iterator[Path]:
    """Yield a folder to write a `record` to, and any of the `others` that it describes.

    The old files stay until the block has succeeded, and then all of them go. One process at a
    time is inside the block, so what it finds out about the old files stays true.
    """
    key = sha256(fsencode(record.name.casefold())).hexdigest()
    with _draft_folder(record.parent, key) as folder:
        yield folder
        # If the run ended with an old file beside the new record, it would pass for an edited one.
        for path in others:
            path.unlink(missing_ok=True)
        for path in (record, *others):
            if (folder / path.name).exists():
                (folder / path.name).replace(path)


def remove_abandoned_drafts(folder: Path) -> None:
    """Remove what a process was writing in this folder when it was killed."""
    for draft in folder.glob(_DRAFT_PREFIX + "[0-9a-f]" * 8):
        with suppress(FileNotFoundError, PermissionError):
            _remove_if_abandoned(draft)


def write_json(content: object, path: Path) -> None:
    """Write indented UTF-8 JSON, whole or not at all."""
    with atomically(path) as draft:
        draft.write_text(json.dumps(content, indent=2) + "\n", encoding="utf-8")


@contextmanager
def _draft_folder(parent: Path, key: str) -> Iterator[Path]:
    """Also a lock on `key`: only one process can make a folder, even on a network drive."""
    # Not `tempfile`: on Windows the file would keep that folder's owner-only permissions.
    folder = parent / f"{_DRAFT_PREFIX}{key[:8]}"
    parent.mkdir(parents=True, exist_ok=True)
    while True:
        with suppress(FileExistsError):
            folder.mkdir()
            break
        with suppress(FileNotFoundError):
            _remove_if_abandoned(folder)
        sleep(_RETRY_S)
    try:
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def _remove_if_abandoned(draft: Path) -> None:
    if time() - draft.stat().st_mtime > _ABANDONED_AFTER_S:
        shutil.rmtree(draft)
