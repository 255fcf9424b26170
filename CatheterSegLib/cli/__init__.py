"""The `catheterseg` command. Each subcommand is a module with `add_arguments` and `run`."""

import argparse
from collections.abc import Sequence

from ..errors import CatheterSegError
from ..version import __version__
from . import demo, evaluate, methods, segment, simulate, study, train
from .console import BAD_INPUT, report

_COMMANDS = {
    "demo": demo,
    "segment": segment,
    "simulate": simulate,
    "train": train,
    "evaluate": evaluate,
    "study": study,
    "methods": methods,
}
_INTERRUPTED = 130


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        prog="catheterseg",
        description="Find catheters and guidewires in 3D ultrasound. Not a medical device.",
    )
    parser.add_argument("--version", action="version", version=__version__)
    subparsers = parser.add_subparsers(dest="command", required=True)
    for name, command in _COMMANDS.items():
        command.add_arguments(
            subparsers.add_parser(name, help=command.__doc__, description=command.__doc__)
        )
    arguments = parser.parse_args(argv)
    try:
        return _COMMANDS[arguments.command].run(arguments)
    except (CatheterSegError, OSError) as error:
        report(error)
        return BAD_INPUT
    except KeyboardInterrupt:
        return _INTERRUPTED
