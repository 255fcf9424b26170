"""Finds catheters and guidewires in 3D ultrasound. Research software, not a medical device."""

from typing import TYPE_CHECKING

from .errors import CatheterSegError, InputError, ModelError
from .lazy import Lazy
from .version import __version__

if TYPE_CHECKING:
    from .io.results import write_result
    from .io.volumes import read_recording, read_volume
    from .pipeline import segment
    from .recording import Recording
    from .region import Region
    from .result import Instrument, Result
    from .tracking import Tracker
    from .volume import Volume
else:
    _MODULE_OF = {
        "write_result": "io.results",
        "read_recording": "io.volumes",
        "read_volume": "io.volumes",
        "segment": "pipeline",
        "Recording": "recording",
        "Region": "region",
        "Instrument": "result",
        "Result": "result",
        "Tracker": "tracking",
        "Volume": "volume",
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
