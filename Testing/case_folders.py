"""Folders of small labelled cases, each a bright tube in noise."""

import csv
from functools import cache
from pathlib import Path

import numpy as np
import SimpleITK as sitk
from tubes import arc, echo

from CatheterSegLib.core.case import Case
from CatheterSegLib.io.cases import write_case
from CatheterSegLib.io.coordinates import image_from_volume


@cache
def tube_case(number):
    """Every number gives another image."""
    line = arc(shift_mm=number)
    volume = echo(bright=line, faint=None, seed=number)
    return Case(volume, (volume.voxels == 220).astype(np.uint8), (line,))


def write_cases(folder, names, groups=None):
    for number, name in enumerate(names):
        write_case(tube_case(number), folder, name)
    if groups:
        lines = ["case,group", *map(",".join, zip(names, groups, strict=True))]
        (folder / "groups.csv").write_text("\n".join(lines))
    return folder


def write_loop(volumes, path):
    path.parent.mkdir(parents=True, exist_ok=True)
    sitk.WriteImage(sitk.JoinSeries(list(map(image_from_volume, volumes)), 0, 0.04), str(path))


def read_table(path):
    with Path(path).open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))
