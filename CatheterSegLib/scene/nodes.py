"""Small things that all users of nodes need."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import slicer
import vtk

from ..annotation.draft import is_same
from .hierarchy import put_beside, unlist

Node = Any
CURVE, POINTS = "vtkMRMLMarkupsCurveNode", "vtkMRMLMarkupsFiducialNode"


def add_node(class_name: str, name: str, volume_node: Node) -> Node:
    """A node that is named after the volume and, if it can, is shown, listed and moved with it."""
    scene = slicer.mrmlScene
    name = scene.GenerateUniqueName(f"{recording_name(volume_node)} {name}")
    with keeping_the_active_list():
        node = scene.AddNewNodeByClass(class_name, name)
    if node.IsA("vtkMRMLDisplayableNode"):
        node.CreateDefaultDisplayNodes()
        node.SetAndObserveTransformNodeID(volume_node.GetTransformNodeID())
        put_beside(node, volume_node)
    return node


def add_scratch_node(class_name: str, name: str) -> Node:
    """A node for the screen alone: no list shows it, and no scene saves it."""
    node = getattr(slicer, class_name)()
    node.SetName(f"CatheterSeg {name}")
    node.SetHideFromEditors(True)
    node.SetSaveWithScene(False)
    with keeping_the_active_list():
        slicer.mrmlScene.AddNode(node)
    if node.IsA("vtkMRMLDisplayableNode"):
        node.CreateDefaultDisplayNodes()
        node.GetDisplayNode().SetSaveWithScene(False)
    return node


def set_image(node: Node, voxels: np.ndarray, ijk_to_ras: np.ndarray) -> None:
    """Give a volume node its voxels and their place, in one change."""
    with slicer.util.NodeModify(node):
        node.SetIJKToRASMatrix(slicer.util.vtkMatrixFromArray(ijk_to_ras))
        slicer.util.updateVolumeFromArray(node, voxels)


def set_points(markup: Node, points_ras: np.ndarray) -> None:
    """In the markup's own coordinates. It is touched only if they differ."""
    if not len(points_ras):
        if markup.GetNumberOfControlPoints():
            markup.RemoveAllControlPoints()
    elif not is_same(placed_points(markup, world=False), points_ras):
        slicer.util.updateMarkupsControlPointsFromArray(markup, points_ras, world=False)


def recording_name(volume_node: Node) -> str:
    """For a frame, its sequence's: a proxy's own name may be the frame's, or hold its time."""
    browser = slicer.modules.sequences.logic().GetFirstBrowserNodeForProxyNode(volume_node)
    named = browser.GetSequenceNode(volume_node) if browser else volume_node
    return named.GetName().removesuffix(".seq")


@contextmanager
def keeping_the_active_list() -> Iterator[None]:
    """Slicer makes each new markup the one that the user's next point joins."""
    selection = slicer.app.applicationLogic().GetSelectionNode()
    class_name, node_id = selection.GetActivePlaceNodeClassName(), selection.GetActivePlaceNodeID()
    try:
        yield
    finally:
        selection.SetActivePlaceNodeClassName(class_name)
        selection.SetActivePlaceNodeID(node_id)


def add_markup(class_name: str, name: str, colour: tuple[float, ...], volume_node: Node) -> Node:
    """Add a markups node on the volume, with small points and no labels."""
    node = add_node(class_name, name, volume_node)
    display = node.GetDisplayNode()
    display.SetSelectedColor(colour)
    display.SetPropertiesLabelVisibility(False)
    display.SetPointLabelsVisibility(False)
    display.SetSliceProjection(True)  # or a point off the plane could be neither seen nor dragged
    display.SetSliceProjectionOpacity(0.4)
    display.SetSnapMode(display.SnapModeUnconstrained)  # or a drag in 3D would climb its own mask
    display.SetGlyphScale(1.5)  # at the default size, the points would hide the catheter
    return node


def is_present(node: Node | None) -> bool:
    """Whether the node is still in the scene."""
    return node is not None and bool(slicer.mrmlScene.IsNodePresent(node))


def remove(*nodes: Node) -> None:
    """With their storage nodes, and their display nodes, which the views would go on drawing."""
    for node in filter(is_present, nodes):
        if node.IsA("vtkMRMLDisplayableNode"):
            remove(*map(node.GetNthDisplayNode, range(node.GetNumberOfDisplayNodes())))
        if node.IsA("vtkMRMLStorableNode"):
            remove(node.GetStorageNode())
        unlist(node)
        slicer.mrmlScene.RemoveNode(node)


def placed_points(markup: Node | None, *, world: bool) -> np.ndarray:
    """Without the point that follows the mouse while a user is placing."""
    if markup is None:
        return np.empty((0, 3))
    points = slicer.util.arrayFromMarkupsControlPoints(markup, world)
    states = np.array([markup.GetNthControlPointPositionStatus(n) for n in range(len(points))])
    return points[states == markup.PositionDefined]


def to_world(points_ras: np.ndarray, node: Node) -> np.ndarray:
    """From a node's own coordinates, through its parent transforms."""
    return _transform(points_ras, node.GetParentTransformNode(), None)


def from_world(points_world: np.ndarray, node: Node) -> np.ndarray:
    """To a node's own coordinates, back through its parent transforms."""
    return _transform(points_world, None, node.GetParentTransformNode())


def _transform(points: np.ndarray, source: Node | None, target: Node | None) -> np.ndarray:
    transform = vtk.vtkGeneralTransform()
    slicer.vtkMRMLTransformNode.GetTransformBetweenNodes(source, target, transform)
    moved = [transform.TransformDoublePoint(*point) for point in np.reshape(points, (-1, 3))]
    return np.reshape(moved, np.shape(points))
