"""What the worker is asked to do. `options` are the keyword arguments of `segment`."""

import logging
from collections.abc import Sequence
from logging.handlers import BufferingHandler
from pathlib import Path
from typing import Any

import numpy as np

from ..annotation.draft import Draft
from ..core.recording import Recording
from ..core.result import Instrument, Result
from ..core.volume import Volume
from ..inference.pipeline import segment
from ..inference.recordings import RecordingTracker
from ..inference.tracking import Tracker
from ..methods.registry import find_method
from ..report import write_report
from ..utils.errors import CatheterSegError
from ..utils.progress import Progress

Options = dict[str, Any]

_trackers: dict[str, Tracker] = {}
_loops: dict[str, RecordingTracker] = {}
# These log why they passed over a GPU: the first once in a process, the second for a volume.
_device_warnings = BufferingHandler(capacity=100)
for _module in ("utils.tensors", "methods.devices"):
    logging.getLogger(f"CatheterSegLib.{_module}").addHandler(_device_warnings)


def find(volume: Volume, options: Options, progress: Progress) -> Draft:
    """Segment one volume."""
    return _draft(segment(volume, **options, progress=progress), options)


def warm_up(options: Options, progress: Progress) -> None:
    """Pay for the imports and the model before the first click."""
    find(Volume(np.zeros((16, 16, 16), np.uint8), np.eye(4)), options, progress)


def track(run: str, volume: Volume, options: Options, progress: Progress) -> Draft:
    """The next frame of a live `run`."""
    if run not in _trackers:
        _trackers.clear()
        _trackers[run] = Tracker(**options)
    return _draft(_trackers[run].update(volume, progress=progress), options)


def start_loop(run: str, options: Options, _progress: Progress) -> None:
    """Get ready for the frames of a sequence."""
    _loops.clear()
    _loops[run] = RecordingTracker(**options)


def add_frame(
    run: str, volume: Volume, corrected: Sequence[Instrument] | None, progress: Progress
) -> None:
    """Search the next frame. If a user has `corrected` it, the frames around it follow that."""
    _loop(run).add(volume, progress, corrected=corrected)


def finish_loop(run: str, options: Options, progress: Progress) -> list[Draft]:
    """Track both ways through the frames that have been searched."""
    loop, drafts = _loop(run), list[Draft]()
    del _loops[run]
    for result in loop.results():
        progress(len(drafts) / len(loop), "Tracking")
        drafts.append(_draft(result, options))
    return drafts


def report(
    recording: Recording,
    drafts: Sequence[Draft],
    target_ras: np.ndarray | None,
    path: Path,
    progress: Progress,
) -> Path:
    """Write a page, and its rows of the table beside it."""
    results, name = (draft.as_result() for draft in drafts), path.name.removesuffix(".html")
    return write_report(
        recording, results, path.parent, name, target_ras=target_ras, progress=progress
    )


def _loop(run: str) -> RecordingTracker:
    if run not in _loops:
        raise CatheterSegError("The worker has been restarted, and has lost the frames so far.")
    return _loops[run]


def _draft(result: Result, options: Options) -> Draft:
    result.provenance["device_reason"] = _device_reason(result, options)
    return Draft.of(result)


def _device_reason(result: Result, options: Options) -> str:
    if (method := find_method(result.provenance["method"])).is_cpu_only:
        return "This method always uses the CPU."
    asked, used = options.get("device", "auto"), result.provenance["settings"]["device"]
    if used == "cpu" != asked and _device_warnings.buffer:
        return _device_warnings.buffer[-1].getMessage()
    if asked != "auto":
        return "That device was chosen."
    if used == "cpu" and not method.needs_torch:
        return "It is done before a GPU would have started."
    return "PyTorch sees no CUDA GPU." if used == "cpu" else "The GPU passed its test."
