"""Leads a reader through the cases of a folder, and has the worker predict ahead of them."""

from collections.abc import Iterator
from contextlib import suppress
from functools import partial

from slicer.i18n import tr as _

from ..annotation.agreement import compare_readers
from ..annotation.draft import Draft
from ..annotation.open_case import OpenCase
from ..annotation.review_folder import ReviewFolder
from ..annotation.worklist import AWAITING, Order, Status, Worklist
from ..io.verdicts import Entry, Kind
from ..utils.errors import CatheterSegError, InputError, NoSpacingError
from ..worker.client import Worker
from ..worker.review_tasks import describe_request, predict_case
from ..worker.runner import Part, Routine, TaskRunner
from .editor import Editor, Histories
from .settings import Settings
from .shown_case import ShownCase


class Review:
    """One reader's way through a folder. After a verdict, the next case that awaits one opens."""

    def __init__(self, folder: ReviewFolder, settings: Settings, worker: Worker) -> None:
        self.folder, self.worklist, self.runner = folder, Worklist(folder), TaskRunner(worker)
        self.name = self._first_name()
        """Of the case on show."""
        self.shown: ShownCase | None = None
        """`None` if the case could not be read."""
        self.failures: dict[str, str] = {}
        """Why a case could not be read or segmented."""
        self._settings = settings
        self._histories: dict[str, Histories] = {}
        self._request = ""
        self._predicted: set[str] = set()
        self._worst_frames: dict[str, int] = {}

    @property
    def editor(self) -> Editor | None:
        """Of the case on show."""
        return self.shown.editor if self.shown else None

    @property
    def is_waiting(self) -> bool:
        """For the prediction of a case that has nothing else to show."""
        return bool(self.shown and self.shown.is_waiting)

    @property
    def history(self) -> list[Entry]:
        """The entries on this case that the reader may see, oldest first."""
        return self.folder.entries(self.name)

    # Moving about

    def open(self, name: str) -> None:
        """Show a case: the reader's edits of it, or else its truth, or else its prediction.

        Args:
            name: Its file's, without the suffix. If that cannot be read, `failures` says why.

        Raises:
            InputError: If the folder has no such case.
        """
        if name not in self.folder.volume_paths:
            raise InputError(_("{} has no case '{}'.").format(self.folder.path, name))
        self.close()
        self.folder.go_to(name)
        self.name = name
        self.failures.pop(name, None)
        self._take_settings()
        self.worklist.refresh()
        self.worklist.refresh(name)
        try:
            self._show_case(OpenCase(self.folder, name))
        except NoSpacingError:  # without the command line's remedy
            self.failures[name] = _("{} does not state its voxel size.").format(
                self.folder.volume_paths[name]
            )
        except CatheterSegError as error:
            self.failures[name] = str(error)
        self._predict()

    def step(self, by: int) -> None:
        """Move through the worklist without a verdict. Edits are kept.

        Args:
            by: How many cases on, or back if it is negative. Past an end, nothing happens.
        """
        if name := self.worklist.neighbour(self.name, by):
            self.open(name)

    def sort_by(self, order: str) -> None:
        """Sort the worklist. To sort by doubt, the worker predicts every case that is open.

        Args:
            order: "name", "doubt", "disagreement", "status" or "reader".

        Raises:
            InputError: If a blind reader asks for an order that would show what others think.
        """
        if order not in list(Order):
            raise InputError(
                _("There is no order '{}'. Choose from: {}.").format(order, ", ".join(Order))
            )
        if order in (Order.DOUBT, Order.DISAGREEMENT):
            self._check_not_blind()
        self.worklist.order = Order(order)
        if order == Order.DISAGREEMENT:
            self.runner.start(self._comparing_readers())
        self._predict()

    # Verdicts

    def accept(self, *, tip_is_checked: bool = False, overrule: bool = False) -> None:
        """Give what is on show, in all frames, as the verdict. Other edits go to the history.

        Args:
            tip_is_checked: That the guessed tip of a case whose truth is a mask alone is right.
            overrule: Whether to replace a truth that has changed since the case was opened.

        Raises:
            InputError: If there is no instrument, a tip is unchecked, or the truth has changed.
        """
        shown = self.shown_case()
        drafts = shown.drafts_for_verdict()
        if not any(draft.traces for draft in drafts):
            raise InputError(
                _("There is no instrument to accept. Draw one, or mark the case empty.")
            )
        if shown.is_waiting:
            raise InputError(_("Some frames are still being segmented. Wait for them."))
        if shown.case.lacks_tip and not tip_is_checked:
            raise InputError(
                _("This case has a mask but no curve. Check its tip before accepting.")
            )
        shown.case.accept(drafts, overrule=overrule)
        self._go_on()

    def mark_empty(self, *, overrule: bool = False) -> None:
        """Give the verdict that no frame has an instrument. Edits go to the history.

        Args:
            overrule: Whether to replace a truth that has changed since the case was opened.

        Raises:
            InputError: If the truth has changed.
        """
        shown = self.shown_case()
        drafts = [draft.with_traces(()) for draft in shown.drafts_for_verdict()]
        shown.case.accept(drafts, overrule=overrule)
        shown.show(drafts)
        self._go_on()

    def skip(self) -> None:
        """Pass the case over. Its truth stays as it is, and edits are kept."""
        self.keep_edits()
        self.folder.skip(self.name, self.shown.case.note_activity() if self.shown else None)
        self._go_on()

    def withdraw(self) -> None:
        """Take back the reader's last verdict on this case, so that the truth before it returns.

        Raises:
            InputError: If there is none. One that is withdrawn stays in the history.
        """
        self.keep_edits()
        self.folder.withdraw(self.name)
        self.open(self.name)

    # Other versions of the case. Edits stay on disk while these are on show.

    def show_prediction(self) -> None:
        """Show what the method found.

        Raises:
            InputError: If there is no prediction yet, or the review is blind.
        """
        self._check_not_blind()
        if (drafts := self.shown_case().case.prediction) is None:
            raise InputError(_("This case has no prediction yet."))
        self._show_instead(drafts)

    def show_correction(self) -> None:
        """Show the reader's edits again, or else the truth."""
        self.keep_edits()
        shown = self.shown_case()
        shown.show(shown.case.latest())

    def restore(self, number: int) -> None:
        """Show an entry of the `history`. To make it the truth again, `accept` it.

        Args:
            number: The entry's.

        Raises:
            InputError: If there is no such entry, or it is only a skip or a withdrawal.
        """
        entry = next((each for each in self.history if each.number == number), None)
        if entry is None or entry.kind in (Kind.SKIPPED, Kind.WITHDRAWN):
            raise InputError(_("The history of this case has no entry {} to show.").format(number))
        self._show_instead(self.shown_case().case.read_entry(entry))

    # Keeping up

    def catch_up(self) -> None:
        """Save new edits, and predict again if the method, its model or its settings changed."""
        if self.shown:
            self.shown.catch_up()
            status = self.worklist.all_rows[self.name].status
            if self.shown.case.has_edits and status not in (Status.EDITED, Status.SKIPPED):
                self.worklist.refresh(self.name)
        if self._take_settings():
            if self.shown and self.shown.editor.nodes.is_usable:
                self.shown.case.load_prediction(self._request)
                self._offer_prediction(self.shown)
            self._predict()

    def keep_edits(self) -> None:
        """Save whatever has been changed."""
        if self.shown:
            self.shown.keep_edits()

    def close(self) -> None:
        """Take the case out of the scene. If its edits cannot be saved, it stays."""
        if self.shown:
            self.shown.close()
            self.worklist.refresh(self.name)
        self.shown = None

    def leave(self) -> None:
        """Stop predicting, and leave the case on show to other readers."""
        self.runner.cancel()
        with suppress(OSError):  # the folder may be gone, and the mark lapses anyway
            self.folder.go_to(self.name, is_open=False)

    def shown_case(self) -> ShownCase:
        """The case on show. Raises an `InputError` if its nodes are gone or have been moved."""
        if not (self.shown and self.shown.editor.nodes.is_usable):
            raise InputError(
                _("The case is not in the scene as it was read. Leave it and come back.")
            )
        return self.shown

    def _first_name(self) -> str:
        last = self.folder.current
        if last and last not in self.folder.taken_by_others():
            return last
        return self.worklist.next_open(None) or last or self.folder.names[0]

    def _show_case(self, case: OpenCase) -> None:
        case.load_prediction(self._request)
        self.shown = shown = ShownCase(
            case, self._settings, self._histories.setdefault(case.name, {})
        )
        shown.is_waiting = self._lacks_anything_to_show(case)
        is_disputed = self.worklist.all_rows[case.name].status is Status.TO_SETTLE
        if is_disputed or case.name in self._worst_frames:
            shown.show_readings(self.history)
        if case.name in self._worst_frames:
            shown.editor.nodes.frames.go_to(self._worst_frames[case.name])
        else:
            shown.editor.go_to_doubtful_frame()

    def _lacks_anything_to_show(self, case: OpenCase) -> bool:
        return not (self.folder.is_blind or case.prediction or case.has_edits or case.has_truth)

    def _show_instead(self, drafts: list[Draft]) -> None:
        shown = self.shown_case()
        shown.keep_edits()
        shown.show(drafts)
        shown.case.leave_edits()

    def _go_on(self) -> None:
        self.worklist.refresh()
        self.worklist.refresh(self.name)  # which a coarse clock on the disk could miss
        if name := self.worklist.next_open(self.name):
            self.open(name)

    def _check_not_blind(self) -> None:
        if self.folder.is_blind:
            raise InputError(_("A blind review shows neither predictions nor other readers."))

    # The worker

    def _take_settings(self) -> bool:
        """Say whether they ask for other predictions than before."""
        request = describe_request(self._settings.options())
        if is_new := request != self._request:
            self.runner.cancel()
            self._request, self._predicted = request, set()
            self.failures = {} if self.shown else self.failures
        return is_new

    def _predict(self) -> None:
        if not (self.runner.is_busy or self.folder.is_blind):
            self.runner.start(self._predicting())

    def _predicting(self) -> Routine:
        while name := next((n for n in self._names_to_predict() if n not in self.failures), None):
            drafts, path = None, self.folder.volume_paths[name]
            try:
                drafts = yield Part(partial(predict_case, path, self._settings.options()))
            except (CatheterSegError, OSError) as error:
                self.failures[name] = str(error)
            self._predicted.add(name)
            self.worklist.refresh(name)
            if name == self.name and self.shown:
                self.shown.case.prediction = drafts
                self._offer_prediction(self.shown)

    def _names_to_predict(self) -> Iterator[str]:
        """The case on show, then those that will probably come next, and then perhaps all."""
        if self.shown and self.shown.case.prediction is None:
            yield self.name
        worklist = self.worklist
        names = [worklist.next_open(self.name), worklist.neighbour(self.name, 1)]
        if worklist.order is Order.DOUBT:
            names += [row.name for row in worklist.all_rows.values() if row.status in AWAITING]
        for name in filter(None, names):
            rating = worklist.all_rows[name].rating
            if not (name in self._predicted or (rating and rating.request == self._request)):
                yield name

    def _offer_prediction(self, shown: ShownCase) -> None:
        """It never takes the place of a reader's work."""
        shown.keep_edits()
        if shown.editor.nodes.is_usable and not (shown.case.has_edits or shown.case.has_truth):
            shown.show(shown.case.latest())
            shown.editor.forget_history()
            shown.editor.go_to_doubtful_frame()
        shown.is_waiting = (
            self._lacks_anything_to_show(shown.case) and self.name not in self.failures
        )

    def _comparing_readers(self) -> Routine:
        pairs = yield Part(partial(compare_readers, self.folder.path))
        self._worst_frames = {pair.case: pair.frame for pair in reversed(pairs)}
        self.worklist.worst_first = names = list(dict.fromkeys(pair.case for pair in pairs))
        self.worklist.refresh()
        unsettled = (n for n in names if self.worklist.all_rows[n].status is Status.TO_SETTLE)
        self.open(next(unsettled, names[0]))
