"""How `evaluate` and `study` end: files on disk, and a table on the console."""

import sys
from collections import Counter
from pathlib import Path

from ..evaluation.evaluation import Evaluation
from ..evaluation.metrics import HEADLINE_METRICS
from ..evaluation.output import REPORT, write_evaluation
from .console import format_table


def publish(
    evaluation: Evaluation, folder: Path, title: str, metrics: tuple[str, ...] = HEADLINE_METRICS
) -> None:
    """Write the tables and the report, and print the means."""
    write_evaluation(evaluation, folder, title)
    print(format_table(evaluation.table(metrics)))
    for (method, note), count in Counter((r.method, r.note) for r in evaluation.rows).items():
        if note:
            print(f"{method}, {count} case(s): {note}.", file=sys.stderr)
    print(f"Report: {folder / REPORT} (the tables are beside it)")
