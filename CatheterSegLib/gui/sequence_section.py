"""Correcting a cine loop: from frame to frame, to those in doubt, and along a track."""

from slicer.i18n import tr as _

from ..utils.errors import InputError
from .section import Section


class SequenceSection(Section):
    """The part of "Correct" that is shown for a sequence."""

    def set_up(self) -> None:
        """Connect the buttons."""
        self.on_click(self.ui.previousFrameButton, lambda: self._step(-1))
        self.on_click(self.ui.nextFrameButton, lambda: self._step(1))
        self.on_click(self.ui.doubtButton, self._go_to_doubt)
        self.on_click(self.ui.carryButton, self._carry)

    def refresh(self) -> None:
        """Say which frame is on show."""
        ui, editor = self.ui, self.session.editor
        frames = editor.nodes.frames if editor else None
        ui.trackFrame.visible = ui.trackFrame.enabled = bool(frames and frames.is_sequence)
        if frames:
            ui.frameLabel.text = _("Frame {} of {}").format(frames.index + 1, len(frames.names))

    def _step(self, by: int) -> None:
        frames = self.session.editing().nodes.frames
        frames.go_to(frames.index + by)
        self._show_instrument()

    def _go_to_doubt(self) -> None:
        self.session.editing().go_to_doubtful_frame()
        self._show_instrument()

    def _show_instrument(self) -> None:
        self.session.update()
        self.session.move_views()

    def _carry(self) -> None:
        if not self.session.editing().carry(self.session.label):
            raise InputError(
                _("No other frame changed. Correct the instrument here, then carry it.")
            )
