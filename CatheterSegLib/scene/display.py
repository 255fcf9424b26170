"""Keeps the views, the screen and the table of the tip's path on the instrument that is chosen."""

from collections.abc import Mapping

import numpy as np
import slicer

from . import layout
from .editor import Editor
from .guides import own_guides
from .inputs import probe_world, view_of_node
from .nodes import Node, to_world
from .outputs import ResultNodes
from .screen import Screen
from .settings import Settings
from .status import Status
from .subject import Subject
from .tip_path import TipPath
from .tip_plot import draw_plot, move_cursor, offer_plot
from .views import CatheterViews, jump_to, show_new_volume, show_volume
from .visibility import show_only


class Display:
    """It remembers what it last showed, and so leaves the views to the user until that changes."""

    def __init__(self, settings: Settings) -> None:
        self._settings, self.views = settings, CatheterViews()
        self.from_tip_mm = 0.0
        """How far along the instrument the aligned views are."""
        self.tip_path: TipPath | None = None
        """Of the result on show, if that has a table."""
        self._screen: Screen | None = None
        self._last: dict[str, object] = {}

    @property
    def screen(self) -> Screen | None:
        """While it is on."""
        return self._screen if self._screen and self._screen.is_on else None

    def is_new(self, what: str, state: object) -> bool:
        """Say whether `state` differs from the last that was given under this name."""
        before, self._last[what] = self._last.get(what), state
        return state != before

    def align(self, line_world: np.ndarray, label: int) -> None:
        """Turn the views to an instrument."""
        self._last["aligned"] = label, self.from_tip_mm
        self.views.align(line_world, self.from_tip_mm, probe_world(self._settings.volume))
        if self.screen:
            self.screen.start_anew(self._settings.volume)

    def open_screen(
        self, line_world: np.ndarray | None, label: int, *, is_asked: bool = True
    ) -> None:
        """Turn it on, or back to how it first was. With no instrument it shows the whole echo."""
        node = self._settings.volume
        corners = to_world(view_of_node(node).corners_ras, node)
        self._screen = self.screen or Screen(self.views, node)
        if is_asked or layout.is_on_show():  # a user may have gone on to another layout
            self._screen.arrange(node)
        self._last.pop("plot", None)
        self._last["screen"] = node
        show_volume(node)
        if line_world is not None:
            self.align(line_world, label)
            return
        self._last.pop("aligned", None)
        half_axes = (corners[[4, 2, 1]] - corners[0]) / 2
        self.views.survey(corners.mean(axis=0), half_axes, probe_world(node))
        self._screen.start_anew(node)

    def update_screen(
        self, subject: Subject | None, line_world: np.ndarray | None, label: int
    ) -> None:
        """Draw it anew, end it with its scene, or start it for a scene that was saved with it."""
        node = subject.volume_node if subject and subject.echo else None
        if (screen := self.screen) and not screen.is_in_scene:
            self.views.forget()
            screen.close(keeps_layout=bool(node) or not layout.is_on_show())
        is_due = self.is_new("screen", node) if self.screen else layout.is_on_show()
        if node and is_due:
            self.open_screen(line_world, label, is_asked=False)
        if subject and self.screen:
            self.screen.update(subject)

    def leave_views(self) -> None:
        """Once no volume is chosen."""
        if self.screen and self.screen.is_in_scene:
            self.views.restore()
        self.views.forget()

    def move_to(self, line_world: np.ndarray | None, label: int) -> None:
        """Move the views along an instrument if they are aligned, or else to its tip."""
        planes, last = self.views.planes, self._last.get("aligned")
        if line_world is None:
            return
        if planes is None:
            jump_to(line_world[0])
        elif not self.is_new("aligned", (label, self.from_tip_mm)):
            self.views.follow(planes.follow(line_world, self.from_tip_mm))
        elif isinstance(last, tuple) and last[0] == label:
            self.views.show(planes.travel(line_world, self.from_tip_mm))
        else:
            self.align(line_world, label)

    def show_result(self, nodes: ResultNodes, line_world: np.ndarray | None, label: int) -> None:
        """Show a new result, with the views on one of its instruments."""
        show_volume(nodes.volume_node, nodes.mask_node)
        self._last.pop("aligned", None)
        self._last.pop("screen", None)  # which then starts anew at its next update
        if not self.screen:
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
        """A ball where the tip is known, a star where it is in doubt, and a cross if it is old."""
        kind = slicer.vtkMRMLMarkupsDisplayNode
        glyphs = dict.fromkeys((Status.SEEN, Status.EDITED), (kind.Sphere3D, 2.5))
        glyphs |= dict.fromkeys((Status.BRIDGED, Status.STALE), (kind.Cross2D, 7))
        if self.screen:
            self.screen.make_solid(nodes)
        for label, status in statuses.items():
            if (tip := nodes.part(f"Tip{label}")) and (display := tip.GetDisplayNode()):
                glyph, scale = glyphs.get(status, (kind.StarBurst2D, 6))
                if (display.GetGlyphType(), display.GetGlyphScale()) != (glyph, scale):
                    display.SetGlyphType(glyph)
                    display.SetGlyphScale(scale)

    def tabulate(
        self,
        editor: Editor | None,
        label: int,
        target_ras: np.ndarray | None,
        *,
        adds: bool = False,
    ) -> None:
        """Keep the table of the tip's path and its plot true, if there is one or it `adds` one."""
        nodes = editor.nodes if editor and editor.nodes.frames.is_sequence else None
        if not (editor and nodes and (adds or nodes.part("Table") or self.screen)):
            self.tip_path = None
        else:
            if not self.tip_path or self.tip_path.nodes != nodes:
                self.tip_path = TipPath(nodes)
            target = target_ras is not None and target_ras.tobytes()
            state = (self.tip_path, editor.revision, label, target, self._settings.plot)
            if self.is_new("table", state) or adds:
                motion = self.tip_path.write(label, target_ras)
                draw_plot(nodes, label, motion, self._settings.plot)
            if self.is_new("cursor", nodes.frames.current):
                move_cursor(nodes)
        if self.screen and self.is_new("plot", [self.tip_path]):
            offer_plot(self.tip_path.nodes if self.tip_path else None)
