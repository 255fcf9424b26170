"""Telling a format by its first bytes or its companion, without importing its reader."""

from contextlib import suppress
from pathlib import Path

BEAMS_FORMAT_VERSION = 1


def is_dicom(path: Path) -> bool:
    """Whether it starts with DICOM's file header. One that may not be read does not."""
    with suppress(PermissionError), path.open("rb") as file:
        return file.read(132)[128:] == b"DICM"
    return False


def is_kretz(path: Path) -> bool:
    """Whether it is the native format of GE's Voluson scanners."""
    with path.open("rb") as file:
        return file.read(9) == b"KRETZFILE"


def geometry_path(array_path: Path) -> Path:
    """The file that makes an array a beam-space volume, if it is there."""
    return array_path.with_suffix(".beams.json")
