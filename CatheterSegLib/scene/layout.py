"""The screen's arrangement of views. Slicer's start imports it, so it needs nothing else."""

from typing import Any

import slicer

STRAIGHTENED_VIEW, AHEAD_VIEW = "CatheterSegStraightened", "CatheterSegAhead"
"""The layout names of two slice views that show pictures, and not the patient's space."""
STILL, WITH_PLOT = 7310, 7311
"""Saved scenes hold these numbers."""


def layout_node() -> Any:  # noqa: ANN401
    """The node that says which views are on show."""
    return slicer.mrmlScene.GetFirstNodeByClass("vtkMRMLLayoutNode")


def is_on_show() -> bool:
    """Whether Slicer shows the screen's views, as after a scene that was saved with them."""
    return bool(node := layout_node()) and node.GetViewArrangement() in (STILL, WITH_PLOT)


def register_at_start_up() -> None:
    """Slicer starts in the layout that it ended in, which may be one that it did not know yet."""
    register_layouts()
    if is_on_show():
        layout_node().SetViewArrangement(slicer.vtkMRMLLayoutNode.SlicerLayoutFourUpView)


def register_layouts() -> None:
    """Make them known to Slicer, which would otherwise open a scene that uses one with no views."""
    left = _split(
        "vertical",
        (_view("vtkMRMLViewNode", "1", viewlabel="1"), 700),
        (_slice(STRAIGHTENED_VIEW, "Axial", "S", "#8C8C8C"), 300),
    )
    upper = _row(_slice("Red", "Axial", "R", "#F34A33"), _slice("Green", "Coronal", "G", "#6EB04B"))
    lower = _row(
        _slice("Yellow", "Sagittal", "Y", "#EDD54C"), _slice(AHEAD_VIEW, "Axial", "A", "#8C8C8C")
    )
    plot = _view("vtkMRMLPlotViewNode", "PlotView1", viewlabel="P")
    rights = {
        STILL: [(upper, 550), (lower, 450)],
        WITH_PLOT: [(upper, 380), (lower, 320), (plot, 300)],
    }
    for number, rows in rights.items():
        if (node := layout_node()) and not node.IsLayoutDescription(number):
            right = _split("vertical", *rows)
            node.AddLayoutDescription(number, _split("horizontal", (left, 480), (right, 520)))


def _split(direction: str, *parts: tuple[str, int]) -> str:
    items = "".join(f'<item splitSize="{size}">{part}</item>' for part, size in parts)
    return f'<layout type="{direction}" split="true">{items}</layout>'


def _row(*views: str) -> str:
    items = "".join(f"<item>{view}</item>" for view in views)
    return f'<layout type="horizontal">{items}</layout>'


def _slice(name: str, orientation: str, label: str, colour: str) -> str:
    return _view(
        "vtkMRMLSliceNode", name, orientation=orientation, viewlabel=label, viewcolor=colour
    )


def _view(class_name: str, tag: str, **defaults: str) -> str:
    parts = (f'<property name="{n}" action="default">{v}</property>' for n, v in defaults.items())
    return f'<view class="{class_name}" singletontag="{tag}">{"".join(parts)}</view>'
