"""The input, the buttons that start a run, and its progress."""

import qt
import slicer
from slicer.i18n import tr as _

from ..methods.registry import METHODS
from ..scene.loading import add_sample
from ..scene.nodes import Node
from ..scene.session import Session
from .opening import open_echo
from .section import Section, show_step

# A colour export is a vector volume.
_VOLUMES = ["vtkMRMLScalarVolumeNode", "vtkMRMLVectorVolumeNode"]


def segment_after_asking(session: Session) -> None:
    """Segment the volume, but replace corrections only after a yes."""
    nodes = session.editor and session.editor.nodes
    is_corrected = bool(nodes and nodes.is_corrected())
    question = _("Replace your corrections with a new result? Undo brings them back.")
    if not is_corrected or slicer.util.confirmOkCancelDisplay(question):
        session.segment(replace_corrections=is_corrected)


class RunSection(Section):
    """The top of the panel."""

    def set_up(self) -> None:
        """Connect the input selector and the buttons."""
        ui, session = self.ui, self.session
        self._offered: Node | None = None
        self.mirror_node(
            ui.inputSelector, _VOLUMES, lambda: self.settings.volume, session.choose_volume
        )
        self.on_click(ui.openButton, self._open_file)
        self.on_click(ui.sampleButton, lambda: session.choose_volume(add_sample()))
        self.on_click(ui.applyButton, lambda: segment_after_asking(session))
        self.on_click(ui.sequenceButton, session.segment_sequence)
        self.on_click(
            ui.liveButton, lambda: session.cancel() if session.live else session.start_live()
        )
        self.on_click(ui.cancelButton, session.cancel)
        self.on_click(ui.installButton, self.install_torch)
        self.on_click(ui.fallbackButton, self._use_fallback)

    def offer_new_volume(self) -> None:
        """While no input is chosen, a volume that comes into the scene becomes it."""
        volumes = [
            node
            for node in slicer.util.getNodesByClass("vtkMRMLVolumeNode")
            if node.GetClassName() in _VOLUMES and not node.GetHideFromEditors()
        ]
        newest = volumes[-1] if volumes else None
        if not (self.settings.volume or self.session.review) and newest is not self._offered:
            self.session.choose_volume(newest)
        self._offered = newest

    def refresh(self) -> None:
        """Enable the buttons, or say in a tooltip what is missing."""
        ui, session = self.ui, self.session
        obstacle = self._obstacle()
        for widget in (ui.inputSelector, ui.openButton, ui.sampleButton):
            widget.enabled = not session.review
        ui.applyButton.enabled = ui.sequenceButton.enabled = not obstacle
        ui.applyButton.toolTip = obstacle or _("Find catheters and guidewires in the volume.")
        ui.applyButton.text = _("Segment this frame") if session.is_sequence else _("Segment")
        ui.sequenceButton.visible = session.is_sequence
        ui.liveButton.enabled = bool(session.live) or not (obstacle or session.review)
        ui.liveButton.checked = bool(session.live)
        ui.fallbackButton.text = _("Use {}").format(_fallback())
        ui.torchFrame.visible = session.lacks_torch and not session.is_blind
        ui.progressFrame.visible = session.runner.is_busy and not session.live

    def show_progress(self) -> None:
        """Move the bar of the run."""
        show_step(self.ui.progressBar, self.session.runner.step)

    def _obstacle(self) -> str:
        if self.settings.volume is None:
            return _("Load a 3D ultrasound volume first: open a file, or the sample.")
        if self.session.is_blind:
            return _("A blind review shows no predictions.")
        if self.session.lacks_torch:
            return _("Install PyTorch, or use {} on the CPU.").format(_fallback())
        if self.session.runner.is_busy:
            return _("A run is under way.")
        return ""

    def _open_file(self) -> None:
        path = qt.QFileDialog.getOpenFileName(self.ui.openButton, _("Open echo file"))
        if path and (volume_node := open_echo(path)):
            self.session.choose_volume(volume_node)

    def _use_fallback(self) -> None:
        settings = self.settings
        if settings.method != _fallback():
            settings.method, settings.model = _fallback(), ""
        settings.device = "auto"
        if self.settings.volume and not self.session.review:  # which predicts again by itself
            segment_after_asking(self.session)


def _fallback() -> str:
    """The best method that runs on what Slicer has."""
    return next(each.name for each in METHODS if each.is_shipped and not each.needs_torch)
