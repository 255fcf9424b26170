"""One table that ranks methods, on real and on simulated cases apart."""

from collections.abc import Mapping
from pathlib import Path

from ..io.atomic import replacing_together, write_json
from ..io.digests import hash_file
from ..io.tables import write_table
from .detection import detection_f1
from .evaluation import Evaluation
from .metrics import METRICS
from .output import check_recorded
from .statistics import Interval

FORMAT_VERSION = 1
TABLE, _RECORD = "ranking.csv", "ranking.json"
_MEANS = ("found", "false_instruments", "dice")
_MEDIANS = {"tip_error_mm": "Median tip error (mm)", "time_s": "Median time (s)"}


def rank_methods(evaluations: Mapping[str, Evaluation]) -> list[list[str]]:
    """Headings, then for each kind of data its methods by detection F1. Ties share a rank."""
    means = [METRICS[metric].title for metric in _MEANS]
    table = [["Data", "Rank", "Method", "Detection F1", *means, *_MEDIANS.values()]]
    for data, evaluation in evaluations.items():
        scores = {method: _f1(evaluation, method) for method in evaluation.methods}
        for method, (f1, interval) in sorted(scores.items(), key=lambda pair: -pair[1][0]):
            rank = 1 + sum(other > f1 for other, _ in scores.values())
            figures = [f"{f1:.2f}{_in_brackets(interval)}", *_figures(evaluation, method)]
            table.append([data, str(rank), method, *figures])
    return table


def check_ranking_replaceable(folder: Path) -> None:
    """Refuse to replace anything but an earlier ranking that nobody has edited."""
    check_recorded(folder, _RECORD, [TABLE], "ranking")


def write_ranking(table: list[list[str]], folder: Path) -> None:
    """Write the table, and the hash by which it is known as ours."""
    check_ranking_replaceable(folder)
    with replacing_together(folder / _RECORD, [folder / TABLE]) as drafts:
        write_table([dict(zip(table[0], row, strict=True)) for row in table[1:]], drafts / TABLE)
        record = {"format_version": FORMAT_VERSION, "sha256": {TABLE: hash_file(drafts / TABLE)}}
        write_json(record, drafts / _RECORD)


def _f1(evaluation: Evaluation, method: str) -> tuple[float, Interval | None]:
    groups = [row.group for row in evaluation.rows_of(method) if row.matches]
    return detection_f1(evaluation.matches_of(method), groups)


def _figures(evaluation: Evaluation, method: str) -> list[str]:
    means, medians = (
        [evaluation.summaries.get((method, metric)) for metric in metrics]
        for metrics in (_MEANS, _MEDIANS)
    )
    return [f"{each}{_in_brackets(each.interval)}" if each else "" for each in means] + [
        f"{each.median:.{METRICS[each.metric].decimals}f}" if each else "" for each in medians
    ]


def _in_brackets(interval: Interval | None) -> str:
    """A bootstrap of groups that all agree has no width, which is no sign of certainty."""
    return " ({:.2f}-{:.2f})".format(*interval) if interval and len(set(interval)) > 1 else ""
