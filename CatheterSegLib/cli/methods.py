"""List the methods."""

from argparse import ArgumentParser, Namespace

from ..methods import DEFAULT_METHOD, METHODS


def add_arguments(_parser: ArgumentParser) -> None:
    """It takes none."""


def run(_arguments: Namespace) -> int:
    for method in METHODS:
        print(
            f"{method.name:14}{method.description}{' [default]' * (method.name == DEFAULT_METHOD)}"
        )
    return 0
