"""Bringing a result into the slice views."""

import slicer

from .outputs import Node, SceneResult


def show_in_slice_views(nodes: SceneResult, volume_node: Node) -> None:
    """Show the volume with its mask, and move every slice to the best instrument's tip."""
    is_label_map = nodes.mask_node.IsA("vtkMRMLLabelMapVolumeNode")
    layers = {"label": nodes.mask_node} if is_label_map else {}
    slicer.util.setSliceViewerLayers(background=volume_node, **layers)
    if nodes.tip_nodes:
        tip_world = nodes.tips_world()[0]
        for slice_node in slicer.util.getNodesByClass("vtkMRMLSliceNode"):
            slice_node.JumpSliceByOffsetting(*tip_world)
