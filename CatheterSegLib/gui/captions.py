"""Words in the views themselves: each tip's status, the measurements, and what a picture is."""

from collections.abc import Iterator
from typing import Any

import qt
import slicer
import vtk
from slicer.i18n import tr as _

from ..core.result import instrument_name
from ..scene.layout import AHEAD_VIEW, STRAIGHTENED_VIEW
from .section import Section, Widget
from .wording import TRUSTED, guidance_lines, stale_words, status_words

_THREE_D = ""
_AGEING_MS = 1000
_WHITE, _BLACK, _AMBER = (1.0, 1.0, 1.0), (0.0, 0.0, 0.0), (1.0, 0.8, 0.2)


class Captions(Section):
    """Each lies on an opaque plate, so it reads the same on any echo."""

    def set_up(self) -> None:
        """Make the timer by which a stale result is seen to grow older."""
        self._actors: dict[tuple[Any, bool], vtk.vtkTextActor] = {}
        self._timer = qt.QTimer()
        self._timer.setInterval(_AGEING_MS)
        self._host.connect(self._timer, "timeout()", None)

    def refresh(self) -> None:
        """Write them anew in every view."""
        session = self.session
        (status, is_warning), is_on = self._status(), bool(session.display.screen)
        lines = guidance_lines(session)
        if lines and len(session.statuses()) > 1:
            lines.insert(0, instrument_name(session.label))
        feet = {
            STRAIGHTENED_VIEW: _("Straightened, with dots every 5 mm"),
            AHEAD_VIEW: _("Looking ahead from the tip"),
            _THREE_D: "\n".join(lines),
        }
        for name, view in _views():
            foot = feet.get(name, "") if is_on else ""
            if name == _THREE_D and session.picker.purpose:
                foot = _("Click in a slice view, not here")
            self._write(view, status, is_head=True, is_warning=is_warning)
            self._write(view, foot, is_head=False, is_warning=False)
        if session.stale_s is None:
            self._timer.stop()
        elif not self._timer.isActive():
            self._timer.start()

    def clean_up(self) -> None:
        """The views outlive the panel."""
        self._timer.stop()
        for (renderer, _is_head), actor in self._actors.items():
            renderer.RemoveViewProp(actor)

    def _status(self) -> tuple[str, bool]:
        """The text, and whether it is a warning."""
        session = self.session
        statuses, stale_s, draft = session.statuses(), session.stale_s, session.draft
        if stale_s is not None:
            return stale_words(stale_s), True
        if statuses:
            lines = [
                _("Tip {}: {}").format(label, status_words(statuses[label], None))
                for label in sorted(statuses)
            ]
            return "\n".join(lines), any(each not in TRUSTED for each in statuses.values())
        if draft and draft.provenance and not draft.predicted:
            return _("No instrument found"), False
        return _("Not segmented") if session.display.screen and not draft else "", False

    def _write(self, view: Widget, text: str, *, is_head: bool, is_warning: bool) -> None:
        renderer = view.renderWindow().GetRenderers().GetFirstRenderer()
        if (renderer, is_head) not in self._actors:
            self._actors[renderer, is_head] = _new_actor(is_head=is_head)
            renderer.AddViewProp(self._actors[renderer, is_head])
        actor = self._actors[renderer, is_head]
        if text and actor not in list(renderer.GetViewProps())[-2:]:
            renderer.RemoveViewProp(actor)  # what was added later would be drawn over it
            renderer.AddViewProp(actor)
        if (actor.GetInput() or "") != text:
            actor.SetInput(text)
            actor.SetVisibility(bool(text))
            style = actor.GetTextProperty()
            style.SetBold(is_warning)
            style.SetColor(_BLACK if is_warning else _WHITE)
            style.SetBackgroundColor(_AMBER if is_warning else _BLACK)
            style.SetFrameColor(_AMBER if is_warning else _BLACK)
            view.scheduleRender()


def _views() -> Iterator[tuple[str, Widget]]:
    """Slicer has no layout manager when it runs without a window."""
    if manager := slicer.app.layoutManager():
        for name in manager.sliceViewNames():
            yield name, manager.sliceWidget(name).sliceView()
        for number in range(manager.threeDViewCount):
            yield _THREE_D, manager.threeDWidget(number).threeDView()


def _new_actor(*, is_head: bool) -> vtk.vtkTextActor:
    """On the right, since Slicer has its own words in the corners on the left."""
    actor = vtk.vtkTextActor()
    actor.SetVisibility(False)
    actor.SetPickable(False)
    actor.GetPositionCoordinate().SetCoordinateSystemToNormalizedViewport()
    actor.GetPositionCoordinate().SetValue(0.985, 0.985 if is_head else 0.015)
    style = actor.GetTextProperty()
    style.SetFontSize(14)
    style.SetLineSpacing(1.25)
    style.SetBackgroundOpacity(1)
    style.SetFrame(True)
    style.SetFrameWidth(3)
    style.SetJustificationToRight()
    if is_head:
        style.SetVerticalJustificationToTop()
    return actor
