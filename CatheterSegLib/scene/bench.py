"""Comparisons and fine-tuning. They have a worker of their own, so other work goes on meanwhile."""

from functools import partial
from pathlib import Path

from slicer.i18n import tr as _

from ..annotation.draft import Draft
from ..io.cases import REVIEW_FOLDER
from ..methods.registry import find_method
from ..utils.errors import CatheterSegError, InputError
from ..worker import bench_tasks
from ..worker.bench_tasks import Entry, Table
from ..worker.client import Worker
from ..worker.runner import Part, Routine, TaskRunner
from .comparison import Comparison, Reference
from .frames import Frames
from .inputs import volume_from_node
from .nodes import is_present
from .settings import Settings

THE_RESULT = "the panel's result"


class Bench:
    """Runs one comparison or fine-tuning at a time, and holds its `table`."""

    def __init__(self, settings: Settings) -> None:
        self._settings, self.runner = settings, TaskRunner(Worker())
        self.comparison: Comparison | None = None
        self.reference: Reference = THE_RESULT
        self.own_function = ""
        """`module:function`, to compare as well. It runs code, so no scene ever holds it."""
        self.table: Table = []
        self.output: Path | None = None
        """Where the tables of a folder's comparison are."""
        self.model: Path | None = None
        """What the last fine-tuning made."""
        self.note = ""
        """On the scores of that model."""
        self.failure = ""
        """Why the last run ended early. Nobody may have been watching."""
        self._judged: object = None

    def compare_on_volume(self) -> None:
        """Start running the ticked methods on the volume, to judge them against `reference`.

        Raises:
            InputError: If there is no volume, or no method is ticked.
        """
        self._start(self._comparing_on_volume())

    def compare_on_folder(self) -> None:
        """Start scoring the ticked methods on the labelled cases of the folder.

        Raises:
            InputError: If there is no folder, or no method is ticked.
        """
        self._start(self._comparing_on_folder())

    def fine_tune(self) -> None:
        """The chosen method, from the user's own model if there is one."""
        self._start(self._fine_tuning())

    def learn_backgrounds(self) -> None:
        """Fine-tune the chosen network on a folder of volumes that show no instrument.

        Raises:
            InputError: If there is no such folder.
        """
        self._start(self._learning_backgrounds())

    def clear(self) -> None:
        """Forget the last run, and take its nodes out of the scene."""
        if self.comparison:
            self.comparison.remove()
        self.comparison = self.output = self.model = None
        self.table, self.failure = [], ""

    def update(self, result: Draft | None) -> None:
        """Keep a volume's table true to its reference, and drop it when that volume is gone."""
        comparison, volume_node = self.comparison, self._settings.volume
        if comparison is None:
            return
        if (
            comparison.volume_node is not volume_node
            or comparison.frame != Frames(volume_node).current
        ):
            self.clear()
            return
        reference = self.reference
        if not (
            reference in comparison.answers if isinstance(reference, str) else is_present(reference)
        ):
            self.reference, reference = THE_RESULT, result
        state = (comparison, reference.signatures if isinstance(reference, Draft) else reference)
        if state != self._judged:
            self._judged, self.table = state, []
            self.table = comparison.table(reference)

    def _start(self, routine: Routine) -> None:
        self.runner.cancel()
        self.clear()
        self.runner.start(self._alone(routine))

    def _alone(self, routine: Routine) -> Routine:
        """In a process that ends with it, and so gives its memory back."""
        try:
            yield from routine
        except CatheterSegError as error:
            self.failure = str(error)
            raise
        finally:
            self.runner.worker.stop()

    def _comparing_on_volume(self) -> Routine:
        node, device = self._settings.volume, self._settings.device
        volume = volume_from_node(node)
        frame = Frames(node).current
        answers = yield Part(
            partial(bench_tasks.compare_on_volume, volume, self._entries(), device)
        )
        if node is not self._settings.volume or frame != Frames(node).current:
            raise CatheterSegError(
                _("The comparison was dropped, because its volume is not on show.")
            )
        self.comparison = Comparison(node, answers)

    def _comparing_on_folder(self) -> Routine:
        folder, device = self._folder(), self._settings.device
        output = folder / REVIEW_FOLDER / "comparison"
        task = partial(bench_tasks.compare_on_folder, folder, self._entries(), device, output)
        self.table, self.output = (yield Part(task)), output

    def _fine_tuning(self) -> Routine:
        folder, settings = self._folder(), self._settings
        entry, runs = (settings.method, settings.model_path), folder / REVIEW_FOLDER / "fine-tuned"
        task = partial(bench_tasks.fine_tune, folder, entry, settings.effort, settings.device, runs)
        self.model, self.table, self.note = yield Part(task)

    def _learning_backgrounds(self) -> Routine:
        settings = self._settings
        if not settings.backgrounds_folder:
            raise InputError(_("Choose a folder of volumes that show no instrument."))
        folder = Path(settings.backgrounds_folder).resolve()
        entry, runs = (settings.method, settings.model_path), folder / REVIEW_FOLDER / "fine-tuned"
        options = settings.effort, settings.device, runs
        self.model = yield Part(partial(bench_tasks.learn_backgrounds, folder, entry, *options))
        self.note = _("To see what it has gained, compare it on labelled cases.")

    def _entries(self) -> list[Entry]:
        names = self._settings.compared_methods  # from a scene, so never `module:function`
        entries: list[Entry] = [(find_method(name).name, None) for name in names]
        if self._settings.compares_own_model and (model := self._settings.model_path):
            entries.append((None, model))
        if function := self.own_function.strip():
            entries.append((function, None))
        if not entries:
            raise InputError(_("Tick the methods to compare."))
        return entries

    def _folder(self) -> Path:
        if not self._settings.review_folder:
            raise InputError(_("Choose a folder of labelled cases."))
        return Path(self._settings.review_folder).resolve()
