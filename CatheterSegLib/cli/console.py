"""What the subcommands share: progress bars, error messages and common options."""

import sys
from argparse import ArgumentParser, ArgumentTypeError
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from tqdm import tqdm

from ..progress import Progress

BAD_INPUT = 2
_BAR = "{desc} {percentage:3.0f}%|{bar}| {elapsed}<{remaining}"


def say(text: str, stream: TextIO) -> None:
    """Print around the progress bar. In a log, redrawing the bar would only add noise."""
    (tqdm.write if sys.stderr.isatty() else print)(text, file=stream)


def report(error: Exception) -> None:
    say(f"catheterseg: {error}", sys.stderr)


@contextmanager
def progress_bar() -> Iterator[Progress]:
    """A bar on stderr once work has taken a while. In a log file it is redrawn rarely."""
    delay_s, interval_s = (0.5, 0.1) if sys.stderr.isatty() else (10, 30)
    with tqdm(
        total=1, bar_format=_BAR, leave=False, delay=delay_s, mininterval=interval_s, miniters=0
    ) as bar:

        def show(done: float, step: str) -> None:
            bar.set_description_str(step, refresh=False)
            if done < bar.n:
                bar.reset()
            bar.update(done - bar.n)

        yield show


def positive_integer(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise ArgumentTypeError(f"must be a whole number from 1 up, not '{text}'")
    return int(text)


def add_output_option(parser: ArgumentParser, default: Path | None = None) -> None:
    help_text = "the folder to write to" + (f" (default: {default})" if default else "")
    parser.add_argument(
        "-o",
        "--output",
        metavar="DIR",
        type=Path,
        required=not default,
        default=default,
        help=help_text,
    )


def add_device_option(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--device",
        default="auto",
        help="cpu, cuda, cuda:1, ... (default: CUDA if it works, else the CPU)",
    )
