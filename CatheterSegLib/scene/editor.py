"""Corrects the result that is on show, and can undo any change to it, whoever made it."""

from collections.abc import Callable

import numpy as np

from ..annotation import edits
from ..annotation.draft import Draft
from ..annotation.history import History
from ..core.volume import Volume
from .frames import Frame
from .inputs import view_of_node
from .masks import mask_in
from .nodes import from_world
from .outputs import ResultNodes


class Editor:
    """Points are in world coordinates, as a click gives them."""

    def __init__(self, nodes: ResultNodes, histories: dict[Frame, History] | None = None) -> None:
        self.nodes = nodes
        self.is_dragging = False
        self.revision = 0
        """Grows with every change."""
        self._histories = {} if histories is None else histories
        self._before_drag: Draft | None = None
        self.sync()

    @property
    def draft(self) -> Draft:
        """The result of the frame on show, as it was at the last `sync`."""
        return self.history.present

    def sync(self) -> None:
        """Catch up with the scene: a moved curve, a painted mask, another frame or a new run."""
        self.nodes.follow_parent_transform()
        seen = self.nodes.read()
        self.history = self._histories.setdefault(self.nodes.frames.current, History(seen))
        self.revision += self.history.add(seen)
        if moved := self.nodes.moved_curves(seen):
            # A whole drag is one step, and each position is worked out from where it began.
            if self.history.past and self.history.past[-1] is self._before_drag:
                self.history.present = self.history.past.pop()
            draft = self._before_drag = self.draft
            for label, points_ras in moved.items():
                draft = edits.reshape(draft, self._volume, label, points_ras)
            self._show(draft)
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

    def other_segments(self) -> dict[str, np.ndarray]:
        """The voxels of the segments that a user has added in Segment Editor, by their ID."""
        return mask_in(self.nodes.mask_node).read_others(self.draft.labels, self.draft.grid)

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
        """Take back the last change to the frame on show, if there is one."""
        self.sync()
        self._show(self.history.undo())

    def redo(self) -> None:
        """Repeat the change that was last taken back, if there is one."""
        self.sync()
        self._show(self.history.redo())

    def apply(self, edit: Callable[[Draft], Draft]) -> None:
        """Show what an edit makes of the draft, as one step of the history."""
        self.sync()
        self._show(edit(self.draft))

    @property
    def _volume(self) -> Volume:
        return view_of_node(self.nodes.volume_node)

    def _own(self, point_world: np.ndarray) -> np.ndarray:
        return from_world(point_world, self.nodes.volume_node)

    def _show(self, draft: Draft) -> None:
        self.nodes.write(draft)
        self.history.add(draft)
        self.revision += 1
