"""The nodes of one result. They hold all of it, so it survives saving and others' tools."""

import json
from dataclasses import dataclass, replace

import numpy as np
import slicer

from ..annotation.draft import Draft, Trace, is_same
from ..annotation.records import Record, bounds_lps, from_record, to_record
from ..core.curves import cut_between
from ..core.result import Result, instrument_colour, instrument_name
from ..core.volume import Volume
from ..utils.errors import InputError
from .frames import Frame, Frames
from .hierarchy import folder_of, put_beside, put_in_new_folder, remove_if_empty
from .inputs import view_of_node
from .masks import add_mask, mask_class, mask_in
from .nodes import (
    CURVE,
    POINTS,
    Node,
    add_markup,
    add_node,
    is_present,
    placed_points,
    recording_name,
    remove,
    set_points,
)
from .visibility import hide

PROVENANCE_ATTRIBUTE = "CatheterSeg.Provenance"
RECORD_CLASS = "vtkMRMLScriptedModuleNode"
_INPUT_ROLES = ("CatheterSeg.Volume", "CatheterSeg.Transform")
TIP_COLOUR = (1.0, 0.1, 0.1)
_BEADS = {"Unseen": ("Sphere3D", (0.5, 0.5, 0.5)), "Gaps": ("Square2D", (0.7, 0.55, 0.0))}


@dataclass(frozen=True)
class SceneResult:
    """The result and its nodes. The mask is empty, and there are no markups, if none was found."""

    result: Result
    mask_node: Node
    curve_nodes: tuple[Node, ...]
    tip_nodes: tuple[Node, ...]

    def tips_world(self) -> list[np.ndarray]:
        """Where the tips are once parent transforms are applied."""
        return [placed_points(tip, world=True)[0] for tip in self.tip_nodes]


