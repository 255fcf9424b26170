"""The scanned sector and the way its beams run, judged from the image alone."""

from copy import copy

import numpy as np
from scipy.ndimage import map_coordinates
from scipy.spatial import ConvexHull, QhullError
from scipy.spatial.distance import cdist

from ..core.curves import frame_around, unit
from ..core.volume import Volume

_PLANE_TOLERANCE_MM = 3.0
# A face of the hull leans by about this much, since its corners are voxels.
_TILT_RAD = 0.06
_ARRAY_FACE_MM = 20.0
_DETAIL_MM = 1.2
_NEIGHBOURS = 4
_SQUARE = np.cos(np.radians(12))
# Strict, because the far end of a wide sector has patches that face nearly opposite to its sides.
_PARALLEL = np.cos(np.radians(5))


class Sector:
    """The convex hull of all that is not black, and the probe's place if the hull reveals it."""

    def __init__(self, volume: Volume, black: float = 0) -> None:
        hull = _hull_of_echo(volume.thumbnail(), black)
        self.corners_mm, self._planes = hull.points[hull.vertices], hull.equations
        self._axes = unit(volume.steps_ras)
        self.apex_mm, explained = _apex(hull, volume)
        self.beam_direction = np.zeros(3)
        """From the probe into the image. Without an apex, it may point the opposite way."""
        if self.apex_mm is not None:
            self.beam_direction = unit(unit(hull.points - self.apex_mm).mean(axis=0))
        # In a crop, a corner of the far end can pass for the apex. It points across the beams.
        if explained < 0.5:
            sharpest = _sharpest_axis(volume, black)
            if abs(self.beam_direction @ sharpest) < 0.6:
                self.apex_mm, self.beam_direction = None, sharpest

    def transform(self, matrix: np.ndarray) -> "Sector":
        """The sector after a rigid 4x4 transform."""
        rotation, shift = matrix[:3, :3].T, matrix[:3, 3]
        moved = copy(self)
        moved.corners_mm = self.corners_mm @ rotation + shift
        moved.apex_mm = None if self.apex_mm is None else self.apex_mm @ rotation + shift
        moved.beam_direction, moved._axes = self.beam_direction @ rotation, self._axes @ rotation
        moved._planes = self._planes @ np.linalg.inv(matrix)
        return moved

    def with_apex(self, apex_mm: np.ndarray) -> "Sector":
        """The same outline, with a probe whose place is known."""
        known = copy(self)
        known.apex_mm = apex_mm
        known.beam_direction = unit(unit(self.corners_mm - apex_mm).mean(axis=0))
        return known

    def depth_mm(self, points_mm: np.ndarray) -> np.ndarray:
        """How far inside the sector each point is. Negative outside."""
        return -(points_mm @ self._planes[:, :3].T + self._planes[:, 3]).max(axis=1)

    def frame_at(self, point_mm: np.ndarray | None = None) -> np.ndarray:
        """Rows: the beam through a point (by default the middle beam), and two axes across it."""
        beam_direction = self.beam_direction
        if point_mm is not None and self.apex_mm is not None:
            beam_direction = unit(point_mm - self.apex_mm)
        # The first axis that is well across the beam; the most nearly square is often a tie.
        across = self._axes[np.argmax(np.abs(self._axes @ beam_direction) < 0.6)]
        return frame_around(beam_direction, across)


def _hull_of_echo(volume: Volume, black: float) -> ConvexHull:
    lit = volume.voxels > black
    # The two ends of each row are all that a hull needs.
    is_lit, length = lit.any(axis=2), lit.shape[2]
    ends_kji = []
    for way in (1, -1):
        gaps = np.where(is_lit, lit[..., ::way].argmax(axis=2), np.inf)
        k, j = np.nonzero(is_lit & _stands_out(gaps) & _stands_out(gaps.T).T)
        ends_kji.append(np.column_stack([k, j, gaps[k, j] if way > 0 else length - 1 - gaps[k, j]]))
    try:
        return ConvexHull(volume.to_ras(np.concatenate(ends_kji)))
    except (QhullError, ValueError):  # the echo is flat, or there is none
        return ConvexHull(volume.corners_ras)


