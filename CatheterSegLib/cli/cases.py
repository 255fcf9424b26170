"""The options of the subcommands that read labelled cases, and that train."""

from argparse import ArgumentParser, Namespace

from ..dataset import Dataset, read_dataset
from ..dataset.splits import count_groups
from ..progress import Progress
from .console import positive_integer

_LEAVE_ONE_OUT = "loo"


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


def add_budget_options(parser: ArgumentParser) -> None:
    options = parser.add_argument_group("training")
    options.add_argument(
        "--simulated",
        metavar="N",
        type=int,
        help="volumes to learn from too (default: the method's, or 0 when fine-tuning)",
    )
    options.add_argument(
        "--effort", metavar="X", type=float, help="multiplies the steps (default: 1)"
    )
    options.add_argument("--seed", metavar="N", type=int, default=0, help="default: 0")


def add_folds_option(parser: ArgumentParser, purpose: str) -> None:
    parser.add_argument(
        "--folds",
        metavar="K",
        type=_folds,
        help=f"{purpose}, in K folds. '{_LEAVE_ONE_OUT}' leaves one group out at a time",
    )


def fold_count(arguments: Namespace, cases: Dataset) -> int | None:
    return count_groups(cases) if arguments.folds == _LEAVE_ONE_OUT else arguments.folds


def _folds(text: str) -> int | str:
    return text if text == _LEAVE_ONE_OUT else positive_integer(text)
