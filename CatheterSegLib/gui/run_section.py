"""The input, the buttons that start a run, and its progress."""

import qt
import slicer
from slicer.i18n import tr as _

from ..scene.frames import Frames
from ..scene.loading import add_file, add_sample
from ..scene.nodes import Node
from ..scene.session import Session
from ..scene.views import show_new_volume
from ..utils.errors import InputError, NoCalibrationError, NoSpacingError
from .section import Section, show_step
from .torch_install import offer_torch_install

_VOLUME = "vtkMRMLScalarVolumeNode"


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
            ui.inputSelector, _VOLUME, lambda: self.settings.volume, session.choose_volume
        )
        self.on_click(ui.openButton, self._open_file)
        self.on_click(ui.sampleButton, lambda: self._show(add_sample()))
        self.on_click(ui.applyButton, lambda: segment_after_asking(session))
        self.on_click(ui.sequenceButton, session.segment_sequence)
        self.on_click(
            ui.liveButton, lambda: session.cancel() if session.live else session.start_live()
        )
        self.on_click(ui.cancelButton, session.cancel)
        self.on_click(ui.installButton, self._install_torch)
        self.on_click(ui.classicButton, self._use_classic)

    def offer_new_volume(self) -> None:
        """While no input is chosen, a volume that comes into the scene becomes it."""
        volumes = [
            node
            for node in slicer.util.getNodesByClass(_VOLUME)
            if node.GetClassName() == _VOLUME and not node.GetHideFromEditors()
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
            return _("Install PyTorch, or use the classic method.")
        if self.session.runner.is_busy:
            return _("A run is under way.")
        return ""

    def _open_file(self) -> None:
        parent, title = self.ui.openButton, _("Open echo file")
        if path := qt.QFileDialog.getOpenFileName(parent, title):
            try:
                self._load(path)
            except NoCalibrationError:
                question = _("This is a tracked sweep. Open its calibration: PLUS XML or a matrix")
                if not (calibration := qt.QFileDialog.getOpenFileName(parent, question)):
                    raise InputError(_("A tracked sweep needs its probe's calibration.")) from None
                self._load(path, calibration=calibration)
            except NoSpacingError:
                question = _(
                    "The file states no voxel size that can be trusted. "
                    "Give it in mm, as 0.5 or 0.5 0.5 0.7:"
                )
                if answer := qt.QInputDialog.getText(parent, title, question):
                    self._load(path, _spacing_mm(answer))

    def _load(
        self, path: str, spacing_mm: list[float] | None = None, calibration: str | None = None
    ) -> None:
        with slicer.util.WaitCursor():
            self._show(add_file(path, spacing_mm, calibration))
        if browser := Frames(self.settings.volume).browser:
            slicer.modules.sequences.showSequenceBrowser(browser)

    def _show(self, volume_node: Node) -> None:
        self.session.choose_volume(volume_node)
        show_new_volume(volume_node)

    def _install_torch(self) -> None:
        self.session.runner.worker.stop()  # it would not see the new package
        offer_torch_install()

    def _use_classic(self) -> None:
        self.settings.method, self.settings.model = "classic", ""
        if self.settings.volume and not self.session.review:  # which predicts again by itself
            segment_after_asking(self.session)


def _spacing_mm(text: str) -> list[float]:
    """One number for all axes, or three. A decimal comma will do."""
    try:
        numbers = [float(word.rstrip(",").replace(",", ".")) for word in text.split()]
    except ValueError:
        raise InputError(_("Give one voxel size, or three with spaces between them.")) from None
    return 3 * numbers if len(numbers) == 1 else numbers
