"""Segments a volume whenever it changes, and publishes the tip's pose for SlicerIGT."""

from functools import partial
from uuid import uuid4

import numpy as np
import slicer
from slicer.i18n import tr as _

from ..annotation.draft import Draft
from ..core.curves import frame_around, heading
from ..core.result import Instrument
from ..worker import tasks
from ..worker.runner import Part, Routine
from .inputs import has_image, volume_from_node
from .nodes import CURVE, Node
from .outputs import ResultNodes
from .runs import check_present
from .settings import Settings
from .status import STALE_AFTER_S, Snapshot, Status
from .views import show_volume

POSE_NAME = "CatheterTipToRas"
STATUS_ATTRIBUTE = "CatheterSeg.TipStatus"
_LOCK_ATTRIBUTE = "CatheterSeg.LockedBy"


def clear_live_marks(nodes: ResultNodes | None, pose_node: Node | None) -> None:
    """A scene that was saved during the live mode still has them. A user's own locks stay."""
    for node in nodes.outputs() if nodes else ():
        if node.GetAttribute(_LOCK_ATTRIBUTE):
            node.SetLocked(False)
            node.RemoveAttribute(_LOCK_ATTRIBUTE)
    if pose_node:
        _set_status(pose_node, "stopped")


def _set_status(pose_node: Node, status: str) -> None:
    """OpenIGTLink sends `TransformStatus`, but only as the transform changes."""
    sent = "OK" if status in (Status.SEEN, Status.BRIDGED) else "MISSING"
    attributes = {STATUS_ATTRIBUTE: str(status), "TransformStatus": sent}
    if any(pose_node.GetAttribute(name) != value for name, value in attributes.items()):
        for name, value in attributes.items():
            pose_node.SetAttribute(name, value)
        pose_node.InvokeCustomModifiedEvent(pose_node.TransformModifiedEvent)


class Live:
    """One run of the live mode, and its latest result."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self.volume_node = settings.volume
        self.nodes: ResultNodes | None = None
        self.draft: Draft | None = None
        self.label = 1
        """The instrument whose pose is published."""
        self.labels_seen: set[int] = set()
        self.snapshot: Snapshot | None = None
        """Of the frame that the draft is for."""
        self._pose_node: Node | None = None

    @property
    def is_stale(self) -> bool:
        """Whether the stream has stopped, or the worker has fallen behind."""
        return bool(self.snapshot and self.snapshot.age_s > STALE_AFTER_S)

    def check_age(self) -> None:
        """Withdraw a pose that has grown old."""
        if self.is_stale and self._settings.pose:
            _set_status(self._settings.pose, Status.STALE)

    def routine(self) -> Routine:
        """A frame is taken only when the worker is free, so those in between are dropped."""
        run, done = uuid4().hex, None
        try:
            while True:
                check_present(self.volume_node)
                if not has_image(self.volume_node) or done == self._stamp():
                    yield Part(None, name=_("Waiting for a frame"))
                    continue
                done, options = self._stamp(), self._settings.options(self.volume_node)
                volume, snapshot = volume_from_node(self.volume_node), Snapshot(self.volume_node)
                # With the options in its name, a change of them starts a new run.
                task = partial(tasks.track, f"{run} {options}", volume, options)
                self._show((yield Part(task, name=_("Live"))), snapshot)
        finally:
            # Not through the settings, which would add their node to whatever scene there is now.
            clear_live_marks(self.nodes, self._pose_node)

    def _stamp(self) -> tuple[int, int]:
        return self.volume_node.GetMTime(), self.volume_node.GetImageData().GetMTime()

    def _show(self, draft: Draft, snapshot: Snapshot) -> None:
        check_present(self.volume_node)
        if self.nodes is None:
            self.nodes = self._nodes_to_overwrite()
            show_volume(self.volume_node, self.nodes.mask_node)
        check_present(self.nodes.mask_node)
        self.nodes.write(draft)
        for node in self.nodes.outputs():
            node.SetAndObserveTransformNodeID(self.volume_node.GetTransformNodeID())
            if node.IsA(CURVE):  # the next frame would undo a drag
                node.SetLocked(True)
                node.SetAttribute(_LOCK_ATTRIBUTE, "live")
        self.draft, self.snapshot = draft, snapshot
        self.labels_seen.update(draft.labels)
        self._publish(next((each for each in draft.instruments if each.label == self.label), None))

    def _nodes_to_overwrite(self) -> ResultNodes:
        nodes, output = ResultNodes.latest(self.volume_node), self._settings.output
        if nodes and not (nodes.frames.is_sequence or nodes.is_corrected()):
            nodes.change_output(output)
            return nodes
        return ResultNodes.add(self.volume_node, output, per_frame=False)

    def _publish(self, instrument: Instrument | None) -> None:
        """The origin is the tip, and z points out of it, as for SlicerIGT's needles."""
        if self._settings.pose is None:
            scene = slicer.mrmlScene
            self._settings.pose = scene.AddNewNodeByClass("vtkMRMLLinearTransformNode", POSE_NAME)
        node = self._pose_node = self._settings.pose
        node.SetAndObserveTransformNodeID(self.volume_node.GetTransformNodeID())
        if instrument is None:
            _set_status(node, Status.STALE if self.is_stale else Status.LOST)
            return
        pose = slicer.util.arrayFromTransformMatrix(node)
        ahead = heading(instrument.centreline_ras)
        # Roll cannot be seen, so x stays as near as it can to where it was.
        last_x = pose[:3, 0] if abs(pose[:3, 0] @ ahead) < 0.99 else pose[:3, 2]
        z, x, y = frame_around(ahead, last_x)
        pose[:3] = np.column_stack([x, y, z, instrument.tip_ras])
        status = Status.BRIDGED if instrument.is_bridged else Status.SEEN
        with slicer.util.NodeModify(node):  # or the old pose would be sent with the new status
            _set_status(node, Status.STALE if self.is_stale else status)
            slicer.util.updateTransformMatrixFromArray(node, pose)
