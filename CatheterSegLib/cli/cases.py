"""The options of the subcommands that read a folder of labelled cases."""

from argparse import ArgumentParser, Namespace

from ..dataset import Dataset, read_dataset
from ..progress import Progress


def add_case_options(parser: ArgumentParser) -> None:
    options = parser.add_argument_group("reading the cases")
    options.add_argument(
        "--segment",
        metavar="NAME",
        action="append",
        default=[],
        help="a segment or class that is an instrument, if others are labelled too (repeatable)",
    )
    options.add_argument(
        "--skip-unlabelled", action="store_true", help="leave out volumes that have no truth"
    )


def read_cases(arguments: Namespace, progress: Progress) -> Dataset:
    return read_dataset(
        arguments.cases,
        segments=arguments.segment,
        skip_unlabelled=arguments.skip_unlabelled,
        progress=progress,
    )
