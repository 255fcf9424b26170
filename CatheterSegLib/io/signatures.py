"""Telling a format by its first bytes, without importing the library that reads it."""

from pathlib import Path


def is_dicom(path: Path) -> bool:
    """Whether it starts with DICOM's file header."""
    with path.open("rb") as file:
        return file.read(132)[128:] == b"DICM"
