"""Everything that the panel does, without the panel. It acts only when it is called."""

from functools import partial
from pathlib import Path

import numpy as np
from slicer.i18n import tr as _

from ..annotation.draft import Draft
from ..annotation.review_folder import ReviewFolder
from ..io.models import read_model
from ..methods.registry import METHODS, find_method
from ..utils.errors import InputError
from ..utils.lazy import has_torch
from ..worker import tasks
from ..worker.client import Worker
from ..worker.runner import Routine, TaskRunner
from . import guides, runs
from .bench import Bench
from .display import Display
from .editor import Editor
from .frames import Frames
from .inputs import view_of_node
from .live import Live, clear_live_marks
from .nodes import Node, is_present, placed_points, to_world
from .outputs import ResultNodes
from .picker import Picker
from .reporting import writing_report
from .review import Review
from .settings import Settings
from .status import Snapshot, Status, status_of
from .subject import Subject
from .tip_plot import show_plot
from .views import show_new_volume


def cannot_run(method: str, device: str = "auto") -> bool:
    """For want of torch."""
    on_gpu = device not in ("auto", "cpu")
    rows = (each for each in METHODS if each.name == method)
    needs_torch = any(each.needs_torch or (each.takes_device and on_gpu) for each in rows)
    return needs_torch and not has_torch()


