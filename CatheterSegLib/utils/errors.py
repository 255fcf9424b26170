"""Errors whose message is written for the user. Interfaces show them without a traceback."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


class CatheterSegError(Exception):
    """Something the user can put right."""


class InputError(CatheterSegError, ValueError):
    """A file, volume or setting that cannot be used."""


class NoSpacingError(InputError):
    """A file that could be read, if it stated its voxel size."""


class NoCalibrationError(InputError):
    """A tracked sweep that could be read, given its probe's calibration."""


class ModelError(CatheterSegError, ValueError):
    """A model file that is missing, damaged or made for something else."""


@contextmanager
def about(path: Path) -> Iterator[None]:
    """Start the message of any `InputError` with the file that it is about."""
    try:
        yield
    except InputError as error:
        raise type(error)(f"{path}: {error}") from error.__cause__
    except MemoryError:
        raise InputError(f"{path} needs more memory than is free. Crop it, or split it.") from None


@contextmanager
def reporting_damage(kinds: tuple[type[Exception], ...], message: str) -> Iterator[None]:
    """Replace a library's own error, which may quote a header, and so the patient."""
    try:
        yield
    except InputError:
        raise
    except kinds:
        raise InputError(message) from None
