"""A result as a notebook shows it."""

from ..core.result import Result
from ..core.volume import Volume
from ..guidance import GreyScale
from . import page, pictures
from .findings import Findings, Measured


def result_html(result: Result) -> str:
    """The best instrument in pictures, and a table of all. Without the echo, the mask is shown."""
    volume, instruments = result.volume, result.instruments
    if not instruments:
        shown = page.figures(pictures.of_empty(volume)) if volume else ""
        return page.element("p", result.summary()) + shown
    echo = (volume, GreyScale.of(volume)) if volume else None
    best = Findings.of([result]).clearest[instruments[0].label]
    backdrop = volume or Volume((result.mask > 0).view("u1"), result.ijk_to_ras)
    planes = pictures.of_instrument(backdrop, best, instruments, None)[:2]
    measured = [Measured.of(0, each, echo, None, result.provenance) for each in instruments]
    return page.figures(planes) + page.measurement_table(measured, shows_frames=False)
