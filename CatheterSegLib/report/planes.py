"""Flat cuts through the echo, with the probe at the top as on a scanner."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..core.curves import frame_around, unit
from ..core.result import Instrument
from ..core.volume import Volume
from ..guidance import GreyScale, SteadyAxes
from ..preprocessing.intensity import grey_at
from ..preprocessing.sector import Sector
from .drawing import Canvas, colour_of

_SAMPLES = 220
# Enough of the heart around a catheter to tell where it is.
_MARGIN_MM, _MIN_SIDE_MM = 25.0, 80.0
# What is further from a plane than this is not drawn in it.
IN_PLANE_MM = 4.0


@dataclass(frozen=True, eq=False)
class Plane:
    """A square in the patient."""

    centre_ras: np.ndarray
    axes: np.ndarray
    """Rows: right, down, and the normal."""
    side_mm: float

    @classmethod
    def upright(
        cls, centre_ras: np.ndarray, normal: np.ndarray, beam: np.ndarray, side_mm: float
    ) -> "Plane":
        """With the beam as nearly downwards as it can be."""
        is_across = abs(beam @ normal) > 0.99
        _, down, right = frame_around(
            normal, np.eye(3)[abs(normal).argmin()] if is_across else beam
        )
        return cls(centre_ras, np.array([right, down, normal]), side_mm)

    def through(self, point_ras: np.ndarray) -> "Plane":
        """Moved along its normal to a point."""
        normal = self.axes[2]
        return replace(
            self, centre_ras=self.centre_ras + (point_ras - self.centre_ras) @ normal * normal
        )

    def draw(
        self,
        volume: Volume,
        grey_scale: GreyScale,
        instruments: Sequence[Instrument] = (),
        target_ras: np.ndarray | None = None,
        mask: tuple[int, Volume] | None = None,
    ) -> Canvas:
        """The echo, with the instruments that lie in the plane, and the `mask` of one label."""
        ticks_mm = np.linspace(-self.side_mm / 2, self.side_mm / 2, _SAMPLES)
        right, down, normal = self.axes
        points_ras = self.centre_ras + ticks_mm[:, None, None] * down + ticks_mm[:, None] * right
        grey = grey_scale.scale(grey_scale.sample(volume, points_ras))
        canvas = Canvas.of_grey(grey, ticks_mm[1] - ticks_mm[0])
        if mask:
            canvas.outline(grey_at(mask[1], points_ras), colour_of(mask[0]))
        for each in instruments:
            is_near = np.abs((each.centreline_ras - self.centre_ras) @ normal) <= IN_PLANE_MM
            places, colour = self._places(each.centreline_ras), colour_of(each.label)
            canvas.dots(places[4::3][is_near[4::3]], colour, 1 if mask else 2)
            if is_near[0] and not each.tip_is_out_of_view:
                away_from_shaft = 1 if places[0, 0] >= places[:12, 0].mean() else -1
                canvas.ring(places[0], colour, tip_text(each), away_from_shaft)
        if target_ras is not None:
            away_mm = abs((target_ras - self.centre_ras) @ normal)
            canvas.cross(self._places(target_ras), target_text(away_mm))
        canvas.scale_bar()
        return canvas

    def _places(self, points_ras: np.ndarray) -> np.ndarray:
        fractions = (points_ras - self.centre_ras) @ self.axes[:2].T / self.side_mm + 0.5
        return fractions * (_SAMPLES - 1)


def tip_text(instrument: Instrument) -> str:
    """Its label, and why its tip may be wrong."""
    doubt = ", bridged" if instrument.is_bridged else ", tip in doubt" * instrument.is_tip_doubtful
    return f"{instrument.label}{doubt}"


def target_text(out_of_plane_mm: float) -> str:
    """A target that is drawn in a plane seems to lie in it, so this says if it does not."""
    return "Target" + f", {out_of_plane_mm:.0f} mm off plane" * bool(out_of_plane_mm >= 2)


def find_sector(volume: Volume, grey_scale: GreyScale) -> Sector:
    """In RAS."""
    sector = Sector(volume, grey_scale.black)
    return sector if volume.apex_ras is None else sector.with_apex(volume.apex_ras)


def planes_along(instrument: Instrument, around_ras: np.ndarray, sector: Sector) -> list[Plane]:
    """Two at right angles through the tip and the tail, which have room for `around_ras`."""
    beam = sector.beam_direction
    _, across, normal = SteadyAxes(beam).follow(instrument.centreline_ras)
    centre_ras = (around_ras.min(axis=0) + around_ras.max(axis=0)) / 2
    reach_mm = np.linalg.norm(around_ras - centre_ras, axis=1).max() + _MARGIN_MM
    side_mm = max(2 * reach_mm, _MIN_SIDE_MM)
    planes = (Plane.upright(centre_ras, each, beam, side_mm) for each in (normal, across))
    return [plane.through(instrument.tip_ras) for plane in planes]


def planes_of_sector(sector: Sector) -> list[Plane]:
    """Two along the middle beam, and one across it."""
    axes = sector.frame_at()
    corners_mm = sector.corners_mm @ axes.T
    centre_ras = (corners_mm.min(axis=0) + corners_mm.max(axis=0)) / 2 @ axes
    side_mm = 1.05 * np.ptp(corners_mm, axis=0).max()
    return [Plane.upright(centre_ras, unit(normal), axes[0], side_mm) for normal in axes[::-1]]
