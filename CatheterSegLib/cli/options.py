"""The options that subcommands share."""

from argparse import ArgumentParser, ArgumentTypeError, _ArgumentGroup
from pathlib import Path

LEAVE_ONE_OUT = "loo"


def add_output_option(parser: ArgumentParser, default: Path | None = None) -> None:
    """Add `-o`, which is required unless it has a default."""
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
    """Add `--device`."""
    parser.add_argument(
        "--device",
        default="auto",
        help="cpu, cuda, cuda:1, ... (default: CUDA if it works, else the CPU)",
    )


def add_published_option(parser: ArgumentParser) -> None:
    """Add `--as-published`."""
    parser.add_argument(
        "--as-published", action="store_true", help="a paper's method, with none of our additions"
    )


def add_case_options(parser: ArgumentParser) -> None:
    """Add the options that say how labelled cases are read."""
    options = parser.add_argument_group("reading the cases")
    options.add_argument(
        "--segment",
        metavar="NAME",
        action="append",
        default=[],
        help="a segment or class that is an instrument, if others are labelled too (repeatable)",
    )
    add_label_option(options, "--label", "an instrument's value, in masks that name no segments")
    options.add_argument(
        "--skip-unlabelled", action="store_true", help="leave out volumes that have no truth"
    )


def add_label_option(group: _ArgumentGroup, name: str, purpose: str) -> None:
    """Add an option that picks values of a label map."""
    help_text = f"{purpose} (repeatable)"
    group.add_argument(name, metavar="N", type=int, action="append", default=[], help=help_text)


def add_budget_options(parser: ArgumentParser) -> None:
    """Add the options that say how long to train, and on how much."""
    options = parser.add_argument_group("training")
    options.add_argument(
        "--simulated",
        metavar="N",
        type=int,
        help="volumes to learn from too (default: the method's; in fine-tuning, up to 24)",
    )
    options.add_argument(
        "--effort", metavar="X", type=float, help="multiplies the steps (default: 1)"
    )
    options.add_argument("--seed", metavar="N", type=int, default=0, help="default: 0")


def add_folds_option(parser: ArgumentParser, purpose: str) -> None:
    """Add `--folds`, whose help begins with `purpose`."""
    parser.add_argument(
        "--folds",
        metavar="K",
        type=_folds,
        help=f"{purpose}, in K folds. '{LEAVE_ONE_OUT}' leaves one group out at a time",
    )


def positive_integer(text: str) -> int:
    """Parse an argument that counts something."""
    if not text.isdecimal() or int(text) < 1:
        raise ArgumentTypeError(f"must be a whole number from 1 up, not '{text}'")
    return int(text)


def parse_shard(text: str) -> tuple[int, int]:
    """Parse `I/N`."""
    number, _, count = text.partition("/")
    if not (number.isdecimal() and count.isdecimal() and 1 <= int(number) <= int(count)):
        raise ArgumentTypeError(f"must be I/N with I from 1 to N, such as 2/8, not '{text}'")
    return int(number), int(count)


def _folds(text: str) -> int | str:
    return text if text == LEAVE_ONE_OUT else positive_integer(text)
