"""Errors whose message is written for the user. Interfaces show them without a traceback."""


class CatheterSegError(Exception):
    """Something the user can put right."""


class InputError(CatheterSegError, ValueError):
    """A file, volume or setting that cannot be used."""


class ModelError(CatheterSegError, ValueError):
    """A model file that is missing, damaged or made for something else."""
