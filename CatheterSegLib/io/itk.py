"""Reading with SimpleITK, without letting it print or end the process."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from threading import RLock

import numpy as np
import SimpleITK as sitk

from ..utils.errors import InputError

# Its warnings are switched for the whole process.
_QUIET_LOCK = RLock()


def read_information(path: Path, image_io: str = "") -> sitk.ImageFileReader:
    """A reader that has read the header, in the format that `image_io` names or else in any."""
    reader = sitk.ImageFileReader()
    reader.SetFileName(itk_name(path))
    reader.SetImageIO(image_io)
    with _quietly():
        reader.ReadImageInformation()
    return reader


def read_pixels(reader: sitk.ImageFileReader) -> np.ndarray:
    """All of the reader's file."""
    with _quietly():
        return sitk.GetArrayFromImage(reader.Execute())


def dtype_of(reader: sitk.ImageFileReader) -> np.dtype:
    """The type of one value in the reader's file."""
    return sitk.GetArrayFromImage(sitk.Image([1, 1], reader.GetPixelID())).dtype


def itk_name(path: Path) -> str:
    """SimpleITK ends the whole process if it is given a name that is not Unicode."""
    try:
        return str(path).encode().decode()
    except UnicodeEncodeError:
        raise InputError("Its path is not UTF-8 text. Rename the file or its folder.") from None


@contextmanager
def _quietly() -> Iterator[None]:
    with _QUIET_LOCK:
        was_shown = sitk.ProcessObject.GetGlobalWarningDisplay()
        sitk.ProcessObject.SetGlobalWarningDisplay(False)
        try:
            yield
        finally:
            sitk.ProcessObject.SetGlobalWarningDisplay(was_shown)
