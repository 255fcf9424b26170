"""Installing PyTorch into Slicer, only ever after a yes."""

import importlib
import platform
from importlib.metadata import version

import numpy as np
import slicer
from slicer.i18n import tr as _

from ..utils.errors import CatheterSegError


def offer_torch_install() -> None:
    """Ask, and install if the user agrees."""
    question = _("This needs PyTorch, a download of 0.2 GB (CPU) to 3 GB (GPU). Install it now?")
    if not slicer.util.confirmOkCancelDisplay(question):
        return
    with slicer.util.WaitCursor():
        _install()
    importlib.invalidate_caches()
    if version("numpy") != np.__version__:  # a new worker could not read this process's arrays
        raise CatheterSegError(
            _("The install has changed numpy. Save your work and restart Slicer.")
        )


def _install() -> None:
    """The PyTorch extension picks a build for the graphics driver. On macOS it downgrades numpy."""
    try:
        import PyTorchUtils
    except ModuleNotFoundError:
        PyTorchUtils = None  # noqa: N806
    if PyTorchUtils and platform.system() != "Darwin":
        PyTorchUtils.PyTorchUtilsLogic().installTorch(askConfirmation=False)
    else:
        slicer.util.pip_install("torch")
