"""Folders of small labelled cases, each a bright tube in noise."""

import csv
from functools import cache
from pathlib import Path

import numpy as np
from tubes import arc, echo

from CatheterSegLib.core.case import Case
from CatheterSegLib.io.cases import write_case


@cache
def tube_case(number):
    """Every number gives another image."""
    line = arc(shift_mm=number)
    volume = echo(bright=line, faint=None)
    return Case(volume, (volume.voxels == 220).astype(np.uint8), (line,))


def write_cases(folder, names, groups=None):
    for number, name in enumerate(names):
        write_case(tube_case(number), folder, name)
    if groups:
        lines = ["case,group", *map(",".join, zip(names, groups, strict=True))]
        (folder / "groups.csv").write_text("\n".join(lines))
    return folder


def read_table(path):
    with Path(path).open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))
