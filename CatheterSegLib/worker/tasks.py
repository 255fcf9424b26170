"""What the worker is asked to do. `options` are the keyword arguments of `segment`."""

import logging
from collections.abc import Sequence
from logging.handlers import BufferingHandler
from typing import Any

import numpy as np

from ..annotation.draft import Draft
from ..core.result import Instrument, Result
from ..core.volume import Volume
from ..inference.pipeline import segment
from ..inference.tracking import Tracker
from ..methods.registry import find_method
from ..utils.progress import Progress

Options = dict[str, Any]

_trackers: dict[str, Tracker] = {}
# These log why they passed over a GPU: the first once in a process, the second for a volume.
_device_warnings = BufferingHandler(capacity=100)
for _module in ("utils.tensors", "methods.nn.predictor"):
    logging.getLogger(f"CatheterSegLib.{_module}").addHandler(_device_warnings)


def find(volume: Volume, options: Options, progress: Progress) -> Draft:
    """Segment one volume."""
    return _draft(segment(volume, **options, progress=progress), options)


def warm_up(options: Options, progress: Progress) -> None:
    """Pay for the imports and the model before the first click."""
    find(Volume(np.zeros((16, 16, 16), np.uint8), np.eye(4)), options, progress)


def track(
    run: str,
    volume: Volume,
    options: Options,
    corrected: Sequence[Instrument] | None,
    progress: Progress,
) -> Draft:
    """The next frame of a `run`. If a user has `corrected` it, later frames go on from that."""
    if run not in _trackers:
        _trackers.clear()
        _trackers[run] = Tracker(**options)
    result = _trackers[run].update(volume, progress=progress)
    if corrected is not None:
        _trackers[run].correct(corrected)
    return _draft(result, options)


def _draft(result: Result, options: Options) -> Draft:
    result.provenance["device_reason"] = _device_reason(result, options)
    return Draft.of(result)


def _device_reason(result: Result, options: Options) -> str:
    if not find_method(result.provenance["method"]).needs_torch:
        return "This method always uses the CPU."
    asked, used = options.get("device", "auto"), result.provenance["settings"]["device"]
    if used == "cpu" != asked and _device_warnings.buffer:
        return _device_warnings.buffer[-1].getMessage()
    if asked != "auto":
        return "That device was chosen."
    return "PyTorch sees no CUDA GPU." if used == "cpu" else "The GPU passed its test."