class Session:
    """The chosen volume, its result, and the work under way. Points are in world coordinates."""

    def __init__(self, settings: Settings, worker: Worker) -> None:
        self.settings, self.runner = settings, TaskRunner(worker)
        self.display, self.picker, self.bench = Display(settings), Picker(), Bench(settings)
        self.views = self.display.views
        self.editor: Editor | None = None
        self.live: Live | None = None
        self.review: Review | None = None
        self.label = 1
        """The chosen instrument."""
        self.subject: Subject | None = None
        """The chosen instrument, with what is measured from it, as of the last `update`."""
        self._loop: runs.EveryFrame | None = None
        self._editors: dict[ResultNodes, Editor] = {}
        self._snapshots: dict[ResultNodes, Snapshot] = {}
        self._volume_node: Node | None = None

    # What there is

    @property
    def nodes(self) -> ResultNodes | None:
        """Of the result on show."""
        return source.nodes if (source := self.live or self.editor) else None

    @property
    def draft(self) -> Draft | None:
        """The result on show, with its corrections."""
        return source.draft if (source := self.live or self.editor) else None

    @property
    def runners(self) -> list[TaskRunner]:
        """Of all work that may be under way."""
        return [self.runner, self.bench.runner, *([self.review.runner] if self.review else [])]

    @property
    def is_sequence(self) -> bool:
        """Whether the volume is a frame of a sequence."""
        return bool(self.settings.volume) and Frames(self.settings.volume).is_sequence

    @property
    def is_blind(self) -> bool:
        """Whether a blind review is under way, in which no method may be run."""
        return bool(self.review and self.review.folder.is_blind)

    @property
    def lacks_torch(self) -> bool:
        """Whether the chosen method or device needs PyTorch, and it is not installed."""
        return cannot_run(self.settings.method, self.settings.device)

    @property
    def stale_s(self) -> float | None:
        """The age of the result, if the echo has changed under it or a live stream has stopped."""
        nodes = self.nodes
        if nodes is None or nodes.frames.is_sequence or nodes not in self._snapshots:
            return None
        snapshot = self._snapshots[nodes]
        is_stale = self.live.is_stale if self.live else not snapshot.is_on_show
        return snapshot.age_s if is_stale else None

    def statuses(self) -> dict[int, Status]:
        """Say how far each instrument can be trusted.

        Returns:
            The status of each in the frame on show, by label, and of the chosen one if it is lost.
        """
        draft, nodes, label = self.draft, self.nodes, self.label
        if not (draft and nodes):
            return {}
        statuses = {each.label: status_of(each, draft) for each in draft.instruments}
        was_seen = label in self.live.labels_seen if self.live else nodes.part(f"Curve{label}")
        if was_seen and draft.provenance and label not in {*statuses, *draft.predicted}:
            statuses[label] = Status.LOST
        return statuses if self.stale_s is None else dict.fromkeys(statuses, Status.STALE)

    def line_world(self, label: int | None = None) -> np.ndarray | None:
        """Give an instrument's centreline.

        Args:
            label: The instrument's. By default the chosen one's.

        Returns:
            (n, 3) points from the tip on, or `None` if there is no such instrument.
        """
        label = label or self.label
        if not (self.nodes and self.draft and label in self.draft.labels):
            return None
        return to_world(self.draft.trace(label).instrument.centreline_ras, self.nodes.volume_node)

    def distance_to_target_mm(self) -> float | None:
        """Measure from the chosen instrument's tip to the target.

        Returns:
            The distance, or `None` if there is no instrument or no target.
        """
        targets, line = placed_points(self.settings.target, world=True), self.line_world()
        if line is None or not len(targets):
            return None
        return float(np.linalg.norm(targets[0] - line[0]))

    def nodes_in_use(self) -> list[Node | None]:
        """Those whose changes call for an `update`."""
        settings, nodes = self.settings, self.nodes
        results = [nodes.record_node, nodes.frames.browser, *nodes.outputs()] if nodes else []
        if screen := self.display.screen:
            results += [picture.view for picture in screen.pictures.both]
        return [
            settings.node(),
            settings.volume,
            settings.target,
            settings.pose,
            self.picker.node,
            *results,
        ]

    # Starting work

    def choose_volume(self, volume_node: Node | None) -> None:
        """Make a volume the input, and show it. That ends any run, and clears hint and region.

        Args:
            volume_node: A scalar volume or a sequence's proxy, or `None`.
        """
        is_new = volume_node is not self.settings.volume
        guides.choose_volume(self.settings, volume_node)
        self.update()
        if is_new and volume_node:
            if self.line_world() is None and not self.display.screen:
                self.views.restore()
            show_new_volume(volume_node)
            self._show_best()
            self.update()

    def choose_model(self, path: str | Path) -> None:
        """Use a model file, and switch to its method.

        Args:
            path: The file. An empty path means the shipped weights.

        Raises:
            ModelError: If the file is missing or damaged.
        """
        # Even a bad one is kept, so that no other model runs in its place.
        self.settings.model = path
        made_for = read_model(Path(path)).method if path else None
        if made_for not in (None, find_method(self.settings.method).model_name):
            self.settings.method = find_method(made_for).name
        self.settings.pin_method()

    def warm_up(self) -> None:
        """Have the worker load the method, unless it runs already."""
        if not (self.lacks_torch or self.runner.worker.process):
            self.runner.worker.submit(partial(tasks.warm_up, self.settings.options()))

    def segment(self, *, replace_corrections: bool = False) -> None:
        """Start segmenting the volume, or the frame on show. `wait` blocks until it is done.

        Args:
            replace_corrections: Whether a corrected result may be replaced. Undo brings it back.

        Raises:
            InputError: If there is no usable volume, or its result has corrections.
        """
        self.update()
        routine = runs.this_frame(*self._request(), replace_corrections=replace_corrections)
        self._start(self._then_show(routine))

    def segment_sequence(self) -> None:
        """Start tracking through all frames. Those with corrections are kept.

        Raises:
            InputError: If the volume is not a frame of a sequence.
        """
        self.update()
        loop = runs.EveryFrame(*self._request())
        self._start(self._then_show(loop.routine(), loop))
        self._loop = loop

    def start_live(self) -> None:
        """Segment the volume whenever it changes, until `cancel`.

        Raises:
            InputError: If no volume is chosen.
        """
        self.update()
        if self.settings.volume is None:
            raise InputError(_("Choose a 3D ultrasound volume."))
        live = Live(self.settings)
        self._start(live.routine())
        self.live = live

    def cancel(self) -> None:
        """End the run or the live mode.

        A run through a sequence first adds the frames that it has finished, so `wait` for it, or
        cancel again to drop them.
        """
        if (loop := self._loop) and loop.searched and not loop.is_stopping and self.runner.is_busy:
            loop.is_stopping = True
        else:
            self._abort()

    def write_report(self, path: str | Path) -> None:
        """Start writing a report: of a whole loop if it is all segmented, or else of this frame.

        Args:
            path: The page, whose name is its title. `measurements.csv` goes beside it.

        Raises:
            InputError: If there is no result, it is out of date, or a run is under way.
        """
        self.update()
        if self.runner.is_busy:
            raise InputError(_("Stop the run first, or wait for it."))
        if not (self.editor and self.subject) or self.stale_s is not None:
            raise InputError(_("Segment the volume first."))
        self._abort()
        page = Path(path).absolute()
        self.runner.start(writing_report(self.editor, self.subject.target_ras, page))

    def start_review(
        self, folder: str | Path, reader: str | None = None, *, blind: bool = False
    ) -> Review:
        """Start or resume the review of a folder.

        Args:
            folder: Of volumes and cine loops. Their truth is written beside them.
            reader: The name that is kept with each verdict. By default the user's login name.
            blind: Whether to hide the predictions, the truth and the other readers.

        Returns:
            The review, with its first case on show.

        Raises:
            InputError: If the folder holds no volumes, or its `review` folder is damaged.
        """
        cases = ReviewFolder(Path(folder).absolute(), reader, blind=blind)
        review = Review(cases, self.settings, self.runner.worker)
        self.stop_review()
        self._abort()
        review.open(review.name)
        self.review, self.settings.review_folder = review, folder
        self.update()
        return review

    def stop_review(self) -> None:
        """Save the edits, and take the case out of the scene."""
        if self.review:
            self.review.close()
            self.review.leave()
        self.review = None

    def close(self) -> None:
        """As Slicer ends, or the module is reloaded."""
        for runner in self.runners:
            runner.cancel()
        self.runner.worker.stop()
        if self.display.screen:
            self.views.restore()
        if self.review:
            self.review.keep_edits()
            self.review.leave()

    def editing(self) -> Editor:
        """Give the editor. If nothing was segmented yet, it gets an empty result to draw in.

        Returns:
            The editor of the result on show.

        Raises:
            InputError: If there is no usable volume, or the live mode is on.
        """
        self.update()
        if self.live:
            raise InputError(_("Stop the live mode to correct its result."))
        if self.review:
            return self.review.shown_case().editor
        if self.editor is None:
            view_of_node(self.settings.volume)
            self.editor = self._editor_of(
                ResultNodes.add(self.settings.volume, self.settings.output)
            )
        return self.editor

    # Views

    def align_views(self) -> None:
        """Turn the views to the chosen instrument. `views.restore` turns them back.

        Raises:
            InputError: If there is no instrument.
        """
        if (line := self.line_world()) is None:
            raise InputError(_("There is no instrument to turn the views to."))
        self.display.align(line, self.label)

    def show_screen(self) -> None:
        """Show the instrument in the rendered heart. `views.restore` brings the old layout back.

        Raises:
            InputError: If there is no usable volume.
        """
        self.update()
        view_of_node(self.settings.volume)
        self.display.open_screen(self.line_world(), self.label)
        self.update()

    def show_plot(self) -> None:
        """Show the plot of the tip through a sequence, and add its table if there is none.

        Raises:
            InputError: If the volume is not a frame of a sequence.
        """
        if not (nodes := self.editing().nodes).frames.is_sequence:
            raise InputError(_("Segment all frames first."))
        self._tabulate(adds=True)
        show_plot(nodes)

    def move_views(self) -> None:
        """To the chosen instrument: along it if they are aligned, or else to its tip."""
        self.display.move_to(self.line_world(), self.label)

    # Keeping up

    def poll(self) -> None:
        """Collect the worker's answers. Raises the error that ends a run."""
        for runner in self.runners:
            runner.poll()
        if self.live and self.runner.is_busy:
            self.live.check_age()

    def wait(self) -> None:
        """For scripts: block until all work but the live mode is done."""
        for runner in self.runners:
            if not self.live:
                runner.wait()
        self.update()

    def update(self, *, is_dragging: bool = False) -> None:
        """Catch up with the scene."""
        if self.live and self.live.nodes and self.live.snapshot:
            self._snapshots[self.live.nodes] = self.live.snapshot
        if not self.runner.is_busy:
            self.live = None
        if self.settings.volume is not self._volume_node:
            self._change_volume()
        guides.tie_target(self.settings)
        self._find_editor()
        self.display.hide_the_rest(self.nodes, is_live=bool(self.live))
        if not self.live:
            clear_live_marks(self.nodes, self.settings.pose)
        if self.editor:
            self.editor.is_dragging = is_dragging
            self.editor.sync()
        if self.review and not is_dragging:
            self.review.catch_up()
        self._settle_label()
        self._keep_views_on_it()
        self.picker.update()
        self._find_subject()
        self.display.update_screen(self.subject, self.line_world(), self.label)
        if self.nodes:
            self.display.mark_tips(self.nodes, self.statuses())
        if not is_dragging:
            self._tabulate()
            self.bench.update(self.editor.draft if self.editor else None)

    def _request(self) -> tuple[Node, tasks.Options, str]:
        settings = self.settings
        output = "segmentation" if self.review else settings.output
        return settings.volume, settings.options(settings.volume), output

    def _start(self, routine: Routine) -> None:
        if self.is_blind:
            raise InputError(_("A blind review shows no predictions."))
        self._abort()
        self.settings.pin_method()
        self.runner.start(routine)

    def _abort(self) -> None:
        self.runner.cancel()
        self.live = self._loop = None

    def _then_show(self, routine: Routine, loop: runs.EveryFrame | None = None) -> Routine:
        snapshot = self.settings.volume and Snapshot(self.settings.volume)
        yield from routine
        self.update()
        if self.nodes:
            self._snapshots[self.nodes] = snapshot
        self._show_best()
        self.update()
        self._tabulate(adds=bool(loop or self.display.tip_path))
        if loop and loop.error:
            raise loop.error

    def _tabulate(self, *, adds: bool = False) -> None:
        target_ras = self.subject.target_ras if self.subject else None
        self.display.tabulate(self.editor, self.label, target_ras, adds=adds)

    def _find_subject(self) -> None:
        """The last one stays while it holds, with all that it has worked out."""
        node, draft, last = self.settings.volume, self.draft, self.subject
        chosen = (
            draft.trace(self.label).instrument if draft and self.label in draft.labels else None
        )
        self.subject = subject = node and Subject(node, chosen, self.settings.target)
        if subject and not self.display.is_new("subject", subject.state) and last:
            self.subject = last

    def _show_best(self) -> None:
        if self.nodes and self.draft:
            self.label = self.draft.labels[0] if self.draft.labels else 1
            self.display.show_result(self.nodes, self.line_world(), self.label)

    def _change_volume(self) -> None:
        """What was under way for one volume does not apply to the next."""
        self._volume_node = self.settings.volume
        self._abort()
        self.picker.cancel()
        self.label, self.display.from_tip_mm = 1, 0.0
        self._editors = {n: e for n, e in self._editors.items() if is_present(n.record_node)}
        self._snapshots = {n: s for n, s in self._snapshots.items() if is_present(n.record_node)}
        if self._volume_node is None:
            self.display.leave_views()

    def _find_editor(self) -> None:
        review, self.editor = self.review, None
        if review and review.editor and not is_present(review.editor.nodes.volume_node):
            self.stop_review()  # the scene was closed
        if self.review:
            editor = self.review.editor
            self.editor = editor if editor and editor.nodes.is_usable else None
        else:
            nodes = None if self.live else ResultNodes.latest(self.settings.volume)
            self.editor = self._editor_of(nodes) if nodes else None

    def _editor_of(self, nodes: ResultNodes) -> Editor:
        if nodes not in self._editors:
            self._editors[nodes] = Editor(nodes)
        return self._editors[nodes]

    def _settle_label(self) -> None:
        """From frame to frame the choice stays, so a dropout never swaps one tip for another."""
        labels = self.draft.labels if self.draft else []
        if self.live:
            self.live.label = self.label
        elif labels and self.label not in labels and not self.is_sequence:
            self.label = labels[0]

    def _keep_views_on_it(self) -> None:
        case = self.review and self.editor and (self.editor, self.review.is_waiting)
        if self.display.show_case(case, self.settings.volume):
            self._show_best()
        frame = self.live.draft if self.live else self.nodes and self.nodes.frames.current
        if self.display.is_new("frame", frame) and (
            self.settings.follow_tip or self.display.screen
        ):
            self.move_views()
