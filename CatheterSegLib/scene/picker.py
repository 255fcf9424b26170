"""Asks the user for clicks in the views."""

from collections.abc import Callable
from contextlib import ExitStack

import slicer

from .nodes import POINTS, Node, is_present, keeping_the_active_list, placed_points, remove
from .views import echo_slice_nodes


class Picker:
    """Uses Slicer's place mode, with a point list that lasts only as long as the question."""

    def __init__(self) -> None:
        self.node: Node | None = None
        self.purpose: str | None = None
        """Whatever the caller named the clicks that it is waiting for."""
        self._placing = ExitStack()

    def start(self, purpose: str, count: int, then: Callable[..., None]) -> None:
        """`then` gets the `count` points in world coordinates, from a later `update`."""
        self.cancel()
        self.purpose, self._count, self._then = purpose, count, then
        self._placing.enter_context(keeping_the_active_list())
        self.node = slicer.mrmlScene.AddNewNodeByClass(POINTS, "Click")
        self.node.SetSaveWithScene(False)
        self.node.CreateDefaultDisplayNodes()
        self.node.GetDisplayNode().SetSaveWithScene(False)
        self.node.GetDisplayNode().SetPointLabelsVisibility(False)
        # In 3D, a click would land on the first surface in its way.
        for view in echo_slice_nodes():
            self.node.GetDisplayNode().AddViewNodeID(view.GetID())
        selection = slicer.app.applicationLogic().GetSelectionNode()
        selection.SetReferenceActivePlaceNodeClassName(POINTS)
        selection.SetActivePlaceNodeID(self.node.GetID())
        interaction = interaction_node()
        self._persistence = interaction.GetPlaceModePersistence()
        interaction.SetPlaceModePersistence(count > 1)
        interaction.SetCurrentInteractionMode(interaction.Place)

    def update(self) -> None:
        """Hand the clicks on once they are all there, or give up if placing has ended."""
        if self.node is None:
            return
        points = placed_points(self.node, world=True)
        if len(points) >= self._count:
            self.cancel()
            self._then(*points[: self._count])
        elif not _gets_the_clicks(self.node):  # as after a right-click
            self.cancel()

    def cancel(self) -> None:
        """Leave place mode, and drop the clicks so far."""
        if self.node is not None:
            interaction = interaction_node()
            interaction.SetCurrentInteractionMode(interaction.ViewTransform)
            interaction.SetPlaceModePersistence(self._persistence)
            remove(self.node)
            self._placing.close()
        self.node = self.purpose = None


def _gets_the_clicks(node: Node) -> bool:
    interaction, selection = interaction_node(), slicer.app.applicationLogic().GetSelectionNode()
    is_placing = interaction.GetCurrentInteractionMode() == interaction.Place
    return is_placing and is_present(node) and selection.GetActivePlaceNodeID() == node.GetID()


def interaction_node() -> Node:
    """The node that says what a click in a view does."""
    return slicer.app.applicationLogic().GetInteractionNode()
