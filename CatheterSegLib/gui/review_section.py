"""Going through a folder of cases."""

import slicer
from slicer.i18n import tr as _

from ..annotation.review_folder import Verdict
from ..scene.review import Review
from ..utils.errors import InputError
from .section import Section


class ReviewSection(Section):
    """The section "Review a folder"."""

    def set_up(self) -> None:
        """Connect the buttons and the list of cases."""
        ui = self.ui
        self.mirror_folder(ui.folderEdit)
        self.mirror_choice(
            ui.caseComboBox,
            self._cases,
            lambda: self.session.review and self.session.review.name,
            lambda name: self._review.open(name),
        )
        self.on_click(ui.reviewButton, self._start_or_stop)
        self.on_click(ui.previousButton, lambda: self._review.step(-1))
        self.on_click(ui.nextButton, lambda: self._review.step(1))
        self.on_click(ui.acceptButton, self._accept)
        self.on_click(ui.emptyButton, self._mark_empty)
        self.on_click(ui.skipButton, lambda: self._review.skip())
        self.on_click(ui.predictionButton, lambda: self._review.show_prediction())
        self.on_click(ui.correctionButton, lambda: self._review.show_correction())

    def refresh(self) -> None:
        """Show where the review stands."""
        ui, review = self.ui, self.session.review
        ui.folderEdit.enabled = review is None
        ui.reviewButton.enabled = bool(review or self.settings.review_folder)
        ui.reviewButton.text = _("Stop") if review else _("Start")
        ui.caseFrame.visible = review is not None
        if review is None:
            return
        folder, name, is_open = review.folder, review.name, self.session.editor is not None
        ui.previousButton.enabled = folder.neighbour(-1) is not None
        ui.nextButton.enabled = folder.neighbour(1) is not None
        ui.acceptButton.enabled = ui.emptyButton.enabled = is_open and not review.is_waiting
        ui.predictionButton.enabled = is_open and folder.has_prediction(name)
        ui.correctionButton.enabled = is_open and (folder.has_edits(name) or folder.has_truth(name))
        ui.reviewLabel.text = _status(review)

    @property
    def _review(self) -> Review:
        if self.session.review is None:
            raise InputError(_("Start a review first."))
        return self.session.review

    def _cases(self) -> dict[str, str]:
        if self.session.review is None:
            return {}
        words = {
            Verdict.ACCEPTED: _("accepted"),
            Verdict.CORRECTED: _("corrected"),
            Verdict.EMPTY: _("empty"),
            Verdict.SKIPPED: _("skipped"),
        }
        names, settled = self._review.folder.names, self._review.folder.settled()
        return {n: f"{n} ({words[settled[n]]})" if n in settled else n for n in names}

    def _start_or_stop(self) -> None:
        if self.session.review:
            self.session.stop_review()
        else:
            self.session.start_review(self.settings.review_folder)
            self.ui.correctSection.collapsed = False

    def _accept(self) -> None:
        review = self._review
        question = _("This case came without a tip. Is the red point at the catheter's tip?")
        must_ask = review.folder.lacks_tip(review.name) and self.session.line_world() is not None
        if not must_ask or slicer.util.confirmOkCancelDisplay(question):
            review.accept(tip_is_checked=must_ask)

    def _mark_empty(self) -> None:
        draft = self.session.draft
        question = _("This case has an instrument that was drawn or corrected. Discard it?")
        has_work = draft and draft.corrected_labels & set(draft.labels)
        if not has_work or slicer.util.confirmOkCancelDisplay(question):
            self._review.mark_empty()


def _status(review: Review) -> str:
    folder = review.folder
    done = len(folder.settled())
    lines = [_("{done} of {count} cases reviewed.").format(done=done, count=len(folder.names))]
    if review.is_waiting:
        lines.append(_("Segmenting this case..."))
    if folder.lacks_tip(review.name):
        lines.append(_("This case has a mask but no curve, so the tip is a guess. Check it."))
    if folder.has_edits(review.name):
        lines.append(_("Your edits are kept, but not accepted yet."))
    if review.name in review.failures:
        lines.append(review.failures[review.name])
    return "\n".join(lines)
