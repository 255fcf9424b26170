"""Telling the files that CatheterSeg wrote from those that someone has made or edited."""

from collections.abc import Mapping
from hashlib import sha256
from pathlib import Path

from ..utils.errors import InputError


def hash_file(path: Path) -> str:
    """The SHA-256 of a file, in hexadecimal."""
    return sha256(path.read_bytes()).hexdigest()


def find_edited(digests: Mapping[Path, str | None]) -> list[Path]:
    """The files that exist, but not with the digest that was recorded for them, if any was."""
    return [path for path, digest in digests.items() if path.exists() and hash_file(path) != digest]


def check_unedited(digests: Mapping[Path, str | None], kind: str) -> None:
    """Refuse to replace an edited file. `kind` says what the files make up, such as "result"."""
    if edited := find_edited(digests):
        raise InputError(
            f"{edited[0]} is not from an unedited CatheterSeg {kind}, so it was left as it is. "
            "Choose another output folder."
        )
