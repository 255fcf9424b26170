"""The frames behind a node. A plain node counts as a sequence of one frame, named `None`."""

from collections.abc import Iterator
from contextlib import contextmanager

import slicer

from .masks import is_label_map
from .nodes import Node

Frame = str | None
"""An index value of the sequence."""


class Frames:
    """The sequence browser that a node is a proxy of, if it has one."""

    def __init__(self, node: Node) -> None:
        self.browser = slicer.modules.sequences.logic().GetFirstBrowserNodeForProxyNode(node)
        self.master = self.browser and self.browser.GetMasterSequenceNode()
        self.is_sequence = bool(self.master and self.browser.GetSelectedItemNumber() >= 0)

    @property
    def names(self) -> list[Frame]:
        """Of all frames, in order."""
        if not self.is_sequence:
            return [None]
        return [self.master.GetNthIndexValue(n) for n in range(self.master.GetNumberOfDataNodes())]

    @property
    def current(self) -> Frame:
        """The name of the frame on show."""
        if not self.is_sequence:
            return None
        return self.master.GetNthIndexValue(self.browser.GetSelectedItemNumber())

    @property
    def index(self) -> int:
        """Of the frame on show."""
        return self.browser.GetSelectedItemNumber() if self.is_sequence else 0

    @property
    def positions(self) -> list[float]:
        """Of all frames, on the axis that `axis_title` names."""
        names = self.names
        return [float(name or 0) for name in names] if self._is_numeric else [*range(len(names))]

    @property
    def axis_title(self) -> str:
        """The index's name and unit."""
        if not self._is_numeric:
            return "frame"
        unit = self.master.GetIndexUnit()
        return self.master.GetIndexName() + (f" ({unit})" if unit else "")

    @property
    def times_s(self) -> tuple[float, ...] | None:
        """Of all frames, if the index is a time."""
        unit_s = self._is_numeric and {"s": 1, "ms": 1e-3}.get(self.master.GetIndexUnit())
        return tuple(unit_s * each for each in self.positions) if unit_s else None

    @property
    def _is_numeric(self) -> bool:
        return self.is_sequence and self.master.GetIndexType() == self.master.NumericIndex

    def go_to(self, index: int) -> None:
        """Stop any playback, and show a frame. Past an end, it goes round."""
        if self.is_sequence:
            self.stop()
            self.browser.SetSelectedItemNumber(index % self.master.GetNumberOfDataNodes())

    def stop(self) -> None:
        """Stop any playback."""
        if self.is_sequence:
            self.browser.SetPlaybackActive(False)

    def sequence_of(self, proxy: Node) -> Node | None:
        """The sequence node that holds a proxy's frames."""
        return self.browser.GetSequenceNode(proxy) if self.is_sequence else None

    def item(self, proxy: Node, frame: Frame, *, exact: bool = True) -> Node | None:
        """The node that holds a frame's content: the proxy itself, if it shows that frame."""
        sequence = self.sequence_of(proxy)
        if sequence is None or frame in (None, self.current):
            return proxy
        return sequence.GetDataNodeAtValue(frame, exact)

    def writable_item(self, proxy: Node, frame: Frame) -> Node:
        """As `item`, but it is added if the frame has none yet."""
        sequence = self.sequence_of(proxy)
        if sequence and frame is not None and not sequence.GetDataNodeAtValue(frame, True):
            sequence.SetDataNodeAtValue(getattr(slicer, proxy.GetClassName())(), frame)
        return self.item(proxy, frame)

    def synchronise(self, proxy: Node) -> None:
        """Give a new node a sequence of its own, which keeps edits and starts every frame empty."""
        browser = self.browser
        # Never hidden, because the Save dialog leaves hidden nodes out.
        sequence = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLSequenceNode", proxy.GetName())
        sequence.SetIndexName(self.master.GetIndexName())
        sequence.SetIndexUnit(self.master.GetIndexUnit())
        sequence.SetIndexType(self.master.GetIndexType())
        # A label map without an image cannot be saved, so those frames get no item at all.
        when_missing = (
            browser.MissingItemSetToDefault
            if is_label_map(proxy)
            else browser.MissingItemCreateFromDefault
        )
        with slicer.util.NodeModify(browser):
            browser.AddSynchronizedSequenceNode(sequence)
            browser.AddProxyNode(proxy, sequence, False)
            browser.SetMissingItemMode(sequence, when_missing)
            browser.SetSaveChanges(sequence, True)

    @contextmanager
    def pause(self, frame: Frame) -> Iterator[None]:
        """During playback, Slicer discards whatever is written to the frame on show."""
        is_playing = self.is_sequence and frame == self.current and self.browser.GetPlaybackActive()
        if is_playing:
            self.browser.SetPlaybackActive(False)
        try:
            yield
        finally:
            if is_playing:
                self.browser.SetPlaybackActive(True)
