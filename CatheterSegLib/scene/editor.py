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
        self.apply(lambda draft: edits.swap_ends(draft, label))

    def delete(self, label: int) -> None:
        self.apply(lambda draft: edits.delete(draft, label))

    def set_tip(self, label: int, point: np.ndarray) -> None:
        self.apply(lambda draft: edits.move_tip(draft, self._volume, label, self._own(point)))

    def set_tail(self, label: int, point: np.ndarray) -> None:
        self.apply(lambda draft: edits.move_tail(draft, self._volume, label, self._own(point)))

    def draw(self, tip: np.ndarray, tail: np.ndarray) -> None:
        self.apply(lambda draft: edits.draw(draft, self._volume, self._own(tip), self._own(tail)))

    def use_candidate(self, index: int, instead_of: int | None = None) -> None:
        self.apply(lambda draft: edits.accept_candidate(draft, self._volume, index, instead_of))

    def redraw_mask(self, label: int) -> None:
        self.apply(lambda draft: edits.redraw(draft, self._volume, label))

    def refit(self, label: int) -> None:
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
        self.sync()
        self._show(self.history.undo())

    def redo(self) -> None:
        self.sync()
        self._show(self.history.redo())

    def apply(self, edit: Callable[[Draft], Draft]) -> None:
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