@dataclass(frozen=True)
class ResultNodes:
    """A `frame` of `None` is the one on show."""

    record_node: Node
    """Hidden. It refers to the other nodes, and holds what they cannot."""

    @classmethod
    def add(cls, volume_node: Node, output: str, *, per_frame: bool = True) -> "ResultNodes":
        """Add an empty result. On a sequence it has a mask for each frame, if `per_frame`."""
        nodes = cls(add_node(RECORD_CLASS, "result", volume_node))
        nodes.set_part("Volume", volume_node)
        nodes.follow_parent_transform()
        if per_frame and (frames := Frames(volume_node)).is_sequence:
            frames.synchronise(nodes.record_node)
        mask_node = nodes._adopt("Mask", add_mask(output, volume_node))
        put_in_new_folder(mask_node, f"{recording_name(volume_node)} result")
        return nodes

    @classmethod
    def in_scene(cls) -> list["ResultNodes"]:
        """The results of all volumes, oldest first."""
        every = map(cls, slicer.util.getNodesByClass(RECORD_CLASS))
        return [nodes for nodes in every if nodes.mask_node or nodes.volume_node]

    @classmethod
    def latest(cls, volume_node: Node | None) -> "ResultNodes | None":
        """The volume's newest result, unless it was deleted or the volume's grid has changed."""
        for nodes in reversed(cls.in_scene()):
            if volume_node is not None and nodes.volume_node is volume_node:
                return nodes if nodes.is_usable else None
        return None

    @property
    def is_usable(self) -> bool:
        """Whether its nodes are all there, and the volume still has the grid that it was for."""
        if not (is_present(self.record_node) and self.volume_node and self.mask_node):
            return False
        try:
            bounds = bounds_lps(view_of_node(self.volume_node))
        except InputError:
            return False
        record = self.record()
        return record is None or is_same(record["bounds_lps"], bounds)

    @property
    def volume_node(self) -> Node:
        """The echo."""
        return self.part("Volume")

    @property
    def mask_node(self) -> Node:
        """The segmentation or the label map."""
        return self.part("Mask")

    @property
    def frames(self) -> Frames:
        """Those for which it keeps a result each."""
        return Frames(self.record_node)

    def part(self, role: str) -> Node:
        """The node with a role such as "Mask" or "Curve1", if there is one."""
        return self.record_node.GetNodeReference(f"CatheterSeg.{role}")

    def set_part(self, role: str, node: Node | None) -> Node:
        """Give a node a role, and return it."""
        self.record_node.SetNodeReferenceID(f"CatheterSeg.{role}", node and node.GetID())
        return node

    def add_part(self, role: str, node: Node) -> Node:
        """As `set_part`, for a new output, which is listed in the result's folder."""
        if self.mask_node:
            put_beside(node, self.mask_node)
        return self.set_part(role, node)

    def outputs(self) -> list[Node]:
        """The nodes that lie on the volume."""
        record = self.record_node
        roles = map(record.GetNthNodeReferenceRole, range(record.GetNumberOfNodeReferenceRoles()))
        nodes = (record.GetNodeReference(role) for role in roles if role not in _INPUT_ROLES)
        return [node for node in nodes if node and node.IsA("vtkMRMLDisplayableNode")]

    def follow_parent_transform(self) -> None:
        """SlicerHeart, for one, puts a volume under a transform long after it was loaded."""
        before, now = self.part("Transform"), self.volume_node.GetParentTransformNode()
        if before is not now:
            self.set_part("Transform", now)
            for node in self.outputs():
                if node.GetParentTransformNode() is before:
                    node.SetAndObserveTransformNodeID(now and now.GetID())

    def record(self, frame: Frame = None) -> Record | None:
        """What the hidden node holds for a frame, if a result was written there."""
        item = self.frames.item(self.record_node, frame)
        return json.loads(text) if (text := item and item.GetParameter("Record")) else None

    def read(self, frame: Frame = None, grid: Volume | None = None) -> Draft:
        """With the mask as it is now, and the curves that it was last drawn for."""
        grid = grid or view_of_node(
            Frames(self.volume_node).item(self.volume_node, frame, exact=False)
        )
        record, mask_item = self.record(frame), self.frames.item(self.mask_node, frame)
        if record is None or mask_item is None:
            return Draft.blank(grid)
        draft, mask = from_record(record, grid), mask_in(mask_item)
        return draft.with_traces(
            replace(trace, voxels_kji=mask.read(trace.label, grid)) for trace in draft.traces
        )

    def moved_curves(self, draft: Draft, frame: Frame = None) -> dict[int, np.ndarray]:
        """The control points of the curves that have changed since the draft was written."""
        moved = {}
        for trace in draft.traces:
            curve = self.part(f"Curve{trace.label}")
            # A curve that was hardened or put under another transform no longer lies on the mask.
            if curve and curve.GetTransformNodeID() == self.mask_node.GetTransformNodeID():
                points_ras = placed_points(self.frames.item(curve, frame), world=False)
                if not is_same(points_ras, trace.points_ras):
                    moved[trace.label] = points_ras
        return moved

    def is_corrected(self, frame: Frame = None) -> bool:
        """Whether any tool has changed the frame's result since it was predicted."""
        draft = self.read(frame)
        return bool(draft.corrected_labels or self.moved_curves(draft, frame))

    def write(self, draft: Draft, frame: Frame = None) -> None:
        """Make the nodes show a draft. Only what differs is touched."""
        frames = self.frames
        frame = frame or frames.current
        old = self.read(frame, draft.grid)
        changed = draft.differences(old.signatures)
        gone = [label for label in old.labels if label not in draft.labels]
        with frames.pause(frame):
            mask_item = frames.writable_item(self.mask_node, frame)
            traces = [trace for trace in draft.traces if trace.label in changed]
            mask_in(mask_item).write(traces, gone, draft.grid)
            mask_item.SetAttribute(PROVENANCE_ATTRIBUTE, json.dumps(draft.provenance))
            for trace in draft.traces:
                self._write_markups(trace, frame)
                self._write_unseen(trace, frame)
            for label in draft.labels if len(draft.labels) > 1 else ():  # not by colour alone
                self.part(f"Curve{label}").GetDisplayNode().SetPointLabelsVisibility(True)
            for label in gone:
                self._clear_markups(label, frame)
            record_item = frames.writable_item(self.record_node, frame)
            record_item.SetParameter("Record", json.dumps(to_record(draft)))

    def change_output(self, output: str) -> None:
        """Go on in the other kind of mask. The old node stays in the scene, hidden."""
        old = self.mask_node
        if old.IsA(mask_class(output)):
            return
        drafts = {frame: self.read(frame) for frame in self.frames.names if self.record(frame)}
        self._adopt("Mask", add_mask(output, self.volume_node))
        for frame, draft in drafts.items():
            self.write(draft, frame)
        hide(old)

    def remove_with_volume(self) -> None:
        """Take the result and its volume out of the scene, with all their frames."""
        nodes, frames = [*self.outputs(), self.volume_node, self.record_node], self.frames
        folder = self.mask_node and folder_of(self.mask_node)
        remove(frames.browser, *map(frames.sequence_of, filter(None, nodes)), *nodes)
        if folder:
            remove_if_empty(folder)

    def as_scene_result(self, draft: Draft) -> SceneResult:
        """The draft that these nodes show, as scripts are given it."""
        curves, tips = (
            tuple(self.part(f"{role}{label}") for label in draft.labels)
            for role in ("Curve", "Tip")
        )
        return SceneResult(draft.as_result(), self.mask_node, curves, tips)

    def _adopt(self, role: str, node: Node) -> Node:
        if (frames := self.frames).is_sequence:
            frames.synchronise(node)
        return self.add_part(role, node)

    def _write_markups(self, trace: Trace, frame: Frame) -> None:
        label, name, volume_node = trace.label, instrument_name(trace.label), self.volume_node
        curve = self.part(f"Curve{label}") or self._adopt(
            f"Curve{label}", add_markup(CURVE, name, instrument_colour(label), volume_node)
        )
        tip = self.part(f"Tip{label}") or self._adopt(
            f"Tip{label}", add_markup(POINTS, f"{name} tip", TIP_COLOUR, volume_node)
        )
        curve_item, tip_item = (self.frames.writable_item(node, frame) for node in (curve, tip))
        for item, points_ras in ((curve_item, trace.points_ras), (tip_item, trace.points_ras[:1])):
            set_points(item, points_ras)
        _number_the_tail(curve_item, label)
        doubt = "?" if trace.instrument.is_tip_doubtful else ""
        text = (
            f"{label}: tip out of view"
            if trace.instrument.tip_is_out_of_view
            else f"Tip {label}{doubt}"
        )
        tip_item.SetNthControlPointLabel(0, text)
        tip_item.SetLocked(True)  # so that a drag there takes the curve's first point

    def _write_unseen(self, trace: Trace, frame: Frame) -> None:
        """Grey beads on what is not scored, and yellow squares on the mask's other gaps."""
        each = trace.instrument
        for kind, stretches in (("Unseen", each.unscored_mm), ("Gaps", each.gaps_mm)):
            if not (node := self.part(role := f"{kind}{each.label}")):
                if not stretches:
                    continue
                name, (glyph, colour) = instrument_name(each.label), _BEADS[kind]
                node = add_markup(POINTS, f"{name} {kind.lower()}", colour, self.volume_node)
                display = self._adopt(role, node).GetDisplayNode()
                display.SetGlyphTypeFromString(glyph)
                display.SetSliceProjectionOutlinedBehindSlicePlane(False)
            beads = [cut_between(each.centreline_ras, *stretch) for stretch in stretches]
            item = self.frames.writable_item(node, frame)
            set_points(item, np.concatenate([np.empty((0, 3)), *beads]))
            item.SetLocked(True)

    def _clear_markups(self, label: int, frame: Frame) -> None:
        for node in filter(
            None, (self.part(f"{role}{label}") for role in ("Curve", "Tip", *_BEADS))
        ):
            if self.frames.is_sequence:
                self.frames.writable_item(node, frame).RemoveAllControlPoints()
            else:
                remove(node)


def _number_the_tail(curve: Node, label: int) -> None:
    """There, a label hides nothing that matters."""
    last = curve.GetNumberOfControlPoints() - 1
    with slicer.util.NodeModify(curve):
        for index in range(last + 1):
            if curve.GetNthControlPointLabel(index) != (text := str(label) * (index == last)):
                curve.SetNthControlPointLabel(index, text)
