"""Taking nodes out of the views, and bringing them back."""

from collections.abc import Iterable

import slicer

from .masks import is_label_map
from .nodes import Node

_SET_ASIDE = "CatheterSeg.SetAside"


def hide(node: Node) -> None:
    """Take a markup, or a mask of either kind, out of the views."""
    if not is_label_map(node):
        node.SetDisplayVisibility(False)
        return
    for composite in slicer.util.getNodesByClass("vtkMRMLSliceCompositeNode"):
        if composite.GetLabelVolumeID() == node.GetID():
            composite.SetLabelVolumeID(None)


def show_only(wanted: Iterable[Node | None], among: Iterable[Node]) -> None:
    """Set the others aside. What a user has hidden stays hidden when it is wanted again."""
    shown = set(filter(None, wanted))
    for node in shown.union(among):
        if (display := node.GetDisplayNode()) is None:
            continue
        if node in shown and display.GetAttribute(_SET_ASIDE):
            display.RemoveAttribute(_SET_ASIDE)
            display.SetVisibility(True)
        elif node not in shown and display.GetVisibility():
            display.SetAttribute(_SET_ASIDE, "yes")
            hide(node)
