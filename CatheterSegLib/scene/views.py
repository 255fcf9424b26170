"""Turning the views to a catheter, and back. All coordinates here are the world's."""

from collections.abc import Callable
from functools import partial

import numpy as np
import slicer
import vtk

from ..core.curves import arc_lengths_mm, cut_between, frame_around, length_mm, tangents, unit
from .masks import is_label_map
from .nodes import Node

_MARGIN_MM = 15.0
_CROSS_SECTION_MM = 30.0
# A curve that bends less than this lies in many planes, and the views should not spin among them.
_STRAIGHT_MM = 0.3


def show_volume(volume_node: Node, mask_node: Node | None = None) -> None:
    """Put the volume in the slice views, with its mask if that is a label map."""
    layers = {"label": mask_node} if mask_node and is_label_map(mask_node) else {}
    slicer.util.setSliceViewerLayers(background=volume_node, **layers)


def show_new_volume(volume_node: Node) -> None:
    """Put the volume in the slice views, and zoom them to fit it."""
    show_volume(volume_node)
    slicer.app.applicationLogic().FitSliceToAll()


def jump_to(point: np.ndarray) -> None:
    """Move each slice view along its normal to a point."""
    for slice_node in slicer.util.getNodesByClass("vtkMRMLSliceNode"):
        slice_node.JumpSliceByOffsetting(*point)


class CatheterViews:
    """Red shows the best-fit plane, Green the plane at right angles, Yellow the cross-section."""

    def __init__(self) -> None:
        self._restorers: list[Callable[[], None]] = []
        self._normal = np.array([0.0, 0.0, 1.0])

    @property
    def is_aligned(self) -> bool:
        """Whether the views are turned to a catheter."""
        return bool(self._restorers)

    def align(self, line: np.ndarray, from_tip_mm: float = 0) -> None:
        """Turn and zoom the slice views, and frame the catheter in 3D."""
        slices, cameras = _slice_nodes(), slicer.util.getNodesByClass("vtkMRMLCameraNode")
        self._restorers = self._restorers or [
            *map(_slice_restorer, filter(None, slices)),
            *map(_camera_restorer, cameras),
        ]
        self.travel(line, from_tip_mm)
        centre = line.mean(axis=0)
        reach_mm = np.linalg.norm(line - centre, axis=1).max() + _MARGIN_MM
        for node, side_mm in zip(
            slices, (2 * reach_mm, 2 * reach_mm, _CROSS_SECTION_MM), strict=True
        ):
            if node:
                width, height, depth = node.GetFieldOfView()
                zoom = side_mm / min(width, height)
                node.SetFieldOfView(zoom * width, zoom * height, depth)
        up = np.cross(self._normal, unit(line[0] - line[-1]))
        for node in cameras:
            distance_mm = reach_mm / np.sin(np.radians(node.GetViewAngle() / 2))
            _aim(node, centre + distance_mm * self._normal, centre, up, reach_mm)

    def travel(self, line: np.ndarray, from_tip_mm: float) -> None:
        """Move the two planes that cross the best-fit plane to a point along the catheter."""
        self._normal = self._normal_of(line)
        along_mm = min(from_tip_mm, length_mm(line))
        point = cut_between(line, along_mm, along_mm)[0]
        station = np.abs(arc_lengths_mm(line) - along_mm).argmin()
        ahead, _, sideways = frame_around(-tangents(line)[station], self._normal)
        chord = frame_around(self._normal, line[0] - line[-1])[1]
        middle = line.mean(axis=0)
        planes = (
            (self._normal, chord, middle),
            (sideways, ahead, point + ((middle - point) @ ahead) * ahead),
            (ahead, -sideways, point),
        )
        for node, (normal, right, centre) in zip(_slice_nodes(), planes, strict=True):
            if node:
                node.SetSliceOrigin(0, 0, 0)
                node.SetSliceToRASByNTP(*normal, *right, *centre, 0)

    def restore(self) -> None:
        """Put the views back as they were before they were first turned."""
        for restore in self._restorers:
            restore()
        self.forget()

    def forget(self) -> None:
        """Leave the views as they are, for good."""
        self._restorers = []

    def _normal_of(self, line: np.ndarray) -> np.ndarray:
        _, spreads, (along, _, normal) = np.linalg.svd(np.vstack([line, line]) - line.mean(axis=0))
        if spreads[1] / np.sqrt(2 * len(line)) < _STRAIGHT_MM and abs(along @ self._normal) < 0.9:
            return frame_around(along, self._normal)[1]
        return normal if normal @ self._normal >= 0 else -normal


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
