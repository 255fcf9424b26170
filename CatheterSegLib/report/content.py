"""Goes through a recording's frames, and puts together the body of its page."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ..core.result import instrument_name
from ..core.volume import Volume
from ..guidance import GreyScale, TipMotion
from ..utils.progress import Progress
from . import page, pictures
from .findings import Findings, Measured
from .plots import Series, plot
from .table import TABLE_NAME

# The table lists the rest.
MAX_PICTURED = 6
_MAX_ROWS_SHOWN = 500
_KEY = (
    "The outline is the segmented echo, which is wider than the device. Dots follow the "
    "centreline, and a ring marks the tip. Where the probe's place shows, it is at the top."
)


class Content(NamedTuple):
    """What was measured, and the HTML that shows it."""

    measured: list[Measured]
    html: str


def compose(
    frames: Sequence[Volume],
    findings: Findings,
    times_s: Sequence[float] | None,
    target_ras: np.ndarray | None,
    progress: Progress,
) -> Content:
    """Each frame is read once, in order."""
    is_loop, pictured = len(frames) > 1, findings.labels[:MAX_PICTURED]
    measured: list[Measured] = []
    figures: dict[int, list[pictures.Figure]] = {}
    clip, parts = None, [page.element("p", _summary(findings))]
    for frame, (volume, instruments) in enumerate(zip(frames, findings.frames, strict=True)):
        progress(frame / len(frames), "Writing the report")
        echo, provenance = (volume, GreyScale.of(volume)), findings.provenances[frame]
        measured += [Measured.of(frame, each, echo, target_ras, provenance) for each in instruments]
        for label in pictured:
            if (shown := findings.clearest[label]).frame == frame:
                figures[label] = pictures.of_instrument(volume, shown, instruments, target_ras)
        if is_loop:
            clip = clip or pictures.Clip(volume, findings, target_ras)
            clip.add(frame, volume)
        elif not instruments:
            parts.append(page.figures(pictures.of_empty(volume)))
    if clip:
        parts += _loop_section(clip, findings, measured, times_s)
    elif measured:
        parts.append(page.measurement_table(measured, shows_frames=False))
    for label in sorted(pictured):
        frame = findings.clearest[label].frame
        parts.append(page.element("h2", instrument_name(label) + f", in frame {frame}" * is_loop))
        parts.append(page.figures(figures[label]))
    parts += [page.element("p", _KEY)] * bool(pictured)
    if is_loop and measured:
        parts.append(page.element("h2", "Frame by frame"))
        parts.append(page.measurement_table(measured[:_MAX_ROWS_SHOWN], shows_frames=True))
        parts += [page.element("p", f"{TABLE_NAME} has the rest.")] * (
            len(measured) > _MAX_ROWS_SHOWN
        )
    parts += [page.element("h2", "Method"), page.method_list(findings.provenances[0], target_ras)]
    return Content(measured, "\n".join(parts))


def _summary(findings: Findings) -> str:
    count, frames = len(findings.clearest), len(findings.frames)
    text = f"{count} instrument{'s' * (count > 1)}" if count else "No instrument found"
    text += f" in {frames} frames, counted from 0." if frames > 1 else "."
    text += " That does not rule one out." * (not count)
    if corrected := sum(bool(each.get("is_corrected")) for each in findings.provenances):
        text += f" A user has corrected {f'{corrected} frame(s)' if frames > 1 else 'the result'}."
    return text + f" The {MAX_PICTURED} that show most are pictured." * (count > MAX_PICTURED)


def _loop_section(
    clip: pictures.Clip,
    findings: Findings,
    measured: Sequence[Measured],
    times_s: Sequence[float] | None,
) -> Iterator[str]:
    motions = findings.motions(times_s)
    if motions:
        yield page.motion_table(motions, measured)
    yield page.figures([clip.figure(times_s)])
    x, x_title = times_s or range(len(findings.frames)), "Time (s)" if times_s else "Frame"
    series = _series(motions, measured)
    yield page.figures([], *(plot(title, x, x_title, tracks) for title, tracks in series.items()))


def _series(
    motions: dict[int, TipMotion], measured: Sequence[Measured]
) -> dict[str, dict[int, Series]]:
    """By title and label, a value for each frame. A bridged frame is a gap."""
    values = {label: np.full((3, len(each.speeds)), np.nan) for label, each in motions.items()}
    for frame, instrument, aim, wall_mm, *_ in measured:
        if not instrument.is_bridged:
            values[instrument.label][:, frame] = *(aim or [None] * 3)[:2], wall_mm
    titles = "Tip to target (mm)", "Heading off target (\N{DEGREE SIGN})", "Wall ahead (mm)"
    series: dict[str, dict[int, Series]] = defaultdict(dict)
    for label, motion in motions.items():
        for title, own in zip(titles, values[label], strict=True):
            series[title][label] = Series(own, motion.is_doubtful)
        either_is_doubtful = motion.is_doubtful | np.roll(motion.is_doubtful, 1)
        speeds = Series(motion.speeds, either_is_doubtful)
        series[f"Tip speed ({motion.speed_unit})"][label] = speeds
    return series
