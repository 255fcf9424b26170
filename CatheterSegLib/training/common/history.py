"""`history.csv`: how the losses of a training run fell."""

import csv
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from ...io.tables import write_table

HISTORY_FILE = "history.csv"


class Point(NamedTuple):
    stage: str
    step: int
    training_loss: float
    """NaN before the first step."""
    validation_loss: float
    is_kept: bool = False
    """The model goes on from this point of the stage."""


def mark_kept(points: Sequence[Point], step: int) -> list[Point]:
    return [point._replace(is_kept=point.step == step) for point in points]


def write_history(points: Sequence[Point], folder: Path) -> None:
    write_table([point._asdict() for point in points], folder / HISTORY_FILE)


def read_history(folder: Path) -> list[Point]:
    with (folder / HISTORY_FILE).open(encoding="utf-8", newline="") as file:
        return [
            Point(stage, int(step), float(training), float(validation), is_kept == "1")
            for stage, step, training, validation, is_kept in list(csv.reader(file))[1:]
        ]
