"""The labelled cases that a subcommand is given, and their folds."""

from argparse import Namespace

from ..dataset import Dataset, read_dataset
from ..dataset.splits import count_groups
from ..utils.progress import Progress
from .options import LEAVE_ONE_OUT


def read_cases(arguments: Namespace, progress: Progress) -> Dataset:
    return read_dataset(
        arguments.cases,
        segments=arguments.segment,
        skip_unlabelled=arguments.skip_unlabelled,
        progress=progress,
    )


def fold_count(arguments: Namespace, cases: Dataset) -> int | None:
    return count_groups(cases) if arguments.folds == LEAVE_ONE_OUT else arguments.folds
