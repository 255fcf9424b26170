"""Writing a file so that it is either whole or not there."""

import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from time import time
from uuid import uuid4

_DRAFT_PREFIX = ".writing-"
# A younger draft may belong to another process that is still at work.
_ABANDONED_AFTER_S = 60


@contextmanager
def atomically(path: Path) -> Iterator[Path]:
    """Yield a path to write to, which takes the place of `path` if the block succeeds."""
    # Not `tempfile`: on Windows the file would keep that folder's owner-only permissions.
    folder = path.parent / f"{_DRAFT_PREFIX}{uuid4().hex[:8]}"
    try:
        folder.mkdir(parents=True)
        yield folder / path.name
        (folder / path.name).replace(path)
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def remove_abandoned_drafts(folder: Path) -> None:
    """Those of a process that was killed as it wrote."""
    for draft in folder.glob(_DRAFT_PREFIX + "[0-9a-f]" * 8):
        with suppress(OSError):
            if time() - draft.stat().st_mtime > _ABANDONED_AFTER_S:
                shutil.rmtree(draft)


def write_json(content: object, path: Path) -> None:
    with atomically(path) as draft:
        draft.write_text(json.dumps(content, indent=2) + "\n", encoding="utf-8")
