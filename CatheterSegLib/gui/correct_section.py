"""The buttons that correct a result."""

from collections.abc import Callable

import numpy as np
import slicer
from slicer.i18n import tr as _

from ..io.segmentations import segment_id
from ..scene.editor import Editor
from .section import Section


class CorrectSection(Section):
    """The section "Correct"."""

    def set_up(self) -> None:
        """Connect each button to its edit."""
        ui, session = self.ui, self.session
        editing = session.editing
        self._candidate = 0
        self._was_running = False
        swap = _("Swap its ends in the other frames of its track too?")
        delete = _("Delete it in the other frames of its track too?")
        self.on_click(ui.swapButton, lambda: self._edit_track(Editor.swap_ends, swap))
        self.on_click(ui.deleteButton, lambda: self._edit_track(Editor.delete, delete))
        self.on_pick(ui.tipButton, 1, lambda point: editing().set_tip(session.label, point))
        self.on_pick(ui.tailButton, 1, lambda point: editing().set_tail(session.label, point))
        self.on_pick(ui.drawButton, 2, self._draw)
        self.on_pick(ui.joinButton, 1, self._join)
        self.on_pick(ui.splitButton, 1, lambda point: editing().split(session.label, point))
        self.on_pick(ui.unseenButton, 2, lambda *ends: editing().mark_unseen(session.label, *ends))
        self.on_click(ui.seenButton, lambda: editing().mark_seen(session.label))
        self.on_click(ui.outOfViewButton, self._toggle_out_of_view)
        self.on_click(ui.addCandidateButton, lambda: self._use_candidate(None))
        self.on_click(ui.replaceButton, lambda: self._use_candidate(session.label))
        self.on_click(ui.segmentEditorButton, self._open_segment_editor)
        self.on_click(ui.redrawButton, lambda: editing().redraw_mask(session.label))
        self.on_click(ui.refitButton, self._refit)
        self.mirror_choice(
            ui.candidateComboBox,
            self._candidates,
            lambda: self._candidate,
            lambda index: setattr(self, "_candidate", index),
        )

    def refresh(self) -> None:
        """Enable the edits that apply to the chosen instrument."""
        ui, session, candidates = self.ui, self.session, self._candidates()
        labels = session.editor.draft.labels if session.editor else []
        for name in (
            "swap",
            "delete",
            "tip",
            "tail",
            "split",
            "unseen",
            "outOfView",
            "replace",
            "redraw",
        ):
            getattr(ui, f"{name}Button").enabled = session.label in labels
        instruments = session.editor.draft.instruments if session.editor else ()
        chosen = next((each for each in instruments if each.label == session.label), None)
        ui.joinButton.enabled = bool(chosen) and len(labels) > 1
        ui.seenButton.enabled = bool(chosen and chosen.unseen_mm)
        ui.outOfViewButton.checked = bool(chosen and chosen.tip_is_out_of_view)
        ui.drawButton.enabled = bool(self.settings.volume and not session.live)
        ui.segmentEditorButton.enabled = ui.drawButton.enabled
        ui.refitButton.enabled = session.editor is not None
        ui.candidateFrame.visible = bool(candidates)
        if self._candidate not in candidates:
            self._candidate = 0
        if self._was_running and not session.runner.is_busy and session.editor and not labels:
            ui.correctSection.collapsed = False
        self._was_running = session.runner.is_busy

    def _candidates(self) -> dict[int, str]:
        text = _("{length:.0f} mm, confidence {confidence:.2f}")
        candidates = self.session.editor.draft.candidates if self.session.editor else ()
        return {
            index: text.format(length=each.length_mm, confidence=each.confidence)
            for index, each in enumerate(candidates)
        }

    def _edit_track(self, edit: Callable[[Editor, int], None], question: str) -> None:
        editor, label = self.session.editing(), self.session.label
        has_track = sum(label in draft.labels for draft in editor.drafts()) > 1
        editor.nodes.frames.stop()
        edit(editor, label)
        if has_track and slicer.util.confirmYesNoDisplay(question):
            editor.carry(label)

    def _join(self, point: np.ndarray) -> None:
        editor, label = self.session.editing(), self.session.label
        editor.join(label, editor.label_at(point, but=label))

    def _toggle_out_of_view(self) -> None:
        editor, label = self.session.editing(), self.session.label
        was_out = editor.draft.trace(label).instrument.tip_is_out_of_view
        editor.mark_tip(label, is_out_of_view=not was_out)

    def _draw(self, tip: np.ndarray, tail: np.ndarray) -> None:
        editor = self.session.editing()
        editor.draw(tip, tail)
        self.session.label = editor.draft.labels[-1]

    def _use_candidate(self, instead_of: int | None) -> None:
        editor = self.session.editing()
        editor.use_candidate(self._candidate, instead_of)
        self.session.label = instead_of or editor.draft.labels[-1]
        self.session.move_views()

    def _open_segment_editor(self) -> None:
        editor = self.session.editing()
        self.settings.output = "segmentation"
        editor.nodes.change_output(self.settings.output)
        slicer.util.selectModule("SegmentEditor")
        widget = slicer.util.getModuleWidget("SegmentEditor").editor
        widget.setSegmentationNode(editor.nodes.mask_node)
        widget.setSourceVolumeNode(editor.nodes.volume_node)
        if self.session.label in editor.draft.labels:
            widget.setCurrentSegmentID(segment_id(self.session.label))

    def _refit(self) -> None:
        editor = self.session.editing()
        if self.session.label in editor.draft.labels:
            editor.refit(self.session.label)
        question = _("Make an instrument of each segment that you have added?")
        if editor.other_segments() and slicer.util.confirmOkCancelDisplay(question):
            editor.adopt_other_segments()
