"""An evaluation on disk: its tables, its report, and a record of what was run."""

import json
from collections.abc import Iterator
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

from ..io.atomic import atomically, write_json
from ..io.tables import write_table
from ..utils.errors import InputError
from ..utils.version import __version__
from .evaluation import Difference, Evaluation, Row, Summary
from .metrics import METRICS

FORMAT_VERSION = 1
_RECORD = "evaluation.json"
_CASES, _SUMMARY, _PAIRS, REPORT = _FILES = ("cases.csv", "summary.csv", "pairs.csv", "report.html")


def write_evaluation(evaluation: Evaluation, folder: Path, title: str | None = None) -> None:
    """Write the tables. With a `title`, also the report, which needs matplotlib and Jinja2."""
    check_replaceable(folder)
    html = None
    if title is not None:
        from .report import render_report

        html = render_report(evaluation, title)
    for name in _FILES:
        (folder / name).unlink(missing_ok=True)
    try:
        write_table([_case_line(row) for row in evaluation.rows], folder / _CASES)
        write_table([dict(_cells(s)) for s in evaluation.summaries.values()], folder / _SUMMARY)
        if evaluation.differences:
            write_table([dict(_cells(each)) for each in evaluation.differences], folder / _PAIRS)
        if html:
            with atomically(folder / REPORT) as draft:
                draft.write_text(html, encoding="utf-8")
    finally:
        record = {"format_version": FORMAT_VERSION, "version": __version__}
        record |= {"methods": evaluation.provenance, "sha256": _digests(folder)}
        write_json(record, folder / _RECORD)


def check_replaceable(folder: Path) -> None:
    """An earlier evaluation may be replaced, but not a file that someone has made or edited."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file. Give a folder to write to.")
    ours = None
    with suppress(FileNotFoundError, KeyError, TypeError, ValueError):
        ours = dict(json.loads((folder / _RECORD).read_bytes())["sha256"])
    others = [name for name, digest in _digests(folder).items() if digest != (ours or {}).get(name)]
    if ours is None and (folder / _RECORD).exists():
        others.append(_RECORD)
    if others:
        raise InputError(
            f"{folder / others[0]} is not from an unedited evaluation, so it was left as it is. "
            "Choose another output folder."
        )


def _digests(folder: Path) -> dict[str, str]:
    paths = filter(Path.exists, (folder / name for name in _FILES))
    return {path.name: sha256(path.read_bytes()).hexdigest() for path in paths}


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
