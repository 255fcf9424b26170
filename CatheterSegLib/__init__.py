"""Finds catheters and guidewires in 3D ultrasound. Research software, not a medical device."""

from .errors import CatheterSegError, InputError, ModelError
from .io.results import write_result
from .io.volumes import read_recording, read_volume
from .pipeline import segment
from .recording import Recording
from .region import Region
from .result import Instrument, Result
from .tracking import Tracker
from .version import __version__
from .volume import Volume

__all__ = [
    "CatheterSegError",
    "InputError",
    "Instrument",
    "ModelError",
    "Recording",
    "Region",
    "Result",
    "Tracker",
    "Volume",
    "__version__",
    "read_recording",
    "read_volume",
    "segment",
    "write_result",
]
