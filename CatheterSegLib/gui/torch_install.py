"""Installing PyTorch into Slicer, only ever after a yes."""

import importlib

import slicer
from slicer.i18n import tr as _


def offer_torch_install() -> None:
    """Ask, and install if the user agrees."""
    question = _(
        "CatheterSeg needs PyTorch, a download of 0.2 GB (CPU) to 3 GB (GPU). Install it now?"
    )
    if not slicer.util.confirmOkCancelDisplay(question):
        return
    with slicer.util.WaitCursor():
        try:
            # The PyTorch extension picks the build that suits the graphics driver.
            import PyTorchUtils
        except ModuleNotFoundError:
            slicer.util.pip_install("torch")
        else:
            PyTorchUtils.PyTorchUtilsLogic().installTorch(askConfirmation=False)
    importlib.invalidate_caches()
