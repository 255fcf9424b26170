"""Writing a file so that it is either whole or not there."""

import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from uuid import uuid4


@contextmanager
def atomically(path: Path) -> Iterator[Path]:
    """Yield a path to write to, which takes the place of `path` if the block succeeds."""
    # Not `tempfile`: on Windows the file would keep that folder's owner-only permissions.
    folder = path.parent / f".writing-{uuid4().hex[:8]}"
    folder.mkdir(parents=True)
    try:
        yield folder / path.name
        (folder / path.name).replace(path)
    finally:
        shutil.rmtree(folder)


def write_json(content: object, path: Path) -> None:
    with atomically(path) as draft:
        draft.write_text(json.dumps(content, indent=2) + "\n", encoding="utf-8")
