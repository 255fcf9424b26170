"""`history.csv`: how the losses of a training run fell."""

import csv
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from ...io.tables import write_table

HISTORY_FILE = "history.csv"


class Point(NamedTuple):
    """One row of the history: the losses after a step of a stage."""

    stage: str
    step: int
    training_loss: float
    """NaN before the first step."""
    validation_loss: float
    is_kept: bool = False
    """The model goes on from this point of the stage."""


def mark_kept(points: Sequence[Point], step: int) -> list[Point]:
    """A stage's points, with `is_kept` set only at `step`."""
    return [point._replace(is_kept=point.step == step) for point in points]


def write_history(points: Sequence[Point], folder: Path) -> None:
    """Replace the history in a run's folder with these points."""
    write_table([point._asdict() for point in points], folder / HISTORY_FILE)


def read_history(folder: Path) -> list[Point]:
    """The points in a run's folder, in the order of training."""
    with (folder / HISTORY_FILE).open(encoding="utf-8", newline="") as file:
        return [
            Point(stage, int(step), float(training), float(validation), is_kept == "1")
            for stage, step, training, validation, is_kept in list(csv.reader(file))[1:]
        ]
