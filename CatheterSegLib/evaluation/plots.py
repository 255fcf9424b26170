"""The figures of a report."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import NullFormatter, StrMethodFormatter

from .detection import operating_point
from .evaluation import Evaluation
from .metrics import METRICS
from .overlays import PIXELS, Marks, Overlay

# These two stay apart for readers who cannot tell red from green.
TRUTH_COLOUR, RESULT_COLOUR = "#35c4ff", "#ffb000"
_CASE_COLOUR, _MISS_COLOUR = "#4878a8", "#c03030"
_SCALE_BAR_MM = 10
# On a log axis, smaller distances are drawn here.
_SHORTEST_MM = 0.1


def plot_metric(evaluation: Evaluation, metric: str) -> Figure:
    """A line for each method: its cases, and its mean with the 95% interval."""
    methods, is_distance = evaluation.methods, metric.endswith("_mm")
    figure = Figure(figsize=(5.6, 0.9 + 0.36 * len(methods)), layout="constrained")
    axes = figure.add_subplot(xlabel=METRICS[metric].title, ylim=(len(methods) - 0.4, -0.6))
    axes.set_yticks(range(len(methods)), methods, parse_math=False)
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(axis="x", color="0.9")
    axes.set_axisbelow(True)
    floor = _SHORTEST_MM if is_distance else 0
    for line, method in enumerate(methods):
        if not (rows := evaluation.rows_of(method, metric)):
            continue
        if not METRICS[metric].is_rate:
            values = np.maximum(np.array([row.value(metric) for row in rows], float), floor)
            heights = line + np.random.default_rng(0).uniform(-0.25, 0.25, len(rows))
            colours = [_MISS_COLOUR if row.scores.found is False else _CASE_COLOUR for row in rows]
            axes.scatter(values, heights, s=14, c=colours, alpha=0.6, linewidths=0)
        summary = evaluation.summaries[method, metric]
        if summary.interval:
            axes.plot(np.maximum(summary.interval, floor), [line, line], color="black")
        axes.plot(max(summary.mean, floor), line, "D", color="black", markersize=5)
    if is_distance:
        low, high = axes.dataLim.intervalx
        axes.set(xscale="log", xlim=(min(low, 1) / 1.3, max(high, 10) * 1.3))
        axes.xaxis.set_major_formatter(StrMethodFormatter("{x:g}"))
        axes.xaxis.set_minor_formatter(NullFormatter())
    elif metric in ("time_s", "false_instruments"):
        axes.set_xlim(left=-0.03 * axes.get_xlim()[1])
    else:
        axes.set_xlim(-0.03, 1.03)
    return figure


def plot_froc(evaluation: Evaluation) -> Figure:
    """For each method, its hit rate against its false instruments as less confidence is asked."""
    figure, curves = Figure(figsize=(7.5, 4), layout="constrained"), evaluation.froc_curves
    axes = figure.add_subplot(xlabel=METRICS["false_instruments"].title, ylabel="Hit rate")
    most = max(4, *(curve[-1].false_per_volume for curve in curves.values()))
    lines = []
    for index, (method, curve) in enumerate(curves.items()):
        _, hit_rates, false = zip((1, 0, 0), *curve, strict=True)
        colour, dashes = f"C{index}", ("-", "--", ":")[index // 10 % 3]
        lines += axes.step(
            [*false, most], [*hit_rates, hit_rates[-1]], dashes, color=colour, where="post"
        )
        reported = operating_point(evaluation.matches_of(method))
        axes.plot(*reported[::-1], "D", color=colour, clip_on=False)
    axes.set_xscale("symlog", base=2, linthresh=0.125)
    axes.set(xlim=(0, most), ylim=(-0.02, 1.02))
    axes.xaxis.set_major_formatter(StrMethodFormatter("{x:g}"))
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(color="0.9")
    legend = figure.legend(lines, [" "] * len(lines), loc="outside right upper", frameon=False)
    for text, method in zip(legend.get_texts(), curves, strict=True):
        text.set(text=method, parse_math=False)  # a legend would drop a name such as _mine
    return figure


def plot_overlay(overlay: Overlay) -> Figure:
    """The two planes side by side, with outlines, curves and a scale bar."""
    figure = Figure(figsize=(5.6, 2.78))
    panels = figure.subplots(
        1, 2, gridspec_kw={"left": 0, "right": 1, "bottom": 0, "top": 1, "wspace": 0.015}
    )
    for axes, view in zip(panels, overlay.views, strict=True):
        axes.imshow(view.grey, cmap="gray", vmin=0, vmax=255, origin="lower")
        _draw_marks(axes, view.truth, TRUTH_COLOUR)
        _draw_marks(axes, view.result, RESULT_COLOUR)
        axes.set(xlim=(0, PIXELS - 1), ylim=(0, PIXELS - 1))
        axes.set_axis_off()
    panels[0].plot([6, 6 + _SCALE_BAR_MM / overlay.pixel_mm], [6, 6], color="white")
    panels[0].text(6, 10, f"{_SCALE_BAR_MM} mm", color="white", size=8)
    return figure


def _draw_marks(axes: Axes, marks: Marks, colour: str) -> None:
    if marks.mask.any():
        axes.contour(marks.mask, [0.5], colors=colour, linewidths=0.8)
    for curve_xy in marks.curves_xy:
        axes.plot(*curve_xy.T, color=colour, linewidth=0.8, linestyle="--")
        axes.plot(*curve_xy[0], color=colour, marker="+", markersize=11)
