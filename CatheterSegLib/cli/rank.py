"""`catheterseg rank`: all methods in one table, on real and on simulated cases."""

import sys
from argparse import Namespace
from collections.abc import Mapping
from dataclasses import replace

from ..evaluation.evaluation import Evaluation
from ..evaluation.output import check_replaceable, write_evaluation
from ..evaluation.ranking import TABLE, check_ranking_replaceable, rank_methods, write_ranking
from ..methods.registry import METHODS
from ..utils.errors import InputError
from ..utils.extras import require
from ..utils.lazy import has_torch
from ..utils.progress import add_title
from ..workbench import Runner, compare
from ..workbench.comparison import check_methods, check_names
from ..workbench.simulated_cases import simulate_cases
from .cases import read_cases
from .console import format_table, progress_bar

REAL, SIMULATED = "real", "simulated"
_FIRST_SEEDS = {1: 60_000, 0: 61_000}
"""By the number of instruments."""
MAX_SIMULATED = 1500


def run(arguments: Namespace) -> int:
    """Write an evaluation for each set, a report for each kind of data, and the ranking."""
    output, names = arguments.output, [folder.resolve().name for folder in arguments.sets]
    if not 0 <= arguments.simulated <= MAX_SIMULATED or not (names or arguments.simulated):
        raise InputError(f"Give folders of cases, 1 to {MAX_SIMULATED} --simulated ones, or both.")
    check_names(names)
    check_ranking_replaceable(output)
    for folder in (REAL, SIMULATED, *(f"sets/{name}" for name in names)):
        check_replaceable(output / folder)
    if arguments.simulated:
        require("torch", "Simulating")
    runners, pooled = _runners(arguments), {}
    with progress_bar() as progress:
        sets = [read_cases(arguments, progress, folder) for folder in arguments.sets]
        check_methods([case for cases in sets for case in cases], runners)
        evaluations = {}
        for name, cases in zip(names, sets, strict=True):
            evaluations[name] = compare(cases, runners, add_title(progress, name))
            write_evaluation(evaluations[name], output / "sets" / name)
        if wanted := _simulated(arguments.simulated):
            cases = simulate_cases(output / "simulated-cases", wanted, "Simulating", progress)
            pooled[SIMULATED] = compare(cases, runners, add_title(progress, SIMULATED))
    if evaluations and (real := _pool(evaluations)).rows:
        pooled = {REAL: real, **pooled}
    if not pooled:
        raise InputError("A model has learnt from every case, so none is left to rank on.")
    for data, evaluation in pooled.items():
        write_evaluation(evaluation, output / data, f"Evaluation on {data} cases")
    write_ranking(table := rank_methods(pooled), output)
    print(f"{format_table(table)}\nBrackets hold 95% intervals. Table: {output / TABLE}")
    return 0


def _runners(arguments: Namespace) -> list[Runner]:
    usable = (each for each in METHODS if each.is_shipped and (has_torch() or not each.needs_torch))
    methods = arguments.method or [each.name for each in usable]
    runners = [Runner.of(name, device=arguments.device) for name in methods]
    runners += [Runner.of(None, model, device=arguments.device) for model in arguments.model]
    ranked = {runner.method.name for runner in runners}
    if not arguments.method and (missing := [m.name for m in METHODS if m.name not in ranked]):
        print(
            f"Left out, for want of a --model or of PyTorch: {', '.join(missing)}.", file=sys.stderr
        )
    return runners


def _simulated(count: int) -> dict[str, tuple[int, int]]:
    """Two thirds hold one instrument, and the rest none."""
    counts = {1: count - count // 3, 0: count // 3}
    return {
        f"simulated_{seed}": (seed, instruments)
        for instruments, first in _FIRST_SEEDS.items()
        for seed in range(first, first + counts[instruments])
    }


def _pool(evaluations: Mapping[str, Evaluation]) -> Evaluation:
    """All the sets as one. A case that any model had as a background is left out for them all."""
    rows = [
        replace(row, case=f"{name}/{row.case}", group=f"{name}/{row.group}")
        for name, evaluation in evaluations.items()
        for row in evaluation.rows
    ]
    if learnt := sorted({row.case for row in rows if row.note}):
        print(f"Left out, as backgrounds of a model: {', '.join(learnt)}.", file=sys.stderr)
    provenance = next(iter(evaluations.values())).provenance
    return Evaluation(tuple(row for row in rows if row.case not in learnt), provenance)
