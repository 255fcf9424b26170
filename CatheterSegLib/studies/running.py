"""Runs studies on a data set."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from ..dataset import Dataset
from ..dataset.splits import folds
from ..evaluation.evaluation import Evaluation
from ..workbench.comparison import compare, join_folds
from .setting import Setting
from .table import STUDIES


def run_studies(
    names: Sequence[str], cases: Dataset, setting: Setting, fold_count: int | None = None
) -> Iterator[Evaluation]:
    """One evaluation for each name. Without folds, the arms learn from simulation alone."""
    trials = [(setting, cases)]
    if fold_count is not None:
        trials = [
            (replace(setting, runs=setting.runs / f"fold-{n}", training_cases=training), test)
            for n, (training, test) in enumerate(folds(cases, fold_count, setting.seed), start=1)
        ]
    for name in names:
        parts = [compare(test, STUDIES[name].arms(each), each.progress) for each, test in trials]
        yield join_folds(parts) if fold_count else parts[0]
