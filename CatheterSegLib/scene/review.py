"""Shows the cases of a folder one by one, and saves every edit as it is made."""

from functools import partial, reduce
from pathlib import Path

from ..annotation import edits
from ..annotation.draft import Draft, Signatures
from ..annotation.history import History
from ..annotation.review_folder import ReviewFolder
from ..core.volume import Volume
from ..io.volumes import read_volume
from ..utils.errors import CatheterSegError, InputError, NoSpacingError
from ..worker import tasks
from ..worker.client import Worker
from ..worker.runner import Part, Routine, TaskRunner
from .editor import Editor
from .frames import Frame
from .guides import choose_volume
from .inputs import view_of_node
from .loading import add_volume
from .nodes import remove
from .outputs import ResultNodes
from .settings import Settings


class Review:
    def __init__(self, path: Path, settings: Settings, worker: Worker) -> None:
        self.folder, self.runner = ReviewFolder(path), TaskRunner(worker)
        self.editor: Editor | None = None
        """`None` if the case could not be read."""
        self.is_waiting = False
        """For the prediction of a case that has nothing else to show."""
        self.failures: dict[str, str] = {}
        """Why a case could not be read or segmented."""
        self._settings = settings
        self._histories: dict[str, dict[Frame, History]] = {}
        self._saved: Signatures = {}

    @property
    def name(self) -> str:
        return self.folder.current

    def open(self, name: str) -> None:
        self.close()
        self.folder.go_to(name)
        self.failures.pop(name, None)
        try:
            volume = read_volume(path := self.folder.volume_paths[name], trust_1_mm=True)
            draft = self.folder.latest(name, volume)
        except NoSpacingError:  # without the command line's remedy
            self.failures[name] = f"{path} does not state its voxel size."
        except CatheterSegError as error:
            self.failures[name] = str(error)
        else:
            choose_volume(self._settings, add_volume(volume, name))
            nodes = ResultNodes.add(self._settings.volume, "segmentation")
            nodes.write(draft or Draft.blank(volume))
            self.editor = Editor(nodes, self._histories.setdefault(name, {}))
            self.is_waiting, self._saved = draft is None, self.editor.draft.signatures
        if not self.runner.is_busy:
            self.runner.start(self._predicting())

    def step(self, by: int) -> None:
        if name := self.folder.neighbour(by):
            self.open(name)

    def accept(self, *, tip_is_checked: bool = False) -> None:
        draft = self._settle()
        if not draft.traces:
            raise InputError("There is no instrument to accept. Draw one, or mark the case empty.")
        if self.folder.lacks_tip(self.name) and not tip_is_checked:
            raise InputError("This case has a mask but no curve. Check its tip before accepting.")
        self.folder.accept(self.name, draft)
        self._go_on()

    def mark_empty(self) -> None:
        self.folder.accept(self.name, self._settle().with_traces(()))
        self._show(self._settle().with_traces(()))
        self._go_on()

    def skip(self) -> None:
        self.keep_edits()
        self.folder.skip(self.name, _with_other_segments(self.editor) if self.editor else None)
        self._go_on()

    def show_prediction(self) -> None:
        """The correction stays on disk, until the prediction is edited or accepted."""
        self.keep_edits()
        self._show(self.folder.read_prediction(self.name, self._volume()))

    def show_correction(self) -> None:
        self.keep_edits()
        if draft := self.folder.latest(self.name, self._volume()):
            self._show(draft)

    def keep_edits(self) -> None:
        if self.editor and self.editor.nodes.is_usable:
            self.editor.sync()
            draft = _with_other_segments(self.editor)
            if draft.differences(self._saved):
                self.folder.keep_edits(self.name, draft)
                self.is_waiting, self._saved = False, draft.signatures

    def close(self) -> None:
        """Take the case out of the scene. If its edits cannot be saved, it stays."""
        self.keep_edits()
        if self.editor:
            nodes = self.editor.nodes
            remove(*nodes.outputs(), nodes.volume_node, nodes.record_node)
        self.editor, self.is_waiting = None, False

    def open_editor(self) -> Editor:
        if not (self.editor and self.editor.nodes.is_usable):
            raise InputError("The case is not in the scene as it was read. Leave it and come back.")
        return self.editor

    def _predicting(self) -> Routine:
        """The case on show, and then the one that will probably come next."""
        while name := next(filter(self._needs_prediction, self._nearest_names()), None):
            path = self.folder.volume_paths[name]
            try:
                draft = yield Part(partial(tasks.find_in_file, path, self._settings.options()))
                self.folder.write_prediction(name, draft)
            except (CatheterSegError, OSError) as error:
                self.failures[name] = str(error)
            if name == self.name:
                self.keep_edits()
                if self.is_waiting and name not in self.failures:
                    self._show(draft)
                    self.open_editor().history.past.clear()
                self.is_waiting = False

    def _nearest_names(self) -> list[str | None]:
        return [self.name, self.folder.next_open(), self.folder.neighbour(1)]

    def _needs_prediction(self, name: str | None) -> bool:
        return bool(name and name not in self.failures and not self.folder.has_prediction(name))

    def _volume(self) -> Volume:
        return view_of_node(self.open_editor().nodes.volume_node)

    def _show(self, draft: Draft) -> None:
        """Without counting it as an edit."""
        editor = self.open_editor()
        editor.adopt_other_segments(any_shape=True)  # left on show, they would count as one
        editor.apply(lambda _: draft)
        self.is_waiting, self._saved = False, draft.signatures

    def _settle(self) -> Draft:
        editor = self.open_editor()
        self.keep_edits()
        if editor.other_segments():
            raise InputError(
                "The segmentation has a segment that is no instrument yet. "
                "Press Refit curve to make it one, or delete it."
            )
        return editor.draft

    def _go_on(self) -> None:
        if name := self.folder.next_open():
            self.open(name)


def _with_other_segments(editor: Editor) -> Draft:
    """Painted segments are work too. On disk they become instruments."""
    return reduce(edits.add_from_mask, editor.other_segments().values(), editor.draft)
