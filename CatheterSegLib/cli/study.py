"""Rerun experiments of the papers on labelled cases. Run it again to resume."""

from argparse import ArgumentParser, Namespace, RawDescriptionHelpFormatter
from pathlib import Path

from ..evaluation.output import check_replaceable
from ..studies import STUDIES, Setting, run_studies
from .cases import add_budget_options, add_case_options, add_folds_option, fold_count, read_cases
from .console import add_device_option, add_output_option, progress_bar
from .evaluate import publish


def add_arguments(parser: ArgumentParser) -> None:
    parser.formatter_class = RawDescriptionHelpFormatter
    parser.epilog = "\n".join(f"{name:18}{study.description}" for name, study in STUDIES.items())
    parser.add_argument(
        "studies", metavar="STUDY", nargs="+", choices=[*STUDIES, "all"], help="see below, or all"
    )
    parser.add_argument("cases", metavar="CASES", type=Path, help="volumes with their truth")
    add_output_option(parser)
    add_folds_option(parser, "also learn from the cases")
    add_budget_options(parser)
    parser.add_argument("--preset", choices=("compact", "paper"), help="default: compact")
    parser.add_argument(
        "--model", metavar="FILE", type=Path, help="for the studies that run a shipped model"
    )
    add_case_options(parser)
    add_device_option(parser)


def run(arguments: Namespace) -> int:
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
        evaluations = run_studies(names, cases, setting, fold_count(arguments, cases))
        for name, evaluation in zip(names, evaluations, strict=True):
            title = f"{name}: {STUDIES[name].description}, on {arguments.cases.resolve().name}"
            publish(evaluation, arguments.output / name, title, STUDIES[name].metrics)
    return 0
