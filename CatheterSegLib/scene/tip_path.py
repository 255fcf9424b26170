"""A table and a plot of where one instrument's tip is in each frame of a sequence."""

import numpy as np
import slicer
import vtk
from vtk.util.numpy_support import numpy_to_vtk

from ..annotation.records import trace_of
from ..core.curves import arc_lengths_mm
from ..core.result import instrument_name
from .nodes import Node, add_node
from .outputs import ResultNodes

_SHIFTS = {
    "R shift (mm)": (0.85, 0.2, 0.2),
    "A shift (mm)": (0.2, 0.65, 0.3),
    "S shift (mm)": (0.2, 0.4, 0.9),
}


def write_tip_path(nodes: ResultNodes, label: int) -> None:
    """A row for each frame that has the instrument, in the volume's own coordinates."""
    master, rows = nodes.frames.master, []
    is_numeric = master.GetIndexType() == master.NumericIndex
    for number, frame in enumerate(nodes.frames.names):
        for entry in (nodes.record(frame) or {}).get("instruments", ()):
            if entry["label"] == label:
                time = float(frame or 0) if is_numeric else number
                rows.append([time, *trace_of(entry).points_ras[0], entry["is_bridged"]])
    times, tips_ras, bridged = np.split(np.reshape(rows, (-1, 5)), [1, 4], axis=1)
    unit = master.GetIndexUnit()
    time_name = master.GetIndexName() + (f" ({unit})" if unit else "") if is_numeric else "frame"
    columns = {
        time_name: times[:, 0],
        **dict(zip(("R (mm)", "A (mm)", "S (mm)"), tips_ras.T.round(2), strict=True)),
        **dict(zip(_SHIFTS, (tips_ras - tips_ras[:1]).T.round(2), strict=True)),
        "Travelled (mm)": arc_lengths_mm(tips_ras)[: len(rows)].round(2),
        "Bridged": bridged[:, 0],
    }
    table_node = nodes.part("Table") or _add(nodes, "Table", "vtkMRMLTableNode", "tip path")
    table = vtk.vtkTable()
    for name, values in columns.items():
        column = numpy_to_vtk(np.ascontiguousarray(values), deep=True)
        column.SetName(name)
        table.AddColumn(column)
    table_node.SetAndObserveTable(table)
    table_node.SetUseColumnTitleAsColumnHeader(True)
    chart = nodes.part("Chart") or _add_chart(nodes, table_node, time_name)
    chart.SetTitle(f"Tip of {instrument_name(label)}")


def show_tip_path(nodes: ResultNodes) -> None:
    """In the table and plot views of the layout."""
    application = slicer.app.applicationLogic()
    application.GetSelectionNode().SetActiveTableID(nodes.part("Table").GetID())
    application.GetSelectionNode().SetActivePlotChartID(nodes.part("Chart").GetID())
    application.PropagateTableSelection()
    application.PropagatePlotChartSelection()


def _add(nodes: ResultNodes, role: str, class_name: str, name: str) -> Node:
    return nodes.add_part(role, add_node(class_name, name, nodes.volume_node))


def _add_chart(nodes: ResultNodes, table_node: Node, time_name: str) -> Node:
    chart = _add(nodes, "Chart", "vtkMRMLPlotChartNode", "tip plot")
    chart.SetXAxisTitle(time_name)
    chart.SetYAxisTitle("From the first position (mm)")
    for name, colour in _SHIFTS.items():
        series = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLPlotSeriesNode", name)
        series.SetAndObserveTableNodeID(table_node.GetID())
        series.SetPlotType(series.PlotTypeScatter)
        series.SetXColumnName(time_name)
        series.SetYColumnName(name)
        series.SetColor(*colour)
        chart.AddAndObservePlotSeriesNodeID(series.GetID())
    return chart
