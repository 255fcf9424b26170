"""A picture of a training run's history."""

from itertools import groupby
from pathlib import Path

from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from ...io.atomic import atomically
from .history import read_history

LEARNING_CURVE_FILE = "learning-curve.png"
_MAX_COLUMNS = 3


def draw_learning_curve(folder: Path) -> None:
    """One plot for each stage so far."""
    stages = {name: list(each) for name, each in groupby(read_history(folder), lambda p: p.stage)}
    columns, rows = min(len(stages), _MAX_COLUMNS), -(-len(stages) // _MAX_COLUMNS)
    figure = Figure(figsize=(4.4 * columns, 3.3 * rows), layout="constrained")
    for place, (name, points) in enumerate(stages.items(), start=1):
        axes = figure.add_subplot(rows, columns, place, title=name, xlabel="Step", ylabel="Loss")
        steps = [point.step for point in points]
        axes.plot(steps, [point.training_loss for point in points], ".-", label="Training")
        axes.plot(steps, [point.validation_loss for point in points], ".-", label="Validation")
        for kept in (point for point in points if point.is_kept):
            axes.plot(kept.step, kept.validation_loss, "ko", fillstyle="none", ms=11, label="Kept")
        axes.xaxis.set_major_locator(MaxNLocator(5, integer=True))
    figure.axes[0].legend()
    with atomically(folder / LEARNING_CURVE_FILE) as draft:
        figure.savefig(draft, dpi=100)
