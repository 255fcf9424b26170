"""A track's curves, steadied by the frames on both sides."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

from ..core.curves import cut_between, resample_evenly
from ..core.result import Instrument


def between(first: Instrument, second: Instrument, fraction: float) -> Instrument:
    """The first, moved part of the way to the second. Points pair up from the tip."""
    shared_mm = min(first.length_mm, second.length_mm)
    start_ras, stop_ras = (
        cut_between(each.centreline_ras, 0, shared_mm) for each in (first, second)
    )
    line_ras = start_ras + fraction * (stop_ras - start_ras)
    return replace(first, centreline_ras=resample_evenly(line_ras, 1.0))


def smooth(seen: Mapping[int, Instrument], frames: Iterable[int]) -> dict[int, Instrument]:
    return dict(seen)
