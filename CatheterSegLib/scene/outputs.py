"""From a `Result` to new nodes. Existing nodes are never changed, so no correction is lost."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import slicer

from ..errors import InputError
from ..result import Result, control_points, instrument_colour, instrument_name

PROVENANCE_ATTRIBUTE = "CatheterSeg.Provenance"
_TIP_COLOUR = (1.0, 0.1, 0.1)

Node = Any
MaskWriter = Callable[[Result, Node], Node]


@dataclass(frozen=True)
class SceneResult:
    """The result and its nodes. The mask is empty, and there are no markups, if none was found."""

    result: Result
    mask_node: Node
    curve_nodes: tuple[Node, ...]
    tip_nodes: tuple[Node, ...]

    def tips_world(self) -> list[np.ndarray]:
        """Where the tips are once parent transforms are applied."""
        return [
            slicer.util.arrayFromMarkupsControlPoints(tip, world=True)[0] for tip in self.tip_nodes
        ]


def mask_writer(output: str) -> MaskWriter:
    writers = {"segmentation": _add_segmentation, "labelmap": _add_label_map}
    if output not in writers:
        raise InputError(f"There is no output '{output}'. Choose from: {', '.join(writers)}.")
    return writers[output]


def add_result(result: Result, volume_node: Node, add_mask: MaskWriter) -> SceneResult:
    mask_node = add_mask(result, volume_node)
    mask_node.SetAttribute(PROVENANCE_ATTRIBUTE, json.dumps(result.provenance))
    curve_nodes, tip_nodes = [], []
    for label, instrument in enumerate(result.instruments, start=1):
        name, colour = instrument_name(label), instrument_colour(label)
        points_ras = control_points(instrument.centreline_ras)
        curve_nodes.append(
            _add_markup("vtkMRMLMarkupsCurveNode", name, points_ras, colour, volume_node)
        )
        tip = _add_markup(
            "vtkMRMLMarkupsFiducialNode", f"{name} tip", points_ras[:1], _TIP_COLOUR, volume_node
        )
        tip.SetNthControlPointLabel(0, f"Tip {label}")
        tip_nodes.append(tip)
    return SceneResult(result, mask_node, tuple(curve_nodes), tuple(tip_nodes))


def _add_node(class_name: str, name: str, volume_node: Node) -> Node:
    """A displayed node that is named after the volume and moves with it."""
    scene = volume_node.GetScene()
    node = scene.AddNewNodeByClass(
        class_name, scene.GenerateUniqueName(f"{volume_node.GetName()} {name}")
    )
    node.CreateDefaultDisplayNodes()
    node.SetAndObserveTransformNodeID(volume_node.GetTransformNodeID())
    return node


def _add_label_map(result: Result, volume_node: Node) -> Node:
    node = _add_node("vtkMRMLLabelMapVolumeNode", "instruments", volume_node)
    node.SetIJKToRASMatrix(slicer.util.vtkMatrixFromArray(result.ijk_to_ras))
    slicer.util.updateVolumeFromArray(node, result.mask)
    return node


def _add_segmentation(result: Result, volume_node: Node) -> Node:
    node = _add_node("vtkMRMLSegmentationNode", "instruments", volume_node)
    node.SetReferenceImageGeometryParameterFromVolumeNode(volume_node)
    for label in range(1, len(result.instruments) + 1):
        segment_id = node.GetSegmentation().AddEmptySegment(
            f"Instrument_{label}", instrument_name(label), instrument_colour(label)
        )
        voxels = (result.mask == label).astype(np.uint8)
        slicer.util.updateSegmentBinaryLabelmapFromArray(voxels, node, segment_id, volume_node)
    node.CreateClosedSurfaceRepresentation()
    return node


def _add_markup(
    class_name: str, name: str, points_ras: np.ndarray, colour: tuple[float, ...], volume_node: Node
) -> Node:
    node = _add_node(class_name, name, volume_node)
    slicer.util.updateMarkupsControlPointsFromArray(node, points_ras, world=False)
    display = node.GetDisplayNode()
    display.SetSelectedColor(colour)
    display.SetPropertiesLabelVisibility(False)
    display.SetGlyphScale(1.5)  # at the default size, the points would hide the catheter
    return node
