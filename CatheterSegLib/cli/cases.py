"""The labelled cases that a subcommand is given, and their folds."""

from argparse import Namespace
from pathlib import Path

from ..dataset import Dataset, read_dataset
from ..dataset.splits import count_groups
from ..utils.progress import Progress
from .options import LEAVE_ONE_OUT


def read_cases(arguments: Namespace, progress: Progress, folder: Path | None = None) -> Dataset:
    """Read and check the cases, or those of another `folder`, as the options say."""
    return read_dataset(
        folder or arguments.cases,
        segments=arguments.segment,
        labels=arguments.label,
        skip_unlabelled=arguments.skip_unlabelled,
        progress=progress,
    )


def count_folds(arguments: Namespace, cases: Dataset) -> int | None:
    """The number of folds, or `None` without `--folds`."""
    return count_groups(cases) if arguments.folds == LEAVE_ONE_OUT else arguments.folds
