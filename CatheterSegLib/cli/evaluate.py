"""`catheterseg evaluate`: what is compared, and its table."""

import sys
from argparse import Namespace
from collections import Counter
from dataclasses import replace
from pathlib import Path

from ..evaluation.evaluation import Evaluation
from ..evaluation.metrics import HEADLINE_METRICS
from ..evaluation.output import REPORT, check_replaceable, write_evaluation
from ..methods.registry import DEFAULT_METHOD, find_method
from ..training.request import Request
from ..utils.errors import InputError
from ..workbench import RetrainedMethod, Runner, StoredResults, compare, cross_validate
from ..workbench.compared_methods import ComparedMethod
from .cases import fold_count, read_cases
from .console import progress_bar


def run(arguments: Namespace) -> int:
    trains = arguments.fine_tune or (arguments.effort, arguments.simulated) != (None, None)
    if trains and not arguments.folds:
        raise InputError("--fine-tune, --effort and --simulated are for retraining. Add --folds.")
    check_replaceable(arguments.output)
    compared_methods, retrained_methods = _entries(arguments)
    with progress_bar() as progress:
        cases = read_cases(arguments, progress)
        if (count := fold_count(arguments, cases)) is None:
            evaluation = compare(cases, compared_methods, progress)
        else:
            evaluation = cross_validate(
                cases,
                count,
                retrained_methods,
                compared_methods,
                seed=arguments.seed,
                progress=progress,
            )
    publish(evaluation, arguments.output, f"Evaluation on {arguments.cases.resolve().name}")
    return 0


def _entries(arguments: Namespace) -> tuple[list[ComparedMethod], list[RetrainedMethod]]:
    """What is scored as it is, and what is trained in each fold."""
    methods = arguments.method or ([] if arguments.model or arguments.results else [DEFAULT_METHOD])
    compared_methods: list[ComparedMethod] = []
    retrained_methods = []
    for name, model in [(m, None) for m in methods] + [(None, m) for m in arguments.model]:
        runner = Runner.of(name, model, device=arguments.device)
        owner = find_method(runner.method.model_name)
        choices = {
            key: getattr(arguments, key) for key in ("simulated", "seed", "device", "effort")
        }
        request = Request(owner.name, arguments.output / "runs" / owner.name, **choices)
        if arguments.fine_tune and owner.is_trainable:
            folder = arguments.output / "runs" / f"{runner.name if model else owner.name}-tuned"
            request = replace(request, folder=folder, start=model or owner.shipped_model)
            retrained_methods.append(
                RetrainedMethod(f"{runner.name}, fine-tuned", runner.method.name, request)
            )
        elif arguments.folds and owner.is_trainable and not model:
            retrained_methods.append(
                RetrainedMethod(f"{runner.name}, retrained", runner.method.name, request)
            )
            continue
        compared_methods.append(runner)
    return [*compared_methods, *map(StoredResults, arguments.results)], retrained_methods


def publish(
    evaluation: Evaluation, folder: Path, title: str, metrics: tuple[str, ...] = HEADLINE_METRICS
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
