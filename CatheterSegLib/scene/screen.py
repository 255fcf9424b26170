"""The catheter in the rendered heart, with its planes and pictures, in a layout of their own."""

from collections.abc import Callable
from functools import partial

import numpy as np
import slicer

from ..guidance import GreyScale
from . import layout
from .cutaway import MIN_SIDE_MM, Cutaway
from .frames import Frames
from .masks import MASK_CLASSES
from .nodes import POINTS, Node, from_world, is_present
from .outputs import ResultNodes
from .pictures import Pictures
from .subject import Subject
from .views import CatheterViews, echo_slice_nodes, look_at

_LOOK_IN_3D = {
    "BackgroundColor": (0.0, 0.0, 0.0),
    "BackgroundColor2": (0.0, 0.0, 0.0),
    "BoxVisible": False,
    "AxisLabelsVisible": False,
}


class Screen:
    """It is on from when it is made until the views are restored."""

    def __init__(self, views: CatheterViews, volume_node: Node) -> None:
        self._views, self._restorers = views, list[Callable[[], None]]()
        self.is_on = True
        sizes = {node: node.GetDimensions() for node in echo_slice_nodes()}
        views.on_restore(partial(_give_back_sizes, sizes), self.close)
        layout.register_layouts()
        before = layout.layout_node().GetViewArrangement()
        self._layout_before = (
            slicer.vtkMRMLLayoutNode.SlicerLayoutFourUpView if layout.is_on_show() else before
        )
        self.arrange(volume_node)
        view_node = slicer.mrmlScene.GetSingletonNode("1", "vtkMRMLViewNode")
        for name, value in _LOOK_IN_3D.items():
            self._change(view_node, name, value)
        for display in slicer.util.getNodesByClass("vtkMRMLVolumeRenderingDisplayNode"):
            self._change(display, "Visibility", False)  # it would fill the cut
        self.cutaway, self.pictures = Cutaway(view_node), Pictures()
        self._grey: GreyScale | None = None
        self._solid: set[Node] = set()
        self._drawn: object = None
        self._sizes: object = None

    @property
    def is_in_scene(self) -> bool:
        """It is not once the scene has been closed."""
        return is_present(self.cutaway.node)

    def arrange(self, volume_node: Node) -> None:
        """Switch to the layout, which for a sequence has a plot."""
        has_frames = Frames(volume_node).is_sequence
        layout.layout_node().SetViewArrangement(layout.WITH_PLOT if has_frames else layout.STILL)

    def start_anew(self, volume_node: Node) -> None:
        """After the views have been turned to another instrument."""
        planes = self._views.planes
        assert planes
        look_at(planes.centre, planes.normal, planes.up, max(self._views.reach_mm, MIN_SIDE_MM / 2))
        # So that the pictures lie the same way round as the slices.
        directions = np.array([np.zeros(3), planes.ahead, np.cross(planes.normal, planes.ahead)])
        origin_ras, *ends_ras = from_world(directions, volume_node)
        self.pictures.start_anew(*(ends_ras - origin_ras))
        self._grey = self._drawn = None

    def make_solid(self, nodes: ResultNodes) -> None:
        """A clear mask would be lost in the rendered echo. The tips show through it."""
        for node in set(nodes.outputs()) - self._solid:
            self._solid.add(node)
            if node.IsA(MASK_CLASSES["segmentation"]):
                self._change(node.GetDisplayNode(), "Opacity3D", 1.0)
            elif node.IsA(POINTS):
                self._change(node.GetDisplayNode(), "OccludedVisibility", True)
                self._change(node.GetDisplayNode(), "OccludedOpacity", 1.0)

    def update(self, subject: Subject) -> None:
        """Draw whatever has changed."""
        views, instrument = self._views, subject.echo and subject.instrument
        if not (echo := subject.echo):
            self.cutaway.hide()
        elif views.planes and (state := (subject.state, views.planes)) != self._drawn:
            self._drawn = state
            # The frames of a sequence share one, or the walls would flicker.
            if self._grey is None or not Frames(subject.volume_node).is_sequence:
                self._grey = subject.grey
            grey = self._grey
            self.cutaway.update(subject.volume_node, echo, grey, views.planes, views.reach_mm)
            if instrument:
                line_ras, label = instrument.centreline_ras, instrument.label
                self.pictures.update(echo, grey, line_ras, label, subject.target_ras)
        self.pictures.straightened.attach(is_shown=bool(instrument))
        self.pictures.ahead.attach(is_shown=bool(instrument and not instrument.tip_is_out_of_view))
        # Qt gives the views their sizes only some time after the layout has changed.
        if (sizes := [each.view.GetDimensions() for each in self.pictures.both]) != self._sizes:
            self._sizes = sizes
            views.zoom()
            for picture in self.pictures.both:
                picture.fit()

    def close(self, *, keeps_layout: bool = False) -> None:
        """Take its nodes out of the scene, and put back what it changed."""
        if not self.is_on:
            return
        self.is_on = False
        for restore in self._restorers if self.is_in_scene else ():
            restore()
        for part in (self.cutaway, *self.pictures.both):
            part.remove()
        if not keeps_layout:
            layout.layout_node().SetViewArrangement(self._layout_before)

    def _change(self, node: Node, name: str, value: object) -> None:
        setter = getattr(node, f"Set{name}")
        self._restorers.append(partial(setter, getattr(node, f"Get{name}")()))
        setter(value)


def _give_back_sizes(sizes: dict[Node, tuple[int, int, int]]) -> None:
    """Ahead of Qt, or the old zoom would be fitted to the screen's small views."""
    for node, size in sizes.items() if layout.is_on_show() else ():
        width_mm, _height_mm, depth_mm = node.GetFieldOfView()
        node.SetDimensions(*size)
        node.SetFieldOfView(width_mm, width_mm * size[1] / size[0], depth_mm)
