"""Score methods, models or stored results on labelled cases, and write tables and a report."""

import sys
from argparse import ArgumentParser, Namespace
from collections import Counter
from pathlib import Path

from ..evaluation.evaluation import Evaluation
from ..evaluation.output import REPORT, check_replaceable, write_evaluation
from ..methods import DEFAULT_METHOD
from ..workbench import Runner, StoredResults, compare
from ..workbench.contenders import Contender
from .cases import add_case_options, read_cases
from .console import add_device_option, add_output_option, progress_bar

_PRINTED = ("found", "false_alarm", "dice", "hd95_mm", "tip_error_mm", "time_s")


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("cases", metavar="CASES", type=Path, help="volumes with their truth")
    add_output_option(parser)
    entries = parser.add_argument_group(
        f"what to score, each repeatable (default: {DEFAULT_METHOD})"
    )
    for option, metavar, kind, help_text in (
        ("--method", "NAME", str, "a method with its shipped model"),
        ("--model", "FILE", Path, "a trained model"),
        ("--results", "DIR", Path, "masks or curves made earlier, or by another tool"),
    ):
        entries.add_argument(
            option, metavar=metavar, type=kind, action="append", default=[], help=help_text
        )
    add_case_options(parser)
    add_device_option(parser)


def run(arguments: Namespace) -> int:
    check_replaceable(arguments.output)
    methods = arguments.method or ([] if arguments.model or arguments.results else [DEFAULT_METHOD])
    contenders: list[Contender] = [
        *(Runner.of(method, device=arguments.device) for method in methods),
        *(Runner.of(model=path, device=arguments.device) for path in arguments.model),
        *map(StoredResults, arguments.results),
    ]
    with progress_bar() as progress:
        evaluation = compare(read_cases(arguments, progress), contenders, progress)
    publish(evaluation, arguments.output, f"Evaluation on {arguments.cases.resolve().name}")
    return 0


def publish(
    evaluation: Evaluation, folder: Path, title: str, metrics: tuple[str, ...] = _PRINTED
) -> None:
    """Write the files, and print the means as a Markdown table."""
    write_evaluation(evaluation, folder, title)
    table = evaluation.table(metrics)
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    for cells in (table[0], ["-" * width for width in widths], *table[1:]):
        print("|", " | ".join(map(str.ljust, cells, widths)), "|")
    for (method, note), count in Counter((r.method, r.note) for r in evaluation.rows).items():
        if note:
            print(f"{method}, {count} case(s): {note}.", file=sys.stderr)
    print(f"Report: {folder / REPORT} (the tables are beside it)")
