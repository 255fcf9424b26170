"""A plot of the table of the tip's path, with a line at the frame on show."""

import numpy as np
import slicer
from slicer.i18n import tr as _

from ..core.result import instrument_name
from ..guidance import TipMotion
from . import layout
from .nodes import Node, add_node, remove
from .outputs import ResultNodes
from .tip_path import ANGLE, DISTANCE, MISS, SHIFTS, SPEED, WALL, fill_table

PLOTS = {
    "distances": (DISTANCE, MISS, WALL),
    "angle": (ANGLE,),
    "speed": (SPEED,),
    "position": SHIFTS,
}
"""How the names of the columns begin that each kind of plot shows."""
_KIND = "CatheterSeg.Plot"
_COLOURS = ((0.0, 0.55, 0.2), (0.85, 0.3, 0.1), (0.2, 0.4, 0.9))


def draw_plot(nodes: ResultNodes, label: int, motion: TipMotion, kind: str) -> None:
    """Make the chart show one of the `PLOTS`. It is added if the result has none."""
    table = nodes.part("Table").GetTable()
    names = map(table.GetColumnName, range(table.GetNumberOfColumns()))
    columns = [name for name in names if name.startswith(PLOTS.get(kind, SHIFTS))]
    chart = nodes.part("Chart") or _add(nodes, "Chart", "vtkMRMLPlotChartNode", "tip plot")
    cursor = nodes.part("Cursor") or _add(nodes, "Cursor", "vtkMRMLTableNode", "frame on show")
    values = np.ravel([slicer.util.arrayFromTableColumn(nodes.part("Table"), n) for n in columns])
    span = [np.nanmin(values, initial=0), np.nanmax(values, initial=1)]
    fill_table(cursor, {"x": [0, 0], "y": span})
    move_cursor(nodes)
    chart.SetTitle(with_doubt(_("Tip of {}").format(instrument_name(label)), motion))
    if chart.GetAttribute(_KIND) == kind:
        return
    chart.SetAttribute(_KIND, kind)
    old = list(map(chart.GetNthPlotSeriesNode, range(chart.GetNumberOfPlotSeriesNodes())))
    chart.RemoveAllPlotSeriesNodeIDs()
    remove(*(each for each in old if each and each.GetTableNode() in (nodes.part("Table"), cursor)))
    chart.SetXAxisTitle(time_name := table.GetColumnName(0))
    chart.SetYAxisTitle(columns[0] if len(columns) == 1 else "mm")
    for number, name in enumerate(columns):
        series = _add_series(chart, nodes.part("Table"), name, (time_name, name), _COLOURS[number])
        series.SetMarkerStyle(series.MarkerStyleSquare + number)  # so, not by colour alone
    line = _add_series(chart, cursor, _("Frame on show"), ("x", "y"), (0.4, 0.4, 0.4))
    line.SetMarkerStyle(line.MarkerStyleNone)


def with_doubt(text: str, motion: TipMotion) -> str:
    """Words about a loop, with a warning if they rest on doubtful tips."""
    count = motion.is_doubtful.sum()
    return _("{} (tip in doubt in {} frame(s))").format(text, count) if count else text


def move_cursor(nodes: ResultNodes) -> None:
    """Put the line at the frame on show."""
    if (cursor := nodes.part("Cursor")) and cursor.GetNumberOfRows():
        frames = nodes.frames
        slicer.util.arrayFromTableColumn(cursor, "x")[:] = frames.positions[frames.index]
        slicer.util.arrayFromTableColumnModified(cursor, "x")


def show_plot(nodes: ResultNodes) -> None:
    """Show the chart and its table. A layout that has a plot stays."""
    if layout.layout_node().GetViewArrangement() != layout.WITH_PLOT:
        slicer.modules.plots.logic().ShowChartInLayout(nodes.part("Chart"))
    offer_plot(nodes)


def offer_plot(nodes: ResultNodes | None) -> None:
    """Put the chart and its table, or nothing, into whatever views the layout has for them."""
    application = slicer.app.applicationLogic()
    table, chart = (nodes and nodes.part(role) for role in ("Table", "Chart"))
    application.GetSelectionNode().SetActiveTableID(table and table.GetID())
    application.GetSelectionNode().SetActivePlotChartID(chart and chart.GetID())
    application.PropagateTableSelection()
    application.PropagatePlotChartSelection()


def _add(nodes: ResultNodes, role: str, class_name: str, name: str) -> Node:
    return nodes.add_part(role, add_node(class_name, name, nodes.volume_node))


def _add_series(
    chart: Node, table_node: Node, name: str, columns: tuple[str, str], colour: tuple[float, ...]
) -> Node:
    series = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLPlotSeriesNode", name)
    series.SetAndObserveTableNodeID(table_node.GetID())
    series.SetPlotType(series.PlotTypeScatter)
    series.SetXColumnName(columns[0])
    series.SetYColumnName(columns[1])
    series.SetColor(*colour)
    chart.AddAndObservePlotSeriesNodeID(series.GetID())
    return series
