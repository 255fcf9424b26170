"""Going through a folder of cases, and giving verdicts."""

from collections.abc import Callable
from datetime import datetime
from functools import partial
from html import escape

import slicer
from slicer.i18n import tr as _

from ..annotation.open_case import StaleVerdictError
from ..annotation.worklist import REVIEWED, Status
from ..io.verdicts import Entry, Kind, in_force
from ..scene.frames import Frames
from ..scene.review import Review
from .section import Section, colour_chip
from .worklist_section import status_words


class ReviewSection(Section):
    """The section "Review a folder", apart from its list of cases."""

    def set_up(self) -> None:
        """Connect the buttons and the case's history."""
        ui = self.ui
        self._browser = None
        self._entry: int | None = None
        self.mirror_folder(ui.folderEdit)
        self.mirror_choice(
            ui.historyComboBox, self._entries, lambda: self._entry, partial(setattr, self, "_entry")
        )
        self.on_click(ui.reviewButton, self._start_or_stop)
        self.on_click(ui.previousButton, lambda: self.review.step(-1))
        self.on_click(ui.nextButton, lambda: self.review.step(1))
        self.on_click(ui.acceptButton, self._accept)
        self.on_click(ui.emptyButton, self._mark_empty)
        self.on_click(ui.skipButton, lambda: self.review.skip())
        self.on_click(ui.predictionButton, lambda: self.review.show_prediction())
        self.on_click(ui.correctionButton, lambda: self.review.show_correction())
        self.on_click(ui.entryButton, lambda: self.review.restore(self._entry or 0))
        self.on_click(ui.withdrawButton, lambda: self.review.withdraw())

    def refresh(self) -> None:
        """Show where the review stands."""
        ui, review = self.ui, self.session.review
        ui.folderEdit.enabled = ui.readerEdit.enabled = ui.blindCheckBox.enabled = review is None
        ui.reviewButton.enabled = bool(review or self.settings.review_folder)
        ui.reviewButton.text = _("Stop") if review else _("Start")
        ui.caseFrame.visible = review is not None
        if review is None:
            return
        ui.readerEdit.text, ui.blindCheckBox.checked = review.folder.reader, review.folder.is_blind
        case = review.shown.case if review.shown and self.session.editor else None
        ui.previousButton.enabled = review.worklist.neighbour(review.name, -1) is not None
        ui.nextButton.enabled = review.worklist.neighbour(review.name, 1) is not None
        ui.acceptButton.enabled = ui.emptyButton.enabled = bool(case) and not review.is_waiting
        ui.predictionButton.enabled = bool(case and case.prediction)
        ui.correctionButton.enabled = bool(case and (case.has_edits or case.has_truth))
        ui.historyFrame.visible = bool(entries := self._entries())
        self._entry = self._entry if self._entry in entries else next(iter(entries), None)
        ui.withdrawButton.enabled = review.folder.last_own_verdict(review.name) is not None
        ui.reviewLabel.text = _status(review)
        ui.readerLegend.text = legend = _legend(review)
        ui.readerLegend.visible = bool(legend)
        self._offer_playback()

    def _offer_playback(self) -> None:
        browser = Frames(self.settings.volume).browser if self.session.editor else None
        if browser and browser is not self._browser:
            slicer.modules.sequences.showSequenceBrowser(browser)
        self._browser = browser

    def _entries(self) -> dict[int, str]:
        """Those that hold something to show, newest first."""
        history = self.session.review.history if self.session.review else []
        kept = in_force(history)
        return {
            entry.number: _describe(entry, is_withdrawn=entry not in kept)
            for entry in reversed(history)
            if entry.kind not in (Kind.SKIPPED, Kind.WITHDRAWN)
        }

    def _start_or_stop(self) -> None:
        ui = self.ui
        if self.session.review:
            self.session.stop_review()
        else:
            reader, blind = ui.readerEdit.text, ui.blindCheckBox.checked
            self.session.start_review(self.settings.review_folder, reader=reader, blind=blind)
            ui.correctSection.collapsed = False

    def _accept(self) -> None:
        shown = self.review.shown_case()
        drafts, questions = shown.drafts_for_verdict(), []
        if 0 < (empty := sum(not draft.traces for draft in drafts)) < len(drafts):
            text = _("{empty} of the {count} frames have no instrument. Accept them as empty?")
            questions.append(text.format(empty=empty, count=len(drafts)))
        if empty < len(drafts) and shown.case.lacks_tip:
            questions.append(
                _("This case came without a tip. Is the red point at the catheter's tip?")
            )
        if empty < len(drafts) and shown.case.would_set_aside(drafts):
            questions.append(
                _("This is not your correction. Accept it anyway? The history keeps yours.")
            )
        if all(map(slicer.util.confirmOkCancelDisplay, questions)):
            _give_verdict(partial(self.review.accept, tip_is_checked=True))

    def _mark_empty(self) -> None:
        shown = self.review.shown_case()
        drafts = shown.drafts_for_verdict()
        has_work = any(draft.corrected_labels & set(draft.labels) for draft in drafts)
        question = _("This case has an instrument that was drawn or corrected. Mark it as empty?")
        if not has_work or slicer.util.confirmOkCancelDisplay(question):
            _give_verdict(self.review.mark_empty)


def _give_verdict(give: Callable[..., None]) -> None:
    try:
        give()
    except StaleVerdictError as error:
        question = _("{} Replace theirs with yours? The history keeps both.")
        plain = str(error).replace("<", "&lt;")  # a message box shows what looks like HTML as HTML
        if not slicer.util.confirmOkCancelDisplay(question.format(plain)):
            raise
        give(overrule=True)


def _describe(entry: Entry, *, is_withdrawn: bool) -> str:
    words = {**status_words(), Kind.FOUND: _("truth from elsewhere"), Kind.SET_ASIDE: _("edits")}
    parts = [
        entry.reader,
        words[entry.kind],
        _("blind") if entry.is_blind else "",
        _("withdrawn") if is_withdrawn else "",
        datetime.fromisoformat(entry.time).astimezone().strftime("%Y-%m-%d %H:%M"),
        _("{:.0f} s").format(entry.seconds) if entry.seconds else "",
    ]
    return ", ".join(filter(None, parts))


def _legend(review: Review) -> str:
    colours = review.shown.overlay.colours if review.shown and review.shown.overlay else {}
    return " &nbsp; ".join(colour_chip(colour) + escape(name) for name, colour in colours.items())


def _status(review: Review) -> str:
    worklist, case = review.worklist, review.shown.case if review.shown else None
    counts = _("{done} of {count} cases reviewed, {skipped} skipped, {disputed} to settle.").format(
        done=worklist.count(*REVIEWED),
        count=len(worklist.all_rows),
        skipped=worklist.count(Status.SKIPPED),
        disputed=worklist.count(Status.TO_SETTLE),
    )
    other = review.folder.taken_by_others().get(review.name)
    lines = [
        counts,
        review.is_waiting and _("Segmenting this case..."),
        other and _("{} has this case open too.").format(other),
        case
        and case.lacks_tip
        and _("This case has a mask but no curve, so the tip is a guess. Check it."),
        case and case.has_edits and _("Your edits are kept, but not accepted yet."),
        review.failures.get(review.name),
    ]
    return "\n".join(str(line) for line in lines if line)
