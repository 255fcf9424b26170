"""Turning the views to a catheter, and back. All coordinates here are the world's."""

from collections.abc import Callable
from functools import partial

import numpy as np
import slicer
import vtk

from .layout import AHEAD_VIEW, STRAIGHTENED_VIEW
from .masks import is_label_map
from .nodes import Node
from .planes import Planes

_MARGIN_MM = 15.0
_CROSS_SECTION_MM = 30.0
_HEART_MM = 150.0


def echo_slice_nodes(class_name: str = "vtkMRMLSliceNode") -> list[Node]:
    """The slice views that show the patient's space, or their nodes of another class."""
    nodes = slicer.util.getNodesByClass(class_name)
    return [node for node in nodes if node.GetLayoutName() not in (STRAIGHTENED_VIEW, AHEAD_VIEW)]


def show_volume(volume_node: Node, mask_node: Node | None = None) -> None:
    """Put the volume in the slice views, with its mask if that is a label map."""
    for composite in echo_slice_nodes("vtkMRMLSliceCompositeNode"):
        composite.SetBackgroundVolumeID(volume_node.GetID())
        if mask_node and is_label_map(mask_node):
            composite.SetLabelVolumeID(mask_node.GetID())


def show_new_volume(volume_node: Node) -> None:
    """Put the volume in the slice views, and zoom those that showed another to fit it."""
    for composite in echo_slice_nodes("vtkMRMLSliceCompositeNode"):
        if composite.GetBackgroundVolumeID() != volume_node.GetID():
            composite.SetBackgroundVolumeID(volume_node.GetID())
            name = composite.GetLayoutName()
            if logic := slicer.app.applicationLogic().GetSliceLogicByLayoutName(name):
                logic.FitSliceToAll()


def jump_to(point: np.ndarray) -> None:
    """Move each slice view along its normal to a point."""
    for slice_node in echo_slice_nodes():
        slice_node.JumpSliceByOffsetting(*point)


def zoom_to_hold(slice_node: Node, width_mm: float, height_mm: float) -> None:
    """Make a slice view just hold a rectangle."""
    width, height, depth = slice_node.GetFieldOfView()
    zoom = max(width_mm / width, height_mm / height)
    slice_node.SetFieldOfView(zoom * width, zoom * height, depth)


