"""Notices that something has changed. What follows is done later, outside MRML's own events."""

from collections.abc import Callable, Iterable

import slicer
import vtk

from .frames import Frames
from .nodes import Node


class Watcher:
    """Observes nodes, and calls back at each of their events."""

    def __init__(self, on_change: Callable[[], None]) -> None:
        self._on_change = on_change
        self._tags: dict[Node, list[int]] = {}
        self._dragged: Node | None = None
        self.has_imported = False
        """A scene has been loaded or added since this was last set to `False`."""

    @property
    def is_dragging(self) -> bool:
        """Whether the mouse holds a point of a watched markup."""
        return self._dragged in self._tags

    def watch(self, subjects: Iterable[Node | None]) -> None:
        """These nodes or scenes, and no others."""
        wanted = {subject for subject in subjects if subject is not None}
        for subject in self._tags.keys() - wanted:
            for tag in self._tags.pop(subject):
                subject.RemoveObserver(tag)
        for subject in wanted - self._tags.keys():
            handlers = self._handlers(subject).items()
            self._tags[subject] = [subject.AddObserver(*handler) for handler in handlers]

    def _handlers(self, subject: Node) -> dict[int, Callable]:
        if subject is slicer.mrmlScene:
            events = (
                subject.NodeAddedEvent,
                subject.NodeRemovedEvent,
                subject.EndBatchProcessEvent,
            )
            return dict.fromkeys(events, self._changed) | {subject.EndImportEvent: self._imported}
        handlers: dict[int, Callable] = {vtk.vtkCommand.AnyEvent: self._changed}
        if subject.IsA("vtkMRMLMarkupsNode"):
            handlers[subject.PointStartInteractionEvent] = self._grabbed
            handlers[subject.PointEndInteractionEvent] = self._released
        return handlers

    def _changed(self, *_event: object) -> None:
        self._on_change()

    def _imported(self, *_event: object) -> None:
        self.has_imported = True
        self._on_change()

    def _grabbed(self, subject: Node, _event: str) -> None:
        self._dragged = subject
        Frames(subject).stop()  # at once, or the point would be dragged in every frame that passes

    def _released(self, *_event: object) -> None:
        self._dragged = None
