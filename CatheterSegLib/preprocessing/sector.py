"""The scanned sector and the way its beams run, judged from the image alone."""

from copy import copy

import numpy as np
from scipy.spatial import ConvexHull, QhullError

from ..core.curves import frame_around, unit
from ..core.volume import Volume

_PLANE_TOLERANCE_MM = 3.0
_ARRAY_FACE_MM = 20.0
_PARALLEL = np.cos(np.radians(12))


class Sector:
    """The convex hull of all that is not black, and the probe's place if the hull reveals it."""

    def __init__(self, volume: Volume, black: float = 0) -> None:
        hull = _hull_of_echo(volume.thumbnail(), black)
        self.corners_mm, self._planes = hull.points[hull.vertices], hull.equations
        self._axes = unit(volume.steps_ras)
        self.apex_mm, side_fraction = _apex(hull, volume)
        self.beam_direction = np.zeros(3)
        """From the probe into the image. Without an apex, it may point the opposite way."""
        if self.apex_mm is not None:
            self.beam_direction = unit(unit(hull.points - self.apex_mm).mean(axis=0))
        # In a crop, a corner of the far end can pass for the apex. It points across the beams.
        if side_fraction < 0.5:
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
    k, j = np.nonzero(lit.any(axis=2))
    first, last = lit[k, j].argmax(axis=1), lit.shape[2] - 1 - lit[k, j, ::-1].argmax(axis=1)
    ends_kji = np.concatenate([np.column_stack([k, j, first]), np.column_stack([k, j, last])])
    try:
        return ConvexHull(volume.to_ras(ends_kji))
    except (QhullError, ValueError):  # the echo is flat, or there is none
        return ConvexHull(volume.corners_ras)


def _apex(hull: ConvexHull, volume: Volume) -> tuple[np.ndarray | None, float]:
    """The sides of a sector meet at the probe: that point, and the sides' fraction of the area."""
    corners = hull.points[hull.simplices]
    edges = corners[:, 1:] - corners[:, :1]
    fractions = np.linalg.norm(np.cross(edges[:, 0], edges[:, 1]), axis=1) / 2 / hull.area
    largest = np.argsort(-fractions.round(9), kind="stable")[:400]
    fractions = fractions[largest]
    normals, offsets = hull.equations[largest, :3], hull.equations[largest, 3]

    # A crop box has corners too. Its faces are the array's own, or have a parallel opposite.
    is_square = np.abs(normals @ unit(volume.steps_ras).T).max(axis=1) > _PARALLEL
    to_array_face_mm = (volume.corners_ras @ normals.T + offsets).max(axis=0)
    fractions = fractions * ~(is_square & (to_array_face_mm < _ARRAY_FACE_MM))
    # Not `@`: on this much, BLAS wakes threads that then spin while the network needs the cores.
    alignment = np.einsum("ax,xb->ab", normals, normals.T.copy())
    opposite, alike = (np.einsum("ab,b", way * alignment > _PARALLEL, fractions) for way in (-1, 1))
    fractions *= opposite < 0.15 * alike
    if not fractions.any():
        return None, 0.0
    triples = np.random.default_rng(0).choice(
        len(fractions), (300, 3), p=fractions / fractions.sum()
    )
    triples = triples[np.abs(np.linalg.det(normals[triples])) > 0.2]
    apexes = np.linalg.solve(normals[triples], -offsets[triples][..., None])[..., 0]
    away_mm = np.einsum("ax,xb->ab", apexes, normals.T.copy()) + offsets
    support = np.einsum("ab,b", np.abs(away_mm) < _PLANE_TOLERANCE_MM, fractions)
    if support.max(initial=0) < 0.25:
        return None, 0.0
    return apexes[support.argmax()], float(support.max())


def _sharpest_axis(volume: Volume, black: float) -> np.ndarray:
    """Echo resolves far finer detail along the beam than across it."""
    detail, step = [], max(3, max(volume.voxels.shape) // 64)
    for axis, spacing_mm in enumerate(volume.spacing_kji_mm):
        rows = np.moveaxis(volume.voxels, axis, 0)[:, ::step, ::step] - np.float32(black)
        lag = max(1, round(0.7 / spacing_mm))
        changes = np.abs(rows[lag:] - rows[:-lag]) * (rows[lag:] > 0) * (rows[:-lag] > 0)
        detail.append(changes.sum() / rows.size / (lag * spacing_mm))
    return unit(volume.steps_ras[np.argmax(detail)])
