"""What the verifier is told about a curve and its ends: the scores on it, and the grey around it.

A stored verifier depends on the order and the meaning of these numbers, so they must not change.
"""

import numpy as np
from scipy.ndimage import gaussian_filter1d, map_coordinates

from ..core.curves import arc_lengths_mm, heading, length_mm, principal_frame, tangents, unit
from ..core.probability_maps import ProbabilityMaps
from ..core.volume import Volume
from ..preprocessing.sector import Sector
from .ends import ring_down, tip_mark

CURVE_FEATURES, END_FEATURES = 39, 94
"""With any method. A network's hidden features come after these."""
RING_RADII_MM = np.array([1.5, 3.0, 4.5, 6.5, 9.0])
_RING_ANGLES_RAD = np.linspace(0, 2 * np.pi, 12, endpoint=False)
_AHEAD_MM = np.array([-6.0, -3, -1, 1, 2, 3.5, 5, 8, 12])
# Added to a grey level before dividing by it, so that noise in the dark is no contrast.
_DARK = 0.05
_MAX_DEPTH_MM = 12.0
_BED_FEATURES = slice(15, 17)


class CurveDescriber:
    """Describes the curves of one working grid, in its own frame."""

    def __init__(self, image: Volume, maps: ProbabilityMaps, sector: Sector) -> None:
        self._image, self._maps, self._sector = image, maps, sector
        self._voxel_mm = image.spacing_kji_mm[0]

    def describe(self, curve_mm: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The curve's features, and a row for each end that also has those of the other end."""
        grey = self._at(self._image.voxels, curve_mm) + _DARK
        rings = self._at(self._image.voxels, _ring_points_mm(curve_mm)) + _DARK
        whole = np.concatenate(
            [
                _shape(curve_mm),
                self._scores(curve_mm),
                _brightness(grey),
                _surroundings(rings, grey),
            ]
        )
        first, last = (self._end(curve_mm[::way], rings[::way], grey) for way in (1, -1))
        both = [*whole, *self._place(curve_mm)]
        ends = np.array([[*first, *last, *both], [*last, *first, *both]])
        if self._maps.features_at is None:
            return whole, ends
        hidden = self._maps.features_at(curve_mm / self._voxel_mm)
        at_ends = np.array([hidden[::way][:3].mean(axis=0) for way in (1, -1)])
        return np.append(whole, hidden.mean(axis=0)), np.hstack([ends, at_ends, at_ends[::-1]])

    def _at(self, voxels: np.ndarray, points_mm: np.ndarray) -> np.ndarray:
        """Past a crop's edge a wall is taken to go on, or it would look like a free strand."""
        index_kji = np.moveaxis(points_mm, -1, 0) / self._voxel_mm
        return map_coordinates(voxels, index_kji, float, order=1, mode="nearest")

    def _scores(self, curve_mm: np.ndarray) -> list[float]:
        axis = self._at(self._maps.axis_or_echo, curve_mm)
        return [
            *np.percentile(axis, [10, 50, 90]),
            axis.mean(),
            np.log(axis.sum() + 0.5),
            np.log(np.count_nonzero(axis > 0.5) + 1),
        ]

    def _place(self, curve_mm: np.ndarray) -> list[float]:
        depths_mm = self._sector.depth_mm(curve_mm[::4]).clip(0, _MAX_DEPTH_MM)
        along_beam = np.abs(self._along_beam(curve_mm))
        has_apex = self._sector.apex_mm is not None
        return [depths_mm.mean(), has_apex, along_beam.mean(), along_beam.min(), along_beam.max()]

    def _along_beam(self, curve_mm: np.ndarray) -> np.ndarray:
        """The cosine of the angle to the beam. Without an apex it is unknown, and 0."""
        if self._sector.apex_mm is None:
            return np.zeros(len(curve_mm))
        return (tangents(curve_mm) * unit(curve_mm - self._sector.apex_mm)).sum(axis=1)

    def _end(self, curve_mm: np.ndarray, rings: np.ndarray, grey: np.ndarray) -> np.ndarray:
        """A tail fades, or runs into a wall or out of view. A tip stops short, glints and rings."""
        shaft_grey, line_mm = np.median(grey), curve_mm[0] + _AHEAD_MM[:, None] * heading(curve_mm)
        mark, mark_mm = 0.0, curve_mm[0]
        if self._maps.tip is not None:
            mark, mark_mm = tip_mark(self._image.with_voxels(self._maps.tip), curve_mm[0])
        rings_ahead = self._at(self._image.voxels, _ring_points_mm(line_mm[4:8]))[:, 1] + _DARK
        return np.array(
            [
                mark,
                np.log(mark + 0.01),
                np.linalg.norm(mark_mm - curve_mm[0]),
                *np.log((self._at(self._image.voxels, line_mm) + _DARK) / shaft_grey),
                *np.log(np.percentile(rings_ahead, [50, 100]) / shaft_grey),
                *np.log(np.percentile(rings[:4, 2], [50, 100]) / shaft_grey),
                *self._at(self._maps.axis_or_echo, line_mm[[0, 1, 5]]),
                *self._at(self._maps.echo, line_mm[[1, 4]]),
                *self._sector.depth_mm(line_mm[[2, 6]]).clip(-3, _MAX_DEPTH_MM),
                self._along_beam(curve_mm)[0],
                np.sqrt(ring_down(curve_mm[0], self._image, self._sector)),
            ]
        )


def bed_brightness(features: np.ndarray) -> np.ndarray:
    """From rows of a curve's features: the grey 4.5 and 6.5 mm around it, over that on it."""
    return np.exp(features[..., _BED_FEATURES].mean(axis=-1))


def _ring_points_mm(curve_mm: np.ndarray) -> np.ndarray:
    """`[point, radius, angle, xyz]`: rings across the curve, which do not twist along it."""
    along = tangents(curve_mm)
    across = unit(np.cross(along, principal_frame(curve_mm)[2]))
    turns = np.column_stack([np.cos(_RING_ANGLES_RAD), np.sin(_RING_ANGLES_RAD)])
    spokes = turns @ np.stack([across, np.cross(along, across)], axis=1)
    return curve_mm[:, None, None] + RING_RADII_MM[:, None, None] * spokes[:, None]


def _shape(curve_mm: np.ndarray) -> list[float]:
    """An instrument is long and stiff. Tissue gives blobs, scraps and kinks."""
    turns_rad = np.linalg.norm(np.diff(tangents(curve_mm), axis=0), axis=1)
    powers = np.vander(arc_lengths_mm(curve_mm), 3)
    off_arc_mm = curve_mm - powers @ np.linalg.lstsq(powers, curve_mm, rcond=None)[0]
    wiggle_mm = np.linalg.norm(off_arc_mm, axis=1).mean()
    bends = turns_rad.sum() + 0.05, turns_rad.mean() + 0.003, turns_rad.max() + 0.005
    return list(np.log([length_mm(curve_mm), wiggle_mm + 0.02, *bends]))


def _brightness(grey: np.ndarray) -> list[float]:
    dim, middle, bright = np.log(np.percentile(grey, [10, 50, 90]))
    return [dim - middle, bright - middle]


def _surroundings(rings: np.ndarray, grey: np.ndarray) -> np.ndarray:
    """An instrument is brighter than all round it. A wall goes on to both sides, an edge to one."""
    relative = np.log(rings / gaussian_filter1d(grey, 1.5)[:, None, None]).clip(-2.5, 1)
    half = len(_RING_ANGLES_RAD) // 2
    on_both_sides = np.minimum(relative[..., :half], relative[..., half:]).max(axis=2)
    brightest = relative.max(axis=2)
    return np.concatenate(
        [
            relative.mean(axis=(0, 2)),
            relative.min(axis=2).mean(axis=0),
            on_both_sides.mean(axis=0),
            np.percentile(brightest[:, 1:], 20, axis=0),
            np.log1p(np.count_nonzero(brightest[:, 1:] < -0.35, axis=0)),
            relative[:, 2:].std(axis=0).mean(axis=1),
        ]
    )
