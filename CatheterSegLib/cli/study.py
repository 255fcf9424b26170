"""`catheterseg study`: a report for each study."""

from argparse import Namespace

from ..evaluation.output import check_replaceable
from ..studies.running import run_studies
from ..studies.setting import Setting
from ..studies.table import STUDIES
from .cases import count_folds, read_cases
from .console import progress_bar
from .publishing import publish


def run(arguments: Namespace) -> int:
    """Run the studies, and write an evaluation for each."""
    names = list(STUDIES if "all" in arguments.studies else dict.fromkeys(arguments.studies))
    for name in names:
        check_replaceable(arguments.output / name)
    choices = ("simulated", "effort", "seed", "device", "preset", "model")
    with progress_bar() as progress:
        setting = Setting(
            arguments.output / "runs",
            progress=progress,
            **{name: getattr(arguments, name) for name in choices},
        )
        cases = read_cases(arguments, progress)
        evaluations = run_studies(names, cases, setting, count_folds(arguments, cases))
        for name, evaluation in zip(names, evaluations, strict=True):
            title = f"{name}: {STUDIES[name].description}, on {arguments.cases.resolve().name}"
            publish(evaluation, arguments.output / name, title, STUDIES[name].metrics)
    return 0
