"""CSV files that a spreadsheet and a script read alike."""

import csv
from collections.abc import Iterable, Mapping, Sequence
from io import StringIO
from pathlib import Path

from .atomic import atomically

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def write_table(rows: Sequence[Mapping[str, object]], path: Path) -> None:
    """The first row's keys are the headings. Text is quoted, and `None` is left blank."""
    with atomically(path) as draft, draft.open("w", encoding="utf-8", newline="") as file:
        file.writelines(map(format_row, [*rows[:1], *(row.values() for row in rows)]))


def format_row(cells: Iterable[object]) -> str:
    """One line of such a file, with its end."""
    csv.writer(line := StringIO(), quoting=csv.QUOTE_NONNUMERIC).writerow(map(_cell, cells))
    return line.getvalue()


def _cell(value: object) -> object:
    if isinstance(value, str):
        # An apostrophe keeps a spreadsheet from running a name as a formula.
        return f"'{value}" if value.startswith(_FORMULA_STARTS) else value
    if isinstance(value, float):
        return int(value) if value.is_integer() else float(f"{value:.7g}")
    return int(value) if isinstance(value, bool) else value
