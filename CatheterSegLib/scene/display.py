"""Keeps the views and the table of the tip's path on the instrument that is chosen."""

import numpy as np

from .editor import Editor
from .nodes import Node
from .outputs import ResultNodes
from .tip_path import write_tip_path
from .views import CatheterViews, jump_to, show_new_volume, show_volume


class Display:
    """It remembers what it last showed, and so leaves the views to the user until that changes."""

    def __init__(self) -> None:
        self.views = CatheterViews()
        self.from_tip_mm = 0.0
        """How far along the instrument the aligned views are."""
        self._case: object = None
        self._frame: object = None
        self._tabulated: object = None

    def move_to(self, line_world: np.ndarray | None) -> None:
        """Move the views along a centreline if they are aligned, or else to its tip."""
        if line_world is None:
            return
        if self.views.is_aligned:
            self.views.travel(line_world, self.from_tip_mm)
        else:
            jump_to(line_world[0])

    def show_result(self, nodes: ResultNodes, line_world: np.ndarray | None) -> None:
        """Show a new result, with the views on one of its centrelines."""
        show_volume(nodes.volume_node, nodes.mask_node)
        if self.views.is_aligned and line_world is not None:
            self.views.align(line_world, self.from_tip_mm)
        else:
            self.move_to(line_world)

    def show_case(self, case: object, volume_node: Node) -> bool:
        """Fit the views to the volume if `case` differs from the last, and say whether it does."""
        is_new, self._case = bool(case and case != self._case), case
        if is_new:
            show_new_volume(volume_node)
        return is_new

    def note_frame(self, frame: object) -> bool:
        """Say whether `frame` differs from the last."""
        is_new, self._frame = frame != self._frame, frame
        return is_new

    def tabulate(self, editor: Editor | None, label: int) -> None:
        """Keep the table of the tip's path, if there is one, true to the corrections."""
        if editor and editor.nodes.part("Table"):
            state = (editor, editor.revision, label)
            if state != self._tabulated:
                write_tip_path(editor.nodes, label)
            self._tabulated = state
