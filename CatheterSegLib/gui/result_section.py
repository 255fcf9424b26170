"""The measurements, what made them, the choice of instrument, and undo."""

from slicer.i18n import tr as _

from ..annotation.draft import Draft
from ..core.result import Instrument, instrument_name
from ..core.stretches import total_mm
from ..inference.search import is_only_hinted
from ..scene.status import Status
from .section import Section
from .wording import stale_words


class ResultSection(Section):
    """What is shown under the Segment button."""

    def set_up(self) -> None:
        """Connect the list of instruments, Undo and Redo."""
        session = self.session
        self.mirror_choice(
            self.ui.instrumentComboBox, self._names, lambda: session.label, self._choose
        )
        self.on_click(self.ui.nextInstrumentButton, self._choose_next)
        self.on_click(self.ui.undoButton, lambda: session.editing().undo())
        self.on_click(self.ui.redoButton, lambda: session.editing().redo())

    def refresh(self) -> None:
        """Show the measurements of the frame on show."""
        ui, draft, editor = self.ui, self.session.draft, self.session.editor
        ui.resultLabel.text = self._measurements(draft) if draft else ""
        ui.provenanceLabel.text = _provenance(draft) if draft and draft.provenance else ""
        ui.resultFrame.visible = draft is not None
        has_others = any(label != self.session.label for label in self._names())
        ui.instrumentComboBox.visible = has_others
        ui.nextInstrumentButton.visible = ui.nextInstrumentButton.enabled = has_others
        ui.undoButton.enabled = bool(editor and editor.history.past)
        ui.redoButton.enabled = bool(editor and editor.history.future)

    def _names(self) -> dict[int, str]:
        labels = self.session.draft.labels if self.session.draft else []
        return {label: instrument_name(label) for label in labels}

    def _choose(self, label: int) -> None:
        self.session.label = label
        self.session.move_views()

    def _choose_next(self) -> None:
        labels = sorted(self._names())
        self._choose(next((label for label in labels if label > self.session.label), labels[0]))

    def _measurements(self, draft: Draft) -> str:
        corrected = draft.corrected_labels
        label, stale_s = self.session.label, self.session.stale_s
        lines = [] if stale_s is None else [_("This result is {}.").format(stale_words(stale_s))]
        if label in draft.labels:
            lines.append(self._describe(draft.trace(label).instrument, label in corrected, draft))
        elif self.session.statuses().get(label) is Status.LOST:
            lines.append(_("{} is lost: it is not in this frame.").format(instrument_name(label)))
        elif not draft.traces:
            lines.append(self._why_none(draft))
        if others := [instrument_name(each) for each in draft.labels if each != label]:
            lines.append(_("Also in view: {}").format(", ".join(others)))
        return "\n".join(lines)

    def _why_none(self, draft: Draft) -> str:
        if draft.corrected_labels:
            return _("No instrument is left.")
        if not draft.provenance:
            return (
                _("No instrument. Draw any under Correct.")
                if self.session.review
                else _("Not segmented yet.")
            )
        if draft.candidates:
            return _("No instrument found. Under Correct, try a rejected candidate or draw it.")
        return _("No instrument found. If there is one, draw it under Correct.")

    def _describe(self, instrument: Instrument, is_corrected: bool, draft: Draft) -> str:
        line = self.session.line_world(instrument.label)
        assert line is not None
        if is_corrected:
            basis = _("edited")
        elif not draft.provenance:
            basis = _("as labelled")
        elif instrument.is_bridged:
            basis = _("not seen in this frame")
        else:
            basis = _("confidence {:.2f}").format(instrument.confidence)
            if is_only_hinted(instrument, draft.provenance):
                basis = _("{}. Only the hint chose it").format(basis)
        if instrument.marked_mm and not instrument.is_bridged:
            basis = _("{:.1f} mm marked unseen, {}").format(total_mm(instrument.marked_mm), basis)
        if instrument.gaps_mm:
            basis = _("{:.1f} mm of gaps, {}").format(total_mm(instrument.gaps_mm), basis)
        tip = ", ".join(f"{mm:.1f}" for mm in line[0])
        where = _("{name}: tip at RAS ({tip}) mm")
        if instrument.tip_is_out_of_view:
            where = _("{name}: tip out of view, first seen at RAS ({tip}) mm")
        elif instrument.is_tip_doubtful:
            where = _("{name}: tip in doubt, perhaps at RAS ({tip}) mm. Check both ends")
        size = _("Length {length:.1f} mm, echo diameter {diameter:.1f} mm, {basis}")
        return f"{where}\n{size}".format(
            name=instrument_name(instrument.label),
            tip=tip,
            length=instrument.length_mm,
            diameter=2 * instrument.radius_mm,
            basis=basis,
        )


def _provenance(draft: Draft) -> str:
    record = draft.provenance
    model = f" ({record['model']['file']})" if record["model"] else ""
    return _("Ran {method}{model} on {device}. {reason}").format(
        method=record["method"],
        model=model,
        device=record["settings"]["device"],
        reason=record.get("device_reason", ""),
    )