def _stands_out(gaps: np.ndarray) -> np.ndarray:
    """An end that is not beyond the line between two others is no corner of the hull."""
    padded = np.pad(gaps, [(_NEIGHBOURS,) * 2, (0, 0)], constant_values=np.inf)
    shifted = [padded[n : n + len(gaps)] for n in range(2 * _NEIGHBOURS + 1)]
    return np.all([2 * gaps < shifted[n] + shifted[-1 - n] for n in range(_NEIGHBOURS)], axis=0)


def _apex(hull: ConvexHull, volume: Volume) -> tuple[np.ndarray | None, float]:
    """The sides of a sector meet at the probe: that point, and how much area it explains."""
    corners = hull.points[hull.simplices]
    edges = corners[:, 1:] - corners[:, :1]
    all_fractions = np.linalg.norm(np.cross(edges[:, 0], edges[:, 1]), axis=1) / 2 / hull.area
    largest = np.argsort(-all_fractions.round(9), kind="stable")[:400]
    fractions = all_fractions[largest]
    normals, offsets = hull.equations[largest, :3], hull.equations[largest, 3]

    # A crop box has corners too. Its faces are the array's own, or have a parallel opposite.
    is_square = np.abs(normals @ unit(volume.steps_ras).T).max(axis=1) > _SQUARE
    to_array_face_mm = (volume.corners_ras @ normals.T + offsets).max(axis=0)
    fractions = fractions * ~(is_square & (to_array_face_mm < _ARRAY_FACE_MM))
    # Not `@`: on this much, BLAS wakes threads that then spin while the network needs the cores.
    alignment = np.einsum("ax,xb->ab", normals, normals.T.copy())
    opposite, alike = (np.einsum("ab,b", way * alignment > _PARALLEL, fractions) for way in (-1, 1))
    fractions *= opposite < 0.4 * alike
    if not fractions.any():
        return None, 0.0
    triples = np.random.default_rng(0).choice(
        len(fractions), (300, 3), p=fractions / fractions.sum()
    )
    triples = triples[np.abs(np.linalg.det(normals[triples])) > 0.2]
    apexes = np.linalg.solve(normals[triples], -offsets[triples][..., None])[..., 0]
    away_mm = np.einsum("ax,xb->ab", apexes, normals.T.copy()) + offsets
    lever_mm = cdist(apexes, corners[largest].mean(axis=1))
    sides = (np.abs(away_mm) < np.maximum(_PLANE_TOLERANCE_MM, _TILT_RAD * lever_mm)) * fractions
    # Two sides meet all along a line. Only sides that face three ways pin down a point.
    products = (normals.T[:, None] * normals.T).copy()
    spread = np.linalg.eigvalsh(np.einsum("ab,xyb->axy", sides, products))[:, 0]
    support = sides.sum(axis=1) * (spread > 0.02)
    if support.max(initial=0) < 0.25:
        return None, 0.0
    best = np.sqrt(sides[support.argmax()])
    apex_mm = np.linalg.lstsq(best[:, None] * normals, -best * offsets, rcond=None)[0]
    # The far end of a whole sector is a sphere around the probe.
    ranges_mm = np.linalg.norm(corners.mean(axis=1) - apex_mm, axis=1)
    is_far_end = ranges_mm > ranges_mm.max() - 2 * _PLANE_TOLERANCE_MM
    far_end = all_fractions[is_far_end].sum()
    return apex_mm, float(support.max() + far_end * (far_end > 0.2))


def _sharpest_axis(volume: Volume, black: float) -> np.ndarray:
    """Echo has far finer detail along the beam. Each place has one vote, so no wall decides."""
    spacing_mm, last_kji = volume.spacing_kji_mm, np.subtract(volume.voxels.shape, 1)
    lags_kji = np.minimum(max(_DETAIL_MM, spacing_mm.max()) / spacing_mm, last_kji / 2)
    places_kji = np.random.default_rng(0).uniform(lags_kji, last_kji - lags_kji, (6000, 3))
    around_kji = places_kji + np.array([-1, 0, 1])[:, None, None, None] * np.diag(lags_kji)[:, None]
    grey = map_coordinates(volume.voxels, np.moveaxis(around_kji, -1, 0), np.float32, order=1)
    before, here, after = grey[..., (grey > black).all(axis=(0, 1))]
    detail = np.abs(before - 2 * here + after)
    votes = detail / np.maximum(detail.sum(axis=0), 1e-30)
    return unit(volume.steps_ras[votes.sum(axis=1).argmax()])
