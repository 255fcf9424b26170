"""The panel. A click or a change in the scene wakes a timer, and its tick shows the session."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import qt
import slicer

from ..scene.layout import layout_node
from ..scene.picker import interaction_node
from ..scene.session import Session
from ..scene.watcher import Watcher
from ..utils.errors import CatheterSegError
from ..utils.resources import RESOURCES
from ..worker.runner import TaskRunner
from .bench_section import BenchSection
from .captions import Captions
from .correct_section import CorrectSection
from .keys import Keys
from .options_section import OptionsSection
from .result_section import ResultSection
from .review_section import ReviewSection
from .run_section import RunSection
from .section import Widget
from .sequence_section import SequenceSection
from .view_section import ViewSection
from .worklist_section import WorklistSection

_TICK_MS = 10
_SECTIONS = (
    ResultSection,
    ViewSection,
    CorrectSection,
    SequenceSection,
    ReviewSection,
    WorklistSection,
    BenchSection,
    OptionsSection,
    Keys,
    Captions,
)

logger = logging.getLogger(__name__)


class Panel:
    """The widget of the `.ui` file, tied to a session by its sections."""

    def __init__(self, session: Session) -> None:
        self.session = session
        self.widget = slicer.util.loadUI(str(RESOURCES / "UI" / "CatheterSeg.ui"))
        self.ui = slicer.util.childWidgetVariables(self.widget)
        self.timer = qt.QTimer()
        self.timer.setInterval(_TICK_MS)
        self.timer.connect("timeout()", self._tick)
        self._connections: list[tuple[Widget, str, Callable[[], None]]] = []
        self._watcher = Watcher(self.wake)
        self._is_stale = self._is_acting = False
        self._run_section = RunSection(self)
        self._sections = [self._run_section, *(section(self) for section in _SECTIONS)]
        self._mirrors = [mirror for section in self._sections for mirror in section.mirrors]
        self._say("")
        self._act(None)

    def enter(self) -> None:
        """Start the worker as the module is opened, so that the first click is quick."""
        self._act(self.session.warm_up)

    def exit(self) -> None:
        """Stop waiting for clicks in the views as the module is left."""
        self.session.picker.cancel()
        self.wake()

    def cleanup(self) -> None:
        """Release every observer and connection, and close the session."""
        self._watcher.watch(())
        self.timer.stop()
        self.timer.disconnect("timeout()", self._tick)
        for widget, signal, slot in self._connections:
            widget.disconnect(signal, slot)
        for section in self._sections:
            section.clean_up()
        self.session.close()

    def connect(self, widget: Widget, signal: str, action: Callable[[], object] | None) -> None:
        """Do the action at each signal, and show its errors in the panel."""

        def slot() -> None:
            if action and not self._is_acting:  # dialogs and pip let clicks through
                self._say("")
                self._act(action)
            self.wake()

        self._connect(widget, signal, slot)

    def forward(self, source: Widget, signal: str, button: Widget) -> None:
        """Press the button at each signal, if it is enabled. It need not be on show."""
        self._connect(source, signal, lambda: button.click())

    def wake(self) -> None:
        """Ask for a refresh at the next tick."""
        self._is_stale = True
        if not self.timer.isActive():
            self.timer.start()

    def _connect(self, widget: Widget, signal: str, slot: Callable[[], None]) -> None:
        widget.connect(signal, slot)
        self._connections.append((widget, signal, slot))

    def _tick(self) -> None:
        # Dialogs, and Slicer as it loads a scene, let the timer fire in the middle of their work.
        if self._is_acting or slicer.mrmlScene.IsBatchProcessing():
            return
        were_busy = self._busy_runners()
        with self._errors_shown():
            self.session.poll()
        if self._is_stale or were_busy != self._busy_runners():
            self._act(None)
        for section in self._sections:
            section.show_progress()
        if not (self._is_stale or self._busy_runners() or self.session.runner.worker.is_busy):
            self.timer.stop()

    def _busy_runners(self) -> list[TaskRunner]:
        return [runner for runner in self.session.runners if runner.is_busy]

    def _act(self, action: Callable[[], object] | None) -> None:
        """Take in the widgets' values, do the action, catch up with the scene, and show it all."""
        if self._is_acting:
            return
        self._is_stale = False
        # Adding a scene empties the node selectors, which is no choice of the user's.
        mirrors = [] if self._watcher.has_imported else self._mirrors
        self._watcher.has_imported = False
        with self._errors_shown():
            for mirror in mirrors:
                if mirror.pull():
                    self._say("")
            if action:
                self.wake()
                action()
        with self._errors_shown():
            self._run_section.offer_new_volume()
            self.session.update(is_dragging=self._watcher.is_dragging)
        self._watcher.watch(
            [slicer.mrmlScene, interaction_node(), layout_node(), *self.session.nodes_in_use()]
        )
        for section in self._sections:
            section.refresh()
        is_stale = self._is_stale
        for mirror in self._mirrors:
            mirror.push()
        self._is_stale = is_stale  # the widgets' signals were only an echo of that

    @contextmanager
    def _errors_shown(self) -> Iterator[None]:
        self._is_acting = True
        try:
            yield
        except (CatheterSegError, OSError) as error:
            self._say(str(error))
            for details in getattr(error, "__notes__", ()):
                logger.error("%s", details)
        except Exception as error:
            self._say(f"{type(error).__name__}: {error}")
            raise
        finally:
            self._is_acting = False

    def _say(self, message: str) -> None:
        self.ui.messageLabel.text = message
        self.ui.messageLabel.visible = bool(message)
