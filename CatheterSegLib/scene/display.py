"""Keeps the views and the table of the tip's path on the instrument that is chosen."""

from collections.abc import Mapping

import numpy as np
import slicer

from .editor import Editor
from .guides import own_guides
from .inputs import probe_world
from .nodes import Node
from .outputs import ResultNodes
from .settings import Settings
from .status import Status
from .tip_path import write_tip_path
from .views import CatheterViews, jump_to, show_new_volume, show_volume
from .visibility import show_only


class Display:
    """It remembers what it last showed, and so leaves the views to the user until that changes."""

    def __init__(self, settings: Settings) -> None:
        self._settings, self.views = settings, CatheterViews()
        self.from_tip_mm = 0.0
        """How far along the instrument the aligned views are."""
        self._last: dict[str, object] = {}

    def is_new(self, what: str, state: object) -> bool:
        """Say whether `state` differs from the last that was given under this name."""
        before, self._last[what] = self._last.get(what), state
        return state != before

    def align(self, line_world: np.ndarray, label: int) -> None:
        """Turn the views to an instrument."""
        self._last["aligned"] = label, self.from_tip_mm
        self.views.align(line_world, self.from_tip_mm, probe_world(self._settings.volume))

    def move_to(self, line_world: np.ndarray | None, label: int) -> None:
        """Move the views along an instrument if they are aligned, or else to its tip."""
        planes, last = self.views.planes, self._last.get("aligned")
        if line_world is None:
            return
        if planes is None:
            jump_to(line_world[0])
        elif not self.is_new("aligned", (label, self.from_tip_mm)):
            self.views.show(planes.follow(line_world, self.from_tip_mm))
        elif isinstance(last, tuple) and last[0] == label:
            self.views.show(planes.travel(line_world, self.from_tip_mm))
        else:
            self.align(line_world, label)

    def show_result(self, nodes: ResultNodes, line_world: np.ndarray | None, label: int) -> None:
        """Show a new result, with the views on one of its instruments."""
        show_volume(nodes.volume_node, nodes.mask_node)
        self._last.pop("aligned", None)
        self.move_to(line_world, label)

    def show_case(self, case: object, volume_node: Node) -> bool:
        """Fit the views to the volume if `case` differs from the last, and say whether it does."""
        if is_new := self.is_new("case", case) and bool(case):
            show_new_volume(volume_node)
        return is_new

    def hide_the_rest(self, nodes: ResultNodes | None, *, is_live: bool) -> None:
        """Other volumes' results and guides, and under a stream its own earlier results."""
        settings = self._settings
        volume_node, guides = settings.volume, [settings.target, settings.hint, settings.region]
        if self.is_new("shown", (volume_node, nodes, is_live, guides)) and volume_node:
            results = ResultNodes.in_scene()
            own = [each for each in results if each.volume_node is volume_node]
            wanted = [each for each in own if each == nodes or not is_live]
            show_only(
                [*guides, *(node for each in wanted for node in each.outputs())],
                [*own_guides(), *(node for each in results for node in each.outputs())],
            )

    def mark_tips(self, nodes: ResultNodes, statuses: Mapping[int, Status]) -> None:
        """A ball where the tip is known, a ring where it is in doubt, and a cross if it is old."""
        kind = slicer.vtkMRMLMarkupsDisplayNode
        glyphs = dict.fromkeys((Status.SEEN, Status.EDITED), (kind.Sphere3D, 2.5))
        glyphs |= dict.fromkeys((Status.BRIDGED, Status.STALE), (kind.ThickCross2D, 5))
        for label, status in statuses.items():
            if (tip := nodes.part(f"Tip{label}")) and (display := tip.GetDisplayNode()):
                glyph, scale = glyphs.get(status, (kind.Circle2D, 6))
                if (display.GetGlyphType(), display.GetGlyphScale()) != (glyph, scale):
                    display.SetGlyphType(glyph)
                    display.SetGlyphScale(scale)

    def tabulate(self, editor: Editor | None, label: int) -> None:
        """Keep the table of the tip's path, if there is one, true to the corrections."""
        state = editor and editor.nodes.part("Table") and (editor, editor.revision, label)
        if self.is_new("table", state) and editor and state:
            write_tip_path(editor.nodes, label)
