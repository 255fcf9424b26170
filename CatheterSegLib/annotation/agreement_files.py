"""The tables of the readers' agreement."""

import json
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

from ..io.atomic import replacing_together, write_json
from ..io.digests import check_unedited, hash_file
from ..io.tables import write_table
from .agreement import Pair, summarise

FORMAT_VERSION = 1
PAIRS_TABLE, READERS_TABLE = "agreement.csv", "readers.csv"
_RECORD = "agreement.json"


def write_agreement(pairs: Sequence[Pair], folder: Path) -> None:
    """Write a row for each pair, and one for every two readers. Edited tables are not replaced."""
    tables = {
        PAIRS_TABLE: [asdict(p) | {"agrees_on_presence": p.agrees_on_presence} for p in pairs],
        READERS_TABLE: list(map(asdict, summarise(pairs))),
    }
    with replacing_together(folder / _RECORD, [folder / name for name in tables]) as drafts:
        try:
            recorded = dict(json.loads((folder / _RECORD).read_bytes())["sha256"])
        except (FileNotFoundError, KeyError, TypeError, ValueError):
            recorded = {_RECORD: None}
        names = {*tables, *recorded.keys() & {_RECORD}}
        check_unedited({folder / name: recorded.get(name) for name in sorted(names)}, "report")
        for name, rows in tables.items():
            write_table(rows, drafts / name)
        digests = {name: hash_file(drafts / name) for name in tables}
        write_json({"format_version": FORMAT_VERSION, "sha256": digests}, drafts / _RECORD)
