"""An evaluation on disk: its tables, its report, and a record of what was run."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path

from ..io.atomic import replacing_together, write_json
from ..io.digests import check_unedited, hash_file
from ..io.tables import write_table
from ..utils.errors import InputError
from ..utils.version import __version__
from .evaluation import Difference, Evaluation, Row, Summary
from .metrics import METRICS

FORMAT_VERSION = 1
_RECORD = "evaluation.json"
_FILES = ("cases.csv", "summary.csv", "pairs.csv", "froc.csv", "report.html")
_CASES, _SUMMARY, _PAIRS, _FROC, REPORT = _FILES


def write_evaluation(evaluation: Evaluation, folder: Path, title: str | None = None) -> None:
    """Write the tables of an evaluation. An earlier one stays until the new one is whole.

    Args:
        evaluation: What `workbench.compare` returned.
        folder: Where to write. It is made if need be.
        title: If given, the report is written too. That needs matplotlib and Jinja2.

    Raises:
        InputError: The folder holds a file of these names that someone has made or edited.
    """
    folder = Path(folder)
    check_replaceable(folder)
    html = None
    if title is not None:
        from .report import render_report

        html = render_report(evaluation, title)
    with replacing_together(folder / _RECORD, [folder / name for name in _FILES]) as drafts:
        write_table([_case_line(row) for row in evaluation.rows], drafts / _CASES)
        write_table([dict(_cells(s)) for s in evaluation.summaries.values()], drafts / _SUMMARY)
        if evaluation.differences:
            write_table([dict(_cells(each)) for each in evaluation.differences], drafts / _PAIRS)
        if curves := evaluation.froc_curves.items():
            points = [{"method": name, **p._asdict()} for name, curve in curves for p in curve]
            write_table(points, drafts / _FROC)
        if html:
            (drafts / REPORT).write_text(html, encoding="utf-8")
        record = {
            "format_version": FORMAT_VERSION,
            "version": __version__,
            "methods": evaluation.provenance,
            "sha256": {path.name: hash_file(path) for path in sorted(drafts.iterdir())},
        }
        write_json(record, drafts / _RECORD)


def check_replaceable(folder: Path) -> None:
    """Refuse to replace anything but an earlier evaluation that nobody has edited."""
    check_recorded(folder, _RECORD, _FILES, "evaluation")


def check_recorded(folder: Path, record: str, names: Sequence[str], kind: str) -> None:
    """Refuse a folder in which any of the `names` is not as its `record` has it."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file. Give a folder to write to.")
    try:
        recorded = dict(json.loads((folder / record).read_bytes())["sha256"])
        digests = {folder / name: recorded.get(name) for name in names}
    except (FileNotFoundError, KeyError, TypeError, ValueError):
        digests = dict.fromkeys(folder / name for name in (*names, record))
    check_unedited(digests, kind)


def _case_line(row: Row) -> dict[str, object]:
    about = {"case": row.case, "method": row.method, "group": row.group, "fold": row.fold}
    values = {metric: row.value(metric) for metric in METRICS}
    return {**about, "answered": row.is_answered, **values, "note": row.note}


def _cells(figures: Summary | Difference) -> Iterator[tuple[str, object]]:
    for name, value in vars(figures).items():
        if name == "interval":
            yield from zip(("low_95", "high_95"), value or (None, None), strict=True)
        else:
            yield name, value