class CatheterViews:
    """Red shows the best-fit plane, Green the plane at right angles, Yellow the cross-section."""

    def __init__(self) -> None:
        self.planes: Planes | None = None
        """While the views are turned to a catheter."""
        self.reach_mm = 0.0
        """What they show around its middle."""
        self._cross_section_mm = _CROSS_SECTION_MM
        self._restorers: list[Callable[[], None]] = []

    @property
    def is_aligned(self) -> bool:
        """Whether the views are turned to a catheter."""
        return self.planes is not None

    def remember(self) -> None:
        """Note how the views are, for `restore`, unless that has been done."""
        self._restorers = self._restorers or [
            *map(_slice_restorer, filter(None, _slice_nodes())),
            *map(_camera_restorer, slicer.util.getNodesByClass("vtkMRMLCameraNode")),
        ]

    def on_restore(self, first: Callable[[], None], last: Callable[[], None]) -> None:
        """Have `restore` begin and end with these."""
        self.remember()
        self._restorers = [first, *self._restorers, last]

    def align(self, line: np.ndarray, from_tip_mm: float, probe: np.ndarray | None) -> None:
        """Turn and zoom the slice views, and frame the catheter in 3D."""
        self.remember()
        self.show(planes := Planes.fit(line, probe).travel(line, from_tip_mm))
        self.reach_mm = np.linalg.norm(line - planes.centre, axis=1).max() + _MARGIN_MM
        self._cross_section_mm = _CROSS_SECTION_MM
        self.zoom()
        look_at(planes.centre, planes.normal, planes.up, self.reach_mm)

    def survey(self, middle: np.ndarray, half_axes: np.ndarray, probe: np.ndarray | None) -> None:
        """With no catheter to turn to, show the middle of a box."""
        self.remember()
        self.show(planes := Planes.survey(middle, half_axes, probe))
        self.reach_mm = min(np.linalg.norm(half_axes, axis=1).max(), _HEART_MM / 2)
        self._cross_section_mm = 2 * self.reach_mm
        self.zoom()
        look_at(planes.centre, planes.normal, planes.up, self.reach_mm)

    def follow(self, planes: Planes) -> None:
        """Move the slice views to these planes, and the cameras with them."""
        if old := self.planes:
            before, after = (np.array([each.right, each.up, each.normal]) for each in (old, planes))
            turn = before.T @ after
            for node in slicer.util.getNodesByClass("vtkMRMLCameraNode"):
                ends = np.array([node.GetPosition(), node.GetFocalPoint()])
                eye, focus = (ends - old.centre) @ turn + planes.centre
                _aim(node, eye, focus, node.GetViewUp() @ turn, node.GetParallelScale())
        self.show(planes)

    def zoom(self) -> None:
        """Fit the slice views, as they are shaped now, to what they were turned to."""
        sides_mm = (2 * self.reach_mm, 2 * self.reach_mm, self._cross_section_mm)
        for node, side_mm in zip(_slice_nodes(), sides_mm, strict=True):
            if node:
                zoom_to_hold(node, side_mm, side_mm)

    def show(self, planes: Planes) -> None:
        """Put the slice views on these planes."""
        self.planes = planes
        for node, (normal, right, centre) in zip(_slice_nodes(), planes.poses(), strict=True):
            if node:
                with slicer.util.NodeModify(node):
                    node.SetSliceOrigin(0, 0, 0)
                    node.SetSliceToRASByNTP(*normal, *right, *centre, 0)

    def restore(self) -> None:
        """Put the views back as they were before they were first turned."""
        restorers = self._restorers
        self.forget()
        for restore in restorers:
            restore()

    def forget(self) -> None:
        """Leave the views as they are, for good."""
        self._restorers, self.planes = [], None


def look_at(centre: np.ndarray, from_side: np.ndarray, up: np.ndarray, reach_mm: float) -> None:
    """Make the 3D views frame a ball."""
    for node in slicer.util.getNodesByClass("vtkMRMLCameraNode"):
        distance_mm = reach_mm / np.sin(np.radians(node.GetViewAngle() / 2))
        _aim(node, centre + distance_mm * from_side, centre, up, reach_mm)


def _slice_nodes() -> list[Node | None]:
    names = ("Red", "Green", "Yellow")
    return [slicer.mrmlScene.GetNodeByID(f"vtkMRMLSliceNode{name}") for name in names]


def _slice_restorer(node: Node) -> Callable[[], None]:
    pose, origin, width_mm = vtk.vtkMatrix4x4(), node.GetXYZOrigin(), node.GetFieldOfView()[0]
    pose.DeepCopy(node.GetSliceToRAS())

    def restore() -> None:
        width, height, depth = node.GetFieldOfView()  # the view may have a new shape by now
        node.SetFieldOfView(width_mm, width_mm * height / width, depth)
        node.SetSliceOrigin(*origin)
        node.GetSliceToRAS().DeepCopy(pose)
        node.UpdateMatrices()

    return restore


def _camera_restorer(node: Node) -> Callable[[], None]:
    return partial(
        _aim,
        node,
        node.GetPosition(),
        node.GetFocalPoint(),
        node.GetViewUp(),
        node.GetParallelScale(),
    )


def _aim(node: Node, eye: np.ndarray, focus: np.ndarray, up: np.ndarray, scale_mm: float) -> None:
    with slicer.util.NodeModify(node):
        node.SetPosition(*eye)
        node.SetFocalPoint(*focus)
        node.SetViewUp(*up)
        node.SetParallelScale(scale_mm)
    node.ResetClippingRange()
