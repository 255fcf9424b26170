"""The pictures of a report, each with its caption."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from PIL import Image

from ..core.curves import unit
from ..core.result import Instrument
from ..core.volume import Volume
from ..guidance import GreyScale, SteadyAxes, Straightener, view_ahead
from ..guidance.ahead import DEPTH_MM
from ..preprocessing.intensity import grey_at
from .drawing import SIDE_PIXELS, Canvas, colour_of, data_url, side_by_side
from .findings import Clearest, Findings
from .planes import find_sector, planes_along, planes_of_sector, tip_text

_MAX_CLIP_FRAMES = 100
_UNTIMED_FRAME_MS = 150
# Browsers slow down what is quicker than the first figure.
_FRAME_LIMITS_MS = (20, 2000)
_AHEAD = (
    "Ahead of the tip: the ring is its heading. "
    f"Bronze is near, and dark blue {DEPTH_MM:.0f} mm away"
)


class Figure(NamedTuple):
    """A picture as a data URL."""

    url: str
    caption: str
    columns: int = 1


def of_instrument(
    volume: Volume,
    shown: Clearest,
    instruments: Sequence[Instrument],
    target_ras: np.ndarray | None,
) -> list[Figure]:
    """Two planes along it, the view ahead, and the straightened view."""
    grey_scale, instrument = GreyScale.of(volume), shown.instrument
    sector, mask = find_sector(volume, grey_scale), (instrument.label, shown.mask)
    planes = planes_along(instrument, instrument.centreline_ras, sector)
    along, across = (p.draw(volume, grey_scale, instruments, target_ras, mask) for p in planes)
    straight = _straightened(volume, grey_scale, shown, SteadyAxes(sector.beam_direction))
    figures = [
        Figure(data_url([along.image]), "In the instrument's plane"),
        Figure(data_url([across.image]), "At right angles to that"),
        Figure(data_url([straight.image]), "Straightened, with the tip to the right", 2),
    ]
    if not instrument.tip_is_out_of_view:
        axes = SteadyAxes(sector.beam_direction)
        ahead = _ahead(volume, grey_scale, instrument, axes, target_ras)
        figures.insert(2, Figure(data_url([ahead.image]), _AHEAD))
    return figures


def of_empty(volume: Volume) -> list[Figure]:
    """Three planes through the middle of the echo."""
    grey_scale = GreyScale.of(volume)
    captions = ("Along the beams", "At right angles to that", "Across the beams")
    planes = planes_of_sector(find_sector(volume, grey_scale))
    images = (plane.draw(volume, grey_scale).image for plane in planes)
    return [Figure(data_url([each]), text) for each, text in zip(images, captions, strict=True)]


class Clip:
    """A loop in two planes that keep their directions, and stay on the main instrument's tip."""

    def __init__(self, first: Volume, findings: Findings, target_ras: np.ndarray | None) -> None:
        self._findings, self._target_ras = findings, target_ras
        self._grey_scale, count = GreyScale.of(first), len(findings.frames)
        self._shown = range(0, count, -(-count // _MAX_CLIP_FRAMES))
        self._images: list[Image.Image] = []
        self._track: Sequence[Instrument | None] = [None] * count
        sector = find_sector(first, self._grey_scale)
        self._planes = planes_of_sector(sector)[:2]
        for label in findings.labels[:1]:
            self._track = findings.track(label)
            points_ras = np.concatenate([each.centreline_ras for each in self._track if each])
            self._planes = planes_along(findings.clearest[label].instrument, points_ras, sector)

    def add(self, frame: int, volume: Volume) -> None:
        """Frames must come in order."""
        if frame not in self._shown:
            return
        instruments = self._findings.frames[frame]
        if followed := self._track[frame]:
            self._planes = [plane.through(followed.tip_ras) for plane in self._planes]
        canvases = [
            plane.draw(volume, self._grey_scale, instruments, self._target_ras)
            for plane in self._planes
        ]
        canvases[0].title(f"Frame {frame}" + ": no instrument" * (not instruments))
        self._images.append(side_by_side([each.image for each in canvases]))

    def figure(self, times_s: Sequence[float] | None) -> Figure:
        """At the recording's own pace, if that is known."""
        step = self._shown.step
        pace, steps_ms = "The file gives no times", np.full(len(self._images), _UNTIMED_FRAME_MS)
        if times_s:
            steps_ms = 1000 * np.diff(times_s[::step])
            pace, steps_ms = "At the recorded pace", np.append(steps_ms, np.median(steps_ms))
        durations_ms = steps_ms.clip(*_FRAME_LIMITS_MS).round().astype(int).tolist()
        caption = f"The loop, in two planes at right angles. {pace}"
        caption += f". One frame in {step}" * (step > 1)
        return Figure(data_url(self._images, durations_ms), caption, 2)


def _ahead(
    volume: Volume,
    grey_scale: GreyScale,
    instrument: Instrument,
    axes: SteadyAxes,
    target_ras: np.ndarray | None,
) -> Canvas:
    view = view_ahead(volume, instrument.centreline_ras, axes, grey_scale)
    canvas = Canvas(view.picture, view.volume.spacing_kji_mm[2])
    canvas.ring(
        view.place_of(instrument.tip_ras), colour_of(instrument.label), tip_text(instrument)
    )
    if target_ras is not None:
        ahead_mm = (target_ras - instrument.tip_ras) @ unit(view.volume.steps_ras[0])
        where = f"{abs(ahead_mm):.0f} mm {'ahead' if ahead_mm >= 0 else 'behind'}"
        canvas.cross(view.place_of(target_ras), f"Target, {where}")
    canvas.scale_bar()
    return canvas


def _straightened(
    volume: Volume, grey_scale: GreyScale, shown: Clearest, axes: SteadyAxes
) -> Canvas:
    instrument, straightener = (
        shown.instrument,
        Straightener(voxel_mm=0.25, thickness_mm=0, axes=axes),
    )
    straight = straightener.update(volume, instrument.centreline_ras, grey_scale)
    picture, colour = straight.volume, colour_of(instrument.label)
    middle = len(picture.voxels) // 2
    canvas = Canvas.of_grey(grey_scale.scale(picture.voxels[middle]), 0.25, 2 * SIDE_PIXELS)
    indices_kji = np.moveaxis(np.indices(picture.voxels.shape), 0, -1)[middle]
    canvas.outline(grey_at(shown.mask, straight.to_ras(picture.to_ras(indices_kji))), colour)
    for start_mm, stop_mm in instrument.unseen_mm:
        unseen_mm = np.outer(np.arange(start_mm, stop_mm), [-1, 0, 0])
        canvas.dots(picture.to_kji(unseen_mm)[:, :0:-1], colour)
    if not instrument.tip_is_out_of_view:
        canvas.ring(picture.to_kji(np.zeros(3))[:0:-1], colour, tip_text(instrument))
    canvas.scale_bar()
    return canvas
