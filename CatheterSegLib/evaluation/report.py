"""One HTML page that needs no other file: tables, plots, and pictures of the worst cases."""

from base64 import b64encode
from io import BytesIO

from jinja2 import Environment, StrictUndefined
from matplotlib.figure import Figure

from ..core.curves import FOUND_WITHIN_MM
from ..utils.resources import RESOURCES
from ..utils.version import __version__
from .evaluation import Evaluation, Row
from .metrics import METRICS
from .plots import RESULT_COLOUR, TRUTH_COLOUR, plot_froc, plot_metric, plot_overlay

MAX_WORST_CASES = 4
_TABLES = {
    "Detection": ("found", "share_found", "false_instruments", "false_alarm", "time_s"),
    "Masks": ("dice", "precision", "recall", "specificity", "hausdorff_mm", "hd95_mm"),
    "Curves": tuple(name for name in METRICS if name.endswith("_error_mm")),
    "Voxel scores, before any curve is fitted": ("voxel_f1", "voxel_precision_75"),
}
_PLOTTED = (
    "found",
    "false_instruments",
    "false_alarm",
    "dice",
    "hd95_mm",
    "tip_error_mm",
    "voxel_f1",
    "time_s",
)


def render_report(evaluation: Evaluation, title: str) -> str:
    """The report, as HTML."""
    environment = Environment(
        autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    template = environment.from_string((RESOURCES / "Reports" / "report.html").read_text("utf-8"))
    methods, metrics = evaluation.methods, evaluation.metrics
    worst_count = MAX_WORST_CASES if len(methods) <= 10 else 1
    return template.render(
        title=title,
        evaluation=evaluation,
        METRICS=METRICS,
        tables={name: [m for m in listed if m in metrics] for name, listed in _TABLES.items()},
        plots={m: _embed(plot_metric(evaluation, m), "png") for m in _PLOTTED if m in metrics},
        froc=evaluation.froc_curves and _embed(plot_froc(evaluation), "png"),
        worst={
            method: [
                (row, _embed(plot_overlay(row.overlay), "jpeg"))
                for row in rank_worst_first(evaluation.rows_of(method))[:worst_count]
                if row.overlay
            ]
            for method in methods
        },
        truth_colour=TRUTH_COLOUR,
        result_colour=RESULT_COLOUR,
        found_within_mm=FOUND_WITHIN_MM,
        version=__version__,
    )


def rank_worst_first(rows: list[Row]) -> list[Row]:
    """Failures first, then by Dice or else by tip error. One false alarm comes second."""

    def merit(row: Row) -> tuple[float, ...]:
        return bool(row.scores.found), row.value("dice") or 0, -(row.value("tip_error_mm") or 0)

    alarms = [row for row in rows if row.scores.false_alarm]
    others = sorted((row for row in rows if _has_instrument(row)), key=merit)
    return others[:1] + alarms[:1] + others[1:] + alarms[1:]


def _has_instrument(row: Row) -> bool:
    return row.scores.found is not None or row.scores.dice is not None


def _embed(figure: Figure, kind: str) -> str:
    figure.savefig(buffer := BytesIO(), format=kind, dpi=140)
    return f"data:image/{kind};base64,{b64encode(buffer.getvalue()).decode()}"
