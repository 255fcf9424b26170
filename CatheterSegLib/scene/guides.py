"""What a user places to guide the work: a hint, a region and a target."""

import numpy as np
import slicer

from ..annotation.edits import check_inside
from .inputs import view_of_node
from .nodes import POINTS, Node, add_markup, add_node, from_world, remove
from .settings import Settings

_HINT_COLOUR, TARGET_COLOUR = (0.6, 0.4, 1.0), (0.0, 0.75, 0.2)
_GLYPHS = {"Hint": "Square2D", "Target": "Diamond2D"}
_REGION_FRACTION = 0.6
_OURS = "CatheterSeg.Guide"
_TARGET_ROLE = "CatheterSeg.Target"


def choose_volume(settings: Settings, volume_node: Node | None) -> None:
    """In a collapsed section, another volume's hint or region would spoil the result unseen.

    A target stays with its volume, and returns with it.
    """
    if volume_node is not settings.volume:
        clear_hint(settings)
        tie_target(settings)
        settings.volume, settings.region = volume_node, None
        settings.target = volume_node and volume_node.GetNodeReference(_TARGET_ROLE)


def tie_target(settings: Settings) -> None:
    """Note on the volume which target is its own."""
    volume_node, target = settings.volume, settings.target
    if volume_node and volume_node.GetNodeReference(_TARGET_ROLE) is not target:
        volume_node.SetNodeReferenceID(_TARGET_ROLE, target and target.GetID())


def own_guides() -> list[Node]:
    """The hints, regions and targets that were placed through this module, on any volume."""
    markups = slicer.util.getNodesByClass("vtkMRMLMarkupsNode")
    return [node for node in markups if node.GetAttribute(_OURS)]


def place_hint(settings: Settings, point_world: np.ndarray) -> None:
    """Put the hint at a point inside the volume, in the place of any earlier one."""
    check_inside(view_of_node(settings.volume), from_world(point_world, settings.volume))
    clear_hint(settings)
    settings.hint = _add_point("Hint", _HINT_COLOUR, point_world, settings.volume)


def clear_hint(settings: Settings) -> None:
    """Stop using the hint. A user's own node stays in the scene."""
    _remove_if_ours(settings.hint)
    settings.hint = None


def place_target(settings: Settings, point_world: np.ndarray) -> None:
    """Put the target at a point, in the place of any earlier one."""
    view_of_node(settings.volume)
    _remove_if_ours(settings.target)
    settings.target = _add_point("Target", TARGET_COLOUR, point_world, settings.volume)


def add_region(settings: Settings) -> None:
    """A box in the middle of the volume, to drag into place."""
    corners_ras = view_of_node(settings.volume).corners_ras
    roi = add_node("vtkMRMLMarkupsROINode", "region", settings.volume)
    roi.SetCenter(corners_ras.mean(axis=0).tolist())
    roi.SetSize((_REGION_FRACTION * np.ptp(corners_ras, axis=0)).tolist())
    roi.GetDisplayNode().SetFillVisibility(False)
    roi.GetDisplayNode().SetPropertiesLabelVisibility(False)
    roi.SetAttribute(_OURS, "Region")
    settings.region = roi


def _remove_if_ours(node: Node | None) -> None:
    if node and node.GetAttribute(_OURS):
        remove(node)


def _add_point(name: str, colour: tuple[float, ...], world: np.ndarray, volume_node: Node) -> Node:
    node = add_markup(POINTS, name.lower(), colour, volume_node)
    node.SetAttribute(_OURS, name)
    slicer.util.updateMarkupsControlPointsFromArray(node, np.reshape(world, (1, 3)), world=True)
    node.SetNthControlPointLabel(0, name)
    display = node.GetDisplayNode()
    display.SetGlyphTypeFromString(_GLYPHS[name])  # a label would hide the tip as that comes near
    display.SetGlyphScale(3.5)
    display.SetOccludedVisibility(True)  # it often lies in a wall
    display.SetOccludedOpacity(0.7)
    return node
