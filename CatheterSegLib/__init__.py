"""Finds catheters and guidewires in 3D ultrasound. Research software, not a medical device."""

from typing import TYPE_CHECKING

from .utils.errors import CatheterSegError, InputError, ModelError
from .utils.lazy import Lazy
from .utils.version import __version__

if TYPE_CHECKING:
    from .core.recording import Recording
    from .core.region import Region
    from .core.result import Instrument, Result
    from .core.volume import Volume
    from .inference.pipeline import segment
    from .inference.recordings import RecordingTracker, track_recording
    from .inference.tracking import Tracker
    from .io.results import write_result
    from .io.volumes import read_recording, read_volume
    from .report import write_report
else:
    _MODULE_OF = {
        "write_report": "report",
        "write_result": "io.results",
        "read_recording": "io.volumes",
        "read_volume": "io.volumes",
        "segment": "inference.pipeline",
        "track_recording": "inference.recordings",
        "Recording": "core.recording",
        "RecordingTracker": "inference.recordings",
        "Region": "core.region",
        "Instrument": "core.result",
        "Result": "core.result",
        "Tracker": "inference.tracking",
        "Volume": "core.volume",
    }

    def __getattr__(name: str) -> object:
        if name not in _MODULE_OF:
            raise AttributeError(f"module '{__name__}' has no attribute '{name}'")
        return Lazy(f"{_MODULE_OF[name]}:{name}").load()

    def __dir__() -> list[str]:
        return [*globals(), *_MODULE_OF]


__all__ = [
    "CatheterSegError",
    "InputError",
    "Instrument",
    "ModelError",
    "Recording",
    "RecordingTracker",
    "Region",
    "Result",
    "Tracker",
    "Volume",
    "__version__",
    "read_recording",
    "read_volume",
    "segment",
    "track_recording",
    "write_report",
    "write_result",
]
