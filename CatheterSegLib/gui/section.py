"""What the panel's sections share: their buttons, and widgets that mirror a value."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Protocol

import ctk
import slicer
from slicer.i18n import tr as _

from ..scene.frames import Frames
from ..scene.nodes import is_present
from ..scene.review import Review
from ..scene.session import Session
from ..utils.errors import InputError
from ..worker.messages import Step
from .torch_install import offer_torch_install

Widget = Any


class Host(Protocol):
    """What a section needs of the panel."""

    ui: Any
    widget: Widget
    session: Session

    def connect(self, widget: Widget, signal: str, action: Callable[[], object] | None) -> None:
        """With no action, the signal only asks for a refresh."""

    def forward(self, source: Widget, signal: str, button: Widget) -> None:
        """Press the button at each signal, if it is enabled."""

    def wake(self) -> None:
        """Ask for a refresh."""


@dataclass
class Mirror:
    """Keeps a widget and a value equal.

    The widget is compared with what it last showed, rather than trusted when it signals: a node
    selector also signals as a scene loads, and jumps to a neighbour when its node is deleted.
    """

    read_widget: Callable[[], Any]
    show: Callable[[], None]
    store: Callable[[Any], None]
    shown: Any = field(init=False)

    def __post_init__(self) -> None:
        self.shown = self.read_widget()

    def pull(self) -> bool:
        """Store the widget's value if the user has changed it, and say whether they have."""
        before, self.shown = self.shown, self.read_widget()
        was_deleted = isinstance(before, slicer.vtkMRMLNode) and not is_present(before)
        if is_changed := self.shown != before and not was_deleted:
            self.store(self.shown)
        return is_changed

    def push(self) -> None:
        """Show the value in the widget."""
        self.show()
        self.shown = self.read_widget()


class Section:
    """A part of the panel. It keeps no state that the session could keep."""

    def __init__(self, host: Host) -> None:
        self._host, self.ui, self.session = host, host.ui, host.session
        self.settings = host.session.settings
        self.mirrors: list[Mirror] = []
        self.set_up()

    def set_up(self) -> None:
        """Connect the section's widgets, once."""
        raise NotImplementedError

    def refresh(self) -> None:
        """Show the session as it is now."""
        raise NotImplementedError

    def show_progress(self) -> None:
        """Called at every tick, so it must be quick."""

    def clean_up(self) -> None:
        """Called as the panel goes."""

    @property
    def review(self) -> Review:
        """The one that is under way."""
        if self.session.review is None:
            raise InputError(_("Start a review first."))
        return self.session.review

    def on_click(self, button: Widget, action: Callable[[], object]) -> None:
        """Do the action whenever the button is clicked."""
        self._host.connect(button, "clicked()", action)

    def on_pick(self, button: Widget, count: int, then: Callable[..., None]) -> None:
        """The button asks for clicks in the views, and stays down until it has them."""
        picker, purpose = self.session.picker, button.objectName

        def toggle() -> None:
            if picker.purpose == purpose:
                picker.cancel()
            else:
                Frames(self.settings.volume).stop()  # a click belongs to the frame that was seen
                picker.start(purpose, count, then)

        self.on_click(button, toggle)
        show = lambda: button.setChecked(picker.purpose == purpose)  # noqa: E731
        self.mirrors.append(Mirror(lambda: None, show, lambda _value: None))

    def install_torch(self) -> None:
        """Offer to install PyTorch. Meanwhile pip lets clicks through, so the panel is disabled."""
        self.session.runner.worker.stop()  # it would not see the new package
        self._host.widget.enabled = False
        try:
            offer_torch_install()
        finally:
            self._host.widget.enabled = True

    def setting(self, name: str) -> tuple[Callable[[], Any], Callable[[Any], None]]:
        """The `load` and `store` that the mirrors below take."""
        return partial(getattr, self.settings, name), partial(setattr, self.settings, name)

    def mirror(
        self, widget: Widget, name: str, signal: str, load: Callable, store: Callable
    ) -> None:
        """Tie the widget's property `name`, which sends `signal`, to a value."""

        def show() -> None:
            if getattr(widget, name) != load():
                setattr(widget, name, load())

        self._add(widget, signal, Mirror(partial(getattr, widget, name), show, store))

    def mirror_node(
        self, selector: Widget, kinds: list[str], load: Callable, store: Callable
    ) -> None:
        """Tie a selector of nodes of some classes to a value."""

        def show() -> None:
            if selector.currentNode() is not load():  # setting it disturbs its open list
                selector.setCurrentNode(load())

        selector.nodeTypes = kinds
        selector.setMRMLScene(slicer.mrmlScene)
        mirror = Mirror(selector.currentNode, show, store)
        self._add(selector, "currentNodeChanged(vtkMRMLNode*)", mirror)

    def mirror_folder(self, edit: Widget, name: str = "review_folder") -> None:
        """Tie a path field to a setting that names a folder."""
        edit.filters = ctk.ctkPathLineEdit.Dirs
        self.mirror_path(edit, *self.setting(name))

    def mirror_path(self, edit: Widget, load: Callable, store: Callable) -> None:
        """Tie a path field to a value."""
        self.mirror(edit, "currentPath", "currentPathChanged(QString)", load, store)
        self._host.connect(edit, "validInputChanged(bool)", None)  # all that an emptied one sends

    def mirror_choice(
        self, combo: Widget, choices: Callable[[], dict], load: Callable, store: Callable
    ) -> None:
        """`choices` gives the text for each value."""
        listed: dict[Any, str] = {}

        def show() -> None:
            if list((wanted := choices()).items()) != list(listed.items()):
                listed.clear()
                listed.update(wanted)
                combo.clear()
                combo.addItems(list(listed.values()))
            combo.currentIndex = list(listed).index(load()) if load() in listed else -1

        def read() -> object:
            return list(listed)[combo.currentIndex] if combo.currentIndex >= 0 else None

        self._add(combo, "currentIndexChanged(int)", Mirror(read, show, store))

    def _add(self, widget: Widget, signal: str, mirror: Mirror) -> None:
        self.mirrors.append(mirror)
        self._host.connect(widget, signal, None)


def colour_chip(colour: tuple[float, ...]) -> str:
    """A small square of a colour, in HTML."""
    code = bytes(round(255 * part) for part in colour).hex()
    return f'<span style="color: #{code}">&#9632;</span>&nbsp;'


def show_step(progress_bar: Widget, step: Step) -> None:
    """Put a task's progress on a bar."""
    progress_bar.value = round(100 * step.done)
    progress_bar.format = step.name
