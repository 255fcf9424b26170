"""What a user does in Slicer's views and other modules, done to the scene."""

import numpy as np
import slicer

from CatheterSegLib.scene.inputs import volume_from_node
from CatheterSegLib.scene.loading import add_volume


def click(*points_world):
    """As the markups widget does in place mode."""
    application = slicer.app.applicationLogic()
    interaction = application.GetInteractionNode()
    assert interaction.GetCurrentInteractionMode() == interaction.Place
    node = slicer.mrmlScene.GetNodeByID(application.GetSelectionNode().GetActivePlaceNodeID())
    for point in points_world:
        node.AddControlPointWorld(point)
    if not interaction.GetPlaceModePersistence():
        interaction.SetCurrentInteractionMode(interaction.ViewTransform)


def points(markup):
    return slicer.util.arrayFromMarkupsControlPoints(markup, True)


def move_point(curve, index, by_mm):
    curve.SetNthControlPointPositionWorld(index, points(curve)[index] + by_mm)


def mask_of(nodes, identifier="Instrument_1"):
    """By Slicer's own export, not by the code under test."""
    node, volume_node = nodes.mask_node, nodes.volume_node
    if node.IsA("vtkMRMLLabelMapVolumeNode"):
        return slicer.util.arrayFromVolume(node) == int(identifier[-1])
    return slicer.util.arrayFromSegmentBinaryLabelmap(node, identifier, volume_node) > 0


def marked_ras(nodes, identifier="Instrument_1"):
    return volume_from_node(nodes.volume_node).to_ras(np.argwhere(mask_of(nodes, identifier)))


def paint(nodes, identifier, marked):
    if not nodes.mask_node.GetSegmentation().GetSegment(identifier):
        nodes.mask_node.GetSegmentation().AddEmptySegment(identifier)
    slicer.util.updateSegmentBinaryLabelmapFromArray(
        marked.astype(np.uint8), nodes.mask_node, identifier, nodes.volume_node
    )


def load_sequence(volumes):
    """As SlicerHeart's loaders do. Returns the browser and the proxy volume."""
    scene = slicer.mrmlScene
    sequence = scene.AddNewNodeByClass("vtkMRMLSequenceNode", "Beat")
    sequence.SetIndexUnit("ms")
    for index, volume in enumerate(volumes):
        node = add_volume(volume, "Frame")
        sequence.SetDataNodeAtValue(node, str(40 * index))
        scene.RemoveNode(node)
    browser = scene.AddNewNodeByClass("vtkMRMLSequenceBrowserNode")
    browser.SetAndObserveMasterSequenceNodeID(sequence.GetID())
    browser.SetSelectedItemNumber(0)
    return browser, browser.GetProxyNode(sequence)


def save_and_reload(folder):
    path = str(folder / "scene.mrb")
    assert slicer.mrmlScene.WriteToMRB(path)
    slicer.mrmlScene.Clear(False)
    assert slicer.mrmlScene.ReadFromMRB(path, False)
