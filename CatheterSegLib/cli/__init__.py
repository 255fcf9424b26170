"""The `catheterseg` command. Each subcommand has a parser in `syntax`, and a module with `run`."""

import atexit
import gc
import signal
import sys
from collections.abc import Sequence
from importlib import import_module
from io import TextIOWrapper

from ..utils.errors import CatheterSegError
from .console import BAD_INPUT, report
from .syntax import command_parser

_INTERRUPTED = 130


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command, and return its exit status: 2 for bad input."""
    atexit.register(gc.freeze)  # or Python spends 0.4 s collecting torch's objects as it ends
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # to clean up as after Ctrl-C
    if isinstance(sys.stdout, TextIOWrapper):  # a log on Windows cannot hold every file's name
        sys.stdout.reconfigure(errors="backslashreplace")
    arguments = command_parser().parse_args(argv)
    try:
        return import_module(f".{arguments.command}", __name__).run(arguments)
    except (CatheterSegError, OSError) as error:
        report(error)
        return BAD_INPUT
    except KeyboardInterrupt:
        return _INTERRUPTED
