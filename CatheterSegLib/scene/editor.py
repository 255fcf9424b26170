"""Corrects the result that is on show, and can undo any change to it, whoever made it."""

from collections.abc import Callable, Mapping
from operator import attrgetter

import numpy as np
from slicer.i18n import tr as _

from ..annotation import edits
from ..annotation.carrying import Carrier
from ..annotation.doubt import rate_doubt
from ..annotation.draft import Draft
from ..annotation.history import History
from ..core.curves import distances_mm
from ..core.volume import Volume
from ..utils.errors import InputError
from .frames import Frame, Frames
from .inputs import view_of_node
from .masks import mask_in
from .nodes import from_world
from .outputs import ResultNodes

Histories = dict[Frame, History]


class Editor:
    """Points are in world coordinates, as a click gives them."""

    def __init__(self, nodes: ResultNodes, histories: Histories | None = None) -> None:
        self.nodes = nodes
        self.is_dragging = False
        self.revision = 0
        """Grows with every change."""
        self._histories = {} if histories is None else histories
        self._before_drag: Draft | None = None
        self._doubts_shown: set[int] = set()
        self.sync()

    @property
    def draft(self) -> Draft:
        """The result of the frame on show, as it was at the last `sync`."""
        return self.history.present

    def drafts(self) -> list[Draft]:
        """The result of every frame, as it is now."""
        self.sync()
        for frame in set(self.nodes.frames.names) - {self.nodes.frames.current}:
            seen = self.nodes.read(frame)
            self.revision += self._histories.setdefault(frame, History(seen)).add(seen)
            if moved := self.nodes.moved_curves(seen, frame):
                self._show(self._reshape(seen, moved, frame), frame)
        return [self._histories[frame].present for frame in self.nodes.frames.names]

    def sync(self) -> None:
        """Catch up with the scene: a moved curve, a painted mask, another frame or a new run."""
        self.nodes.follow_parent_transform()
        seen = self.nodes.read()
        self.history = self._histories.setdefault(self.nodes.frames.current, History(seen))
        moved = self.nodes.moved_curves(seen)
        if not moved and (painted := edits.mark_painted_as_seen(seen, self.draft)) is not seen:
            self.nodes.write(seen := painted)
        self.revision += self.history.add(seen)
        if moved:
            # A whole drag is one step, and each position is worked out from where it began.
            if self.history.past and self.history.past[-1] is self._before_drag:
                self.history.present = self.history.past.pop()
            self._before_drag = self.draft
            self._show(self._reshape(self.draft, moved, None))
        if not self.is_dragging:
            self._before_drag = None

    def swap_ends(self, label: int) -> None:
        """Make the other end the tip.

        Args:
            label: The instrument's.

        Raises:
            InputError: If there is no such instrument.
        """
        self.apply(lambda draft: edits.swap_ends(draft, label))

    def delete(self, label: int) -> None:
        """Remove an instrument's mask, curve and tip.

        Args:
            label: The instrument's.

        Raises:
            InputError: If there is no such instrument.
        """
        self.apply(lambda draft: edits.delete(draft, label))

    def set_tip(self, label: int, point: np.ndarray) -> None:
        """Trim an instrument at a point on its curve, or extend it along the echo to one beyond.

        Args:
            label: The instrument's.
            point: The new tip.

        Raises:
            InputError: If the point is outside the volume, or would leave too short a curve.
        """
        self.apply(lambda draft: edits.move_tip(draft, self._volume, label, self._own(point)))

    def set_tail(self, label: int, point: np.ndarray) -> None:
        """As `set_tip`, at the other end.

        Args:
            label: The instrument's.
            point: The new tail.

        Raises:
            InputError: If the point is outside the volume, or would leave too short a curve.
        """
        self.apply(lambda draft: edits.move_tail(draft, self._volume, label, self._own(point)))

    def draw(self, tip: np.ndarray, tail: np.ndarray) -> None:
        """Add an instrument that follows the echo between two points.

        Args:
            tip: Its tip.
            tail: Its other end.

        Raises:
            InputError: If a point is outside the volume, or the two are too near each other.
        """
        self.apply(lambda draft: edits.draw(draft, self._volume, self._own(tip), self._own(tail)))

    def use_candidate(self, index: int, instead_of: int | None = None) -> None:
        """Accept a candidate that the method rejected.

        Args:
            index: Its place among the draft's `candidates`, from 0.
            instead_of: The label of an instrument that it replaces.

        Raises:
            InputError: If there is no such candidate or instrument.
        """
        self.apply(lambda draft: edits.accept_candidate(draft, self._volume, index, instead_of))

    def redraw_mask(self, label: int) -> None:
        """Draw an instrument's mask anew along its curve.

        Args:
            label: The instrument's.

        Raises:
            InputError: If there is no such instrument.
        """
        self.apply(lambda draft: edits.redraw(draft, self._volume, label))

    def refit(self, label: int) -> None:
        """Fit an instrument's curve to its mask as it is now.

        Args:
            label: The instrument's.

        Raises:
            InputError: If the mask is too small or too large for a catheter.
        """
        self.apply(lambda draft: edits.refit(draft, label, draft.trace(label).voxels_kji))

    def join(self, label: int, other: int) -> None:
        """Make one instrument of two, linked at their nearest ends by a gap in the mask.

        Args:
            label: Of the one that stays.
            other: Of the one that is joined to it.

        Raises:
            InputError: If one of them is missing, or they are the same.
        """
        self.apply(lambda draft: edits.join(draft, label, other))

    def split(self, label: int, point: np.ndarray) -> None:
        """Cut an instrument in two. The part with the tip keeps the label.

        Args:
            label: The instrument's.
            point: Where to cut, on its curve.

        Raises:
            InputError: If the point is not on the curve, or is too near an end.
        """
        self.apply(lambda draft: edits.split(draft, label, self._own(point)))

    def mark_unseen(self, label: int, start: np.ndarray, stop: np.ndarray) -> None:
        """Say that a stretch gives no echo. It loses its mask, and no metric counts it.

        Args:
            label: The instrument's.
            start: One end of the stretch, on the curve.
            stop: Its other end.

        Raises:
            InputError: If a point is not on the curve, or the two are at one place.
        """
        self.apply(lambda draft: edits.mark_unseen(draft, label, self._own(start), self._own(stop)))

    def mark_seen(self, label: int) -> None:
        """Clear an instrument's unseen stretches, and draw its mask there.

        Args:
            label: The instrument's.

        Raises:
            InputError: If there is no such instrument.
        """
        self.apply(lambda draft: edits.mark_seen(draft, self._volume, label))

    def mark_tip(self, label: int, *, is_out_of_view: bool = True) -> None:
        """Say whether the curve's first point is only where the instrument comes into view.

        Args:
            label: The instrument's.
            is_out_of_view: If so, the point is neither scored nor learnt as a tip.

        Raises:
            InputError: If there is no such instrument.
        """
        self.apply(lambda draft: edits.mark_tip(draft, label, is_out_of_view=is_out_of_view))

    def carry(self, label: int) -> int:
        """Do in the other frames, both ways, what was done to an instrument in this one.

        Where a frame lacks the instrument, its echo is followed there. One Undo takes it all back.

        Args:
            label: The instrument's. It may be one that was just deleted.

        Returns:
            How many other frames were changed.

        Raises:
            InputError: If there is no such instrument.
        """
        drafts, frames = self.drafts(), self.nodes.frames
        names, before = frames.names, self.history.before_change(label)
        carrier = Carrier(drafts, lambda n: self._volume_of(names[n]), frames.index, before, label)
        carried = {
            n: new for n, new in carrier.carry().items() if new.differences(drafts[n].signatures)
        }
        if carried:
            self.history.tie(self.apply_to_frames({names[n]: new for n, new in carried.items()}))
        return len(carried)

    def go_to_doubtful_frame(self) -> None:
        """Show the frame in most doubt, of those that this has not led to yet."""
        if self.nodes.frames.is_sequence:
            doubts = rate_doubt(self.drafts())
            if len(self._doubts_shown) >= len(doubts):
                self._doubts_shown.clear()
            index = max(
                sorted(set(range(len(doubts))) - self._doubts_shown), key=doubts.__getitem__
            )
            self._doubts_shown.add(index)
            self.nodes.frames.go_to(index)
            self.sync()

    def label_at(self, point: np.ndarray, but: int) -> int:
        """The label of the instrument that is nearest to a point, apart from one."""
        own_ras = self._own(point)[None]
        others = [each for each in self.draft.instruments if each.label != but]
        if not others:
            raise InputError(_("There is no other instrument here."))
        return min(others, key=lambda each: distances_mm(own_ras, each.centreline_ras)[0]).label

    def other_segments(self, frame: Frame = None) -> dict[str, np.ndarray]:
        """The voxels of the segments that a user has added in Segment Editor, by their ID."""
        frames = self.nodes.frames
        draft = self._histories[frame].present if frame else self.draft
        item = frames.item(self.nodes.mask_node, frame)
        return mask_in(item).read_others(draft.labels, draft.grid) if item else {}

    def adopt_other_segments(self, *, any_shape: bool = False) -> None:
        """Make an instrument of each. With `any_shape`, even of one that no curve fits."""
        self.sync()
        draft, others = self.draft, self.other_segments()
        for voxels_kji in others.values():
            if any_shape:
                draft = edits.add_from_mask(draft, voxels_kji)
            else:
                draft = edits.refit(draft, edits.free_label(draft), voxels_kji)
        for identifier in others:
            self.nodes.mask_node.RemoveSegment(identifier)
        self._show(draft)

    def undo(self) -> None:
        """Take back the last change to the frame on show, and its part in any other frames."""
        self.sync()
        for frame, history in self._tied_by(attrgetter("last_joint")).items():
            self._show(history.undo(), frame)

    def redo(self) -> None:
        """Repeat the change that was last taken back, if there is one."""
        self.sync()
        for frame, history in self._tied_by(attrgetter("next_joint")).items():
            self._show(history.redo(), frame)

    def apply(self, edit: Callable[[Draft], Draft]) -> None:
        """Show what an edit makes of the draft, as one step of the history."""
        self.sync()
        self._show(edit(self.draft))

    def apply_to_frames(self, drafts: Mapping[Frame, Draft]) -> object:
        """Show drafts in several frames, as one step. Returns what ties their histories."""
        self.drafts()
        joint = object()
        for frame, draft in drafts.items():
            is_new = draft.differences(self._histories[frame].present.signatures)
            self._show(draft, frame)
            if is_new:
                self._histories[frame].tie(joint)
        return joint

    def forget_history(self) -> None:
        """Start afresh from what is on show."""
        self._histories.clear()
        self._doubts_shown.clear()
        self.drafts()

    @property
    def _volume(self) -> Volume:
        return view_of_node(self.nodes.volume_node)

    def _volume_of(self, frame: Frame) -> Volume:
        node = self.nodes.volume_node
        return view_of_node(Frames(node).item(node, frame, exact=False))

    def _own(self, point_world: np.ndarray) -> np.ndarray:
        return from_world(point_world, self.nodes.volume_node)

    def _reshape(self, draft: Draft, moved: dict[int, np.ndarray], frame: Frame) -> Draft:
        for label, points_ras in moved.items():
            draft = edits.reshape(draft, self._volume_of(frame), label, points_ras)
        return draft

    def _tied_by(self, joint_of: Callable[[History], object]) -> Histories:
        """The history of the frame on show, with those whose step is tied to its own."""
        if (joint := joint_of(self.history)) is None:
            return {self.nodes.frames.current: self.history}
        self.drafts()  # a frame that has been changed since keeps that change
        return {frame: each for frame, each in self._histories.items() if joint_of(each) is joint}

    def _show(self, draft: Draft, frame: Frame = None) -> None:
        self.nodes.write(draft, frame)
        (self._histories[frame] if frame else self.history).add(draft)
        self.revision += 1
