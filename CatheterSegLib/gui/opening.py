"""Opening an echo file, from the panel or as it is dropped on Slicer."""

from __future__ import annotations

from contextlib import suppress
from pathlib import Path

import qt
import slicer
from slicer.i18n import tr as _

from ..io.signatures import is_dicom
from ..utils.errors import InputError, NoCalibrationError, NoSpacingError
from ..utils.lazy import Lazy


def is_for_us(path: Path) -> bool:
    """Whether Slicer's own readers would refuse or misread it. It is asked of every file."""
    with suppress(OSError, InputError):
        if path.suffix.lower() == ".mat":  # as ITK's transforms are named too
            with path.open("rb") as file:
                return file.read(6) == b"MATLAB"
        return path.suffix.lower() == ".npy" or (
            is_dicom(path) and Lazy("io.philips:is_cartesian")(path)
        )
    return False


def open_echo(path: str) -> slicer.vtkMRMLScalarVolumeNode | None:
    """Add a file to the scene and show it. Ask for what it lacks; `None` if no answer is given."""
    parent = slicer.util.mainWindow()
    try:
        return _load(path)
    except NoCalibrationError:
        question = _("This is a tracked sweep. Open its calibration: PLUS XML or a matrix")
        if not (calibration := qt.QFileDialog.getOpenFileName(parent, question)):
            raise InputError(_("A tracked sweep needs its probe's calibration.")) from None
        return _load(path, calibration=calibration)
    except NoSpacingError:
        question = _(
            "The file states no voxel size that can be trusted. "
            "Give it in mm, as 0.5 or 0.5 0.5 0.7:"
        )
        answer = qt.QInputDialog.getText(parent, _("Open echo file"), question)
        return _load(path, _spacing_mm(answer)) if answer else None


def _load(
    path: str, spacing_mm: list[float] | None = None, calibration: str | None = None
) -> slicer.vtkMRMLScalarVolumeNode:
    # Only now, so that dropping another kind of file loads no scipy.
    from ..scene.frames import Frames
    from ..scene.loading import add_file
    from ..scene.views import show_new_volume

    with slicer.util.WaitCursor():
        node = add_file(path, spacing_mm, calibration)
    show_new_volume(node)
    if browser := Frames(node).browser:
        slicer.modules.sequences.showSequenceBrowser(browser)
    return node


def _spacing_mm(text: str) -> list[float]:
    """One number for all axes, or three. A decimal comma will do."""
    try:
        numbers = [float(word.rstrip(",").replace(",", ".")) for word in text.split()]
    except ValueError:
        raise InputError(_("Give one voxel size, or three with spaces between them.")) from None
    return 3 * numbers if len(numbers) == 1 else numbers
