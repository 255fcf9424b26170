"""What a report needs to draw a result against its truth: small enough to keep for every case."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..core.case import Case
from ..core.curves import resample
from ..core.result import Result
from ..core.volume import Volume, nonzero_kji
from ..preprocessing.intensity import as_numbers, grey_at

PIXELS = 192
_MARGIN_MM = 12.0
_SLAB_MM = (-1.0, 0.0, 1.0)


@dataclass(frozen=True, eq=False)
class Marks:
    """Instruments, projected onto a plane, in its pixels."""

    mask: np.ndarray
    curves_xy: list[np.ndarray]


@dataclass(frozen=True, eq=False)
class View:
    """The echo in one plane, with the truth and the result on it."""

    grey: np.ndarray
    truth: Marks
    result: Marks


@dataclass(frozen=True, eq=False)
class Overlay:
    """Two planes at right angles, along the truth, or along the result if the case is empty."""

    views: tuple[View, ...]
    pixel_mm: float

    @classmethod
    def of(cls, result: Result, case: Case) -> "Overlay | None":
        """Cut the planes, unless there is neither a true nor a found instrument."""
        volume = case.volume
        truth = _Instruments(volume, case.mask, case.centrelines_ras or ())
        found = _Instruments(volume, result.mask, [i.centreline_ras for i in result.instruments])
        if not len(anchor_ras := truth.points_ras if len(truth.points_ras) else found.points_ras):
            return None
        middle_ras = anchor_ras.mean(axis=0)
        offsets_ras = anchor_ras - middle_ras
        normal, bend, along = np.linalg.eigh(offsets_ras.T @ offsets_ras)[1].T
        reach_ras = np.concatenate([truth.points_ras, found.points_ras]) - middle_ras
        half_mm = np.abs(reach_ras @ np.c_[normal, bend, along]).max() + _MARGIN_MM
        pixel_mm = float(2 * half_mm / PIXELS)
        views = []
        for up, out in ((bend, normal), (normal, bend)):
            plane = Volume.from_steps(
                np.broadcast_to(0, (len(_SLAB_MM), PIXELS, PIXELS)),
                np.array([out, pixel_mm * up, pixel_mm * along]),
                middle_ras + _SLAB_MM[0] * out - half_mm * (up + along),
            )
            views.append(View(_grey(volume, plane), truth.marks_on(plane), found.marks_on(plane)))
        return cls(tuple(views), pixel_mm)


def brightness_at(volume: Volume, points_ras: np.ndarray) -> np.ndarray:
    """From 0, at the darkest voxel and outside the volume, to 1 at the brightest."""
    voxels = as_numbers(volume.voxels)
    black, white = float(voxels.min()), float(voxels.max())
    grey = grey_at(volume.with_voxels(voxels), points_ras, outside=black)
    return (grey - black) / (white - black or 1)


class _Instruments:
    def __init__(
        self, volume: Volume, mask: np.ndarray | None, curves_ras: Sequence[np.ndarray]
    ) -> None:
        index_kji = np.empty((0, 3)) if mask is None else nonzero_kji(mask > 0)
        self._volume, self._marked_kji = volume, index_kji
        self._curves_ras = [resample(curve, 1.0) for curve in curves_ras]
        self.points_ras = np.concatenate([volume.to_ras(index_kji), *self._curves_ras])

    def marks_on(self, plane: Volume) -> Marks:
        mask = np.zeros((PIXELS, PIXELS), bool)
        # Several points in each voxel, since a pixel may be smaller than a voxel.
        for offset in np.ndindex(3, 3, 3):
            points_ras = self._volume.to_ras(self._marked_kji + np.subtract(offset, 1) / 3)
            mask[tuple(plane.to_kji(points_ras)[:, 1:].round().astype(int).T)] = True
        return Marks(mask, [plane.to_kji(curve)[:, :0:-1] for curve in self._curves_ras])


def _grey(volume: Volume, plane: Volume) -> np.ndarray:
    """The brightest voxel across a thin slab."""
    points_ras = plane.to_ras(np.moveaxis(np.indices(plane.voxels.shape), 0, -1))
    return (255 * brightness_at(volume, points_ras).max(axis=0)).astype(np.uint8)
