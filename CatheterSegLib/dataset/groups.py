"""`groups.csv`, which says what subject each case is of."""

import csv
import re
from collections.abc import Sequence
from dataclasses import replace
from io import StringIO
from pathlib import Path

from ..io.cases import CaseFiles, case_name
from ..utils.errors import InputError
from .problems import Problems

GROUPS_FILE = "groups.csv"
_NEAR_NAME = re.compile(r"groups?( ?\(\d+\))?\s*(\.(csv|tsv|txt|xlsx?|ods))+", re.IGNORECASE)
_GROUP_HEADINGS = ("group", "subject", "patient")


def find_groups_file(folder: Path) -> Path | None:
    """`groups.csv`, in any capitals. A table that is nearly named so is not passed over."""
    tables = sorted(path for path in folder.iterdir() if _NEAR_NAME.fullmatch(path.name))
    exact = [path for path in tables if path.name.lower() == GROUPS_FILE]
    if len(exact) > 1:
        raise InputError(f"{exact[0]} and {exact[1]} both give groups. Keep one.")
    if tables and not exact:
        raise InputError(f"{tables[0]} would be ignored. Save it as {GROUPS_FILE}, in 'CSV UTF-8'.")
    return exact[0] if exact else None


def assign_groups(cases: Sequence[CaseFiles], path: Path, problems: Problems) -> list[CaseFiles]:
    """Rows for other cases are passed over, so one table can serve several folders."""
    groups_of: dict[str, set[str]] = {}
    for name, group in _rows(path):
        # "P01" and "p01" are taken as one subject: keeping cases together is the safe mistake.
        groups_of.setdefault(name.casefold(), set()).add(group.casefold())
    grouped = []
    for case in cases:
        # The frames of a cine loop go by its name, so that no table can part them.
        own = case.name if case.frame is None else case_name(case.volume)
        names = (own.casefold(), case.volume.name.casefold())
        groups = sorted({group for name in names for group in groups_of.get(name, ()) if group})
        if len(groups) != 1:
            problems.append(f"{path} gives '{own}' {len(groups) or 'no'} groups. Give it one.")
        grouped.append(replace(case, group=groups[0] if groups else case.name))
    return grouped


def _rows(path: Path) -> list[tuple[str, str]]:
    """The case and the group in each row below the headings."""
    try:
        text = path.read_text(encoding="utf-8-sig")
        for delimiter in ",;\t":
            table = csv.reader(StringIO(text), delimiter=delimiter, skipinitialspace=True)
            rows = ([re.sub(r"\s+", " ", cell).strip() for cell in row] for row in table)
            for headings in ([cell.lower() for cell in row] for row in rows):
                if "case" in headings and (found := [h for h in _GROUP_HEADINGS if h in headings]):
                    records = (dict(zip(headings, row, strict=False)) for row in rows)
                    return [(each.get("case", ""), each.get(found[0], "")) for each in records]
    except (UnicodeError, csv.Error) as error:
        raise InputError(f"{path} is not UTF-8 text. Save it as 'CSV UTF-8'.") from error
    raise InputError(f"{path} needs a row of headings with 'case' and 'group'.")
