"""A case under review, in the scene. Every edit to it goes to disk as it is made."""

from collections.abc import Sequence
from functools import reduce

from slicer.i18n import tr as _

from ..annotation import edits
from ..annotation.agreement import choose_readings
from ..annotation.draft import Draft
from ..annotation.open_case import OpenCase, differ
from ..core.recording import Recording
from ..io.verdicts import Entry
from ..utils.errors import InputError
from .comparison import Comparison
from .editor import Editor, Histories
from .frames import Frame
from .guides import choose_volume
from .loading import add_recording
from .outputs import ResultNodes
from .settings import Settings


class ShownCase:
    """Only what the reader changes counts as an edit, not what they are shown."""

    def __init__(self, case: OpenCase, settings: Settings, histories: Histories) -> None:
        self.case, drafts = case, case.latest()
        choose_volume(settings, add_recording(Recording(case.volumes, case.times_s), case.name))
        nodes = ResultNodes.add(settings.volume, "segmentation")
        self._frames = nodes.frames.names
        for frame, draft in zip(self._frames, drafts, strict=True):
            nodes.write(draft, frame)
        self.editor = Editor(nodes, histories)
        self.is_waiting = False
        """For the prediction of a case that has nothing else to show."""
        self.overlay: Comparison | None = None
        """The readings that are to be settled, in the frame on show."""
        self._readings: dict[str, list[Draft]] = {}
        self._saved, self._saved_revision = self.editor.drafts(), self.editor.revision

    def show(self, drafts: Sequence[Draft]) -> None:
        """Put other drafts on show, as one step of the history."""
        # Left on show, a painted segment would count as an edit of them.
        self.editor.adopt_other_segments(any_shape=True)
        self.editor.apply_to_frames(dict(zip(self._frames, drafts, strict=True)))
        self.is_waiting, self._saved = False, self._work()

    def show_readings(self, entries: Sequence[Entry]) -> None:
        """Lay each reader's verdict over the case, in a colour of its own."""
        self._readings = {r: self.case.read_entry(e) for r, e in choose_readings(entries).items()}
        self._remove_overlay()
        self._update_overlay()

    def catch_up(self) -> None:
        """Save the edits if there may be new ones. It reads only the frame on show to find out."""
        self.case.note_activity()
        if self.editor.nodes.is_usable:
            self._update_overlay()
            index, frame = self.editor.nodes.frames.index, self.editor.nodes.frames.current
            is_changed = differ(
                [self._with_painted(self.editor.draft, frame)], [self._saved[index]]
            )
            if is_changed or self.editor.revision != self._saved_revision:
                self.keep_edits()

    def keep_edits(self) -> None:
        """Save whatever has been changed, in any frame."""
        if self.editor.nodes.is_usable:
            if differ(work := self._work(), self._saved):
                self.case.keep_edits(work)
                self.is_waiting, self._saved = False, work
            self._saved_revision = self.editor.revision

    def drafts_for_verdict(self) -> list[Draft]:
        """What is on show, once it is safe on disk and all of it is instruments."""
        self.keep_edits()
        for number, frame in enumerate(self._frames, start=1):
            if self.editor.other_segments(frame):
                where = _("The segmentation") if frame is None else _("Frame {}").format(number)
                raise InputError(
                    _(
                        "{} has a segment that is no instrument yet. "
                        "Press Refit curve to make it one, or delete it."
                    ).format(where)
                )
        return self.editor.drafts()

    def close(self) -> None:
        """Take the case out of the scene. If its edits cannot be saved, it stays."""
        self.keep_edits()
        self._remove_overlay()
        self.editor.nodes.remove_with_volume()

    def _work(self) -> list[Draft]:
        return list(map(self._with_painted, self.editor.drafts(), self._frames))

    def _with_painted(self, draft: Draft, frame: Frame) -> Draft:
        """Painted segments are work too. On disk they become instruments."""
        return reduce(edits.add_from_mask, self.editor.other_segments(frame).values(), draft)

    def _update_overlay(self) -> None:
        nodes = self.editor.nodes
        if self._readings and not (self.overlay and self.overlay.frame == nodes.frames.current):
            self._remove_overlay()
            index = nodes.frames.index
            shown = {reader: (each[index], None) for reader, each in self._readings.items()}
            self.overlay = Comparison(nodes.volume_node, dict(shown))

    def _remove_overlay(self) -> None:
        if self.overlay:
            self.overlay.remove()
        self.overlay = None
