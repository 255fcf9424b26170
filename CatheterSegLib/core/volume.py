"""A 3D image placed in space, and the conversions between its indices and RAS millimetres."""

from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import ArrayLike

from ..utils.errors import InputError
from ..utils.resampling import resample

_THUMBNAIL_STEPS = 66


@dataclass(frozen=True, eq=False)
class Volume:
    """A greyscale 3D image, placed in space.

    Args:
        voxels: Indexed `[k, j, i]`, with at least two along each axis. They are not copied.
        ijk_to_ras: The 4x4 matrix that takes `(i, j, k, 1)` to RAS mm.
        apex_ras: Where the probe's beams meet, if that is known. Otherwise it is estimated.

    Raises:
        InputError: The array is not one 3D frame, or the matrix is not 4x4 and invertible.
    """

    voxels: np.ndarray
    ijk_to_ras: np.ndarray
    apex_ras: np.ndarray | None = field(default=None, kw_only=True)

    def __post_init__(self) -> None:
        object.__setattr__(self, "ijk_to_ras", np.array(self.ijk_to_ras, dtype=float))
        check_is_3d(self.voxels.shape)
        matrix = self.ijk_to_ras
        if matrix.shape != (4, 4) or not np.isfinite(matrix).all() or not np.linalg.det(matrix):
            raise InputError("The volume's IJK-to-RAS matrix must be 4 x 4 and invertible.")
        if (apex := self.apex_ras) is not None and not (
            np.shape(apex) == (3,) and np.isfinite(apex).all()
        ):
            raise InputError(f"The volume's apex must be one RAS point, not {apex!r}.")

    @classmethod
    def from_steps(
        cls, voxels: np.ndarray, steps_ras: np.ndarray, origin_ras: ArrayLike
    ) -> "Volume":
        """Place `voxels` by the RAS step along each array axis (rows) and the first voxel."""
        ijk_to_ras = np.eye(4)
        ijk_to_ras[:3, :3] = steps_ras[::-1].T
        ijk_to_ras[:3, 3] = origin_ras
        return cls(voxels, ijk_to_ras)

    @property
    def steps_ras(self) -> np.ndarray:
        """One row for each array axis: the move in RAS from a voxel to the next."""
        return self.ijk_to_ras[:3, :3].T[::-1]

    @property
    def origin_ras(self) -> np.ndarray:
        """The centre of the first voxel."""
        return self.ijk_to_ras[:3, 3]

    @property
    def spacing_kji_mm(self) -> np.ndarray:
        """The distance between voxels along each array axis."""
        return np.linalg.norm(self.steps_ras, axis=1)

    @property
    def corners_ras(self) -> np.ndarray:
        """The centres of the eight corner voxels, as (8, 3)."""
        return self.to_ras(np.array(list(np.ndindex(2, 2, 2))) * np.subtract(self.voxels.shape, 1))

    def voxels_within(self, length_mm: float) -> np.ndarray:
        """How many whole voxels, at least one, fit in a length along each axis."""
        # The allowance is for formats that round the spacing to float32.
        return np.maximum(length_mm / self.spacing_kji_mm + 1e-4, 1).astype(int)

    def to_ras(self, index_kji: ArrayLike) -> np.ndarray:
        """The positions in mm of `[..., 3]` indices, which may be fractional."""
        return np.asarray(index_kji) @ self.steps_ras + self.origin_ras

    def to_kji(self, points_ras: ArrayLike) -> np.ndarray:
        """The fractional indices of `[..., 3]` points, which may lie outside the volume."""
        return (np.asarray(points_ras) - self.origin_ras) @ np.linalg.inv(self.steps_ras)

    def with_voxels(self, voxels: np.ndarray) -> "Volume":
        """Another array in the same place, as a plain `Volume`."""
        return Volume(voxels, self.ijk_to_ras, apex_ras=self.apex_ras)

    def in_own_frame(self) -> "Volume":
        """The same voxels, spacing and shear, with the pose taken away: x along k, and so on.

        Work done in this frame gives the same bits however the volume lay in the patient.
        """
        steps = np.linalg.cholesky(self.steps_ras @ self.steps_ras.T).round(5)
        return Volume.from_steps(self.voxels, steps, (0, 0, 0))

    def crop(self, start_kji: ArrayLike, stop_kji: ArrayLike) -> "Volume":
        """A view of a box of voxels, in the same place."""
        box = tuple(map(slice, np.asarray(start_kji), np.asarray(stop_kji)))
        cropped = Volume.from_steps(self.voxels[box], self.steps_ras, self.to_ras(start_kji))
        return replace(cropped, apex_ras=self.apex_ras)

    def box_around(self, points_ras: np.ndarray, reach_mm: float) -> tuple[np.ndarray, np.ndarray]:
        """Where a box starts and stops that holds all voxels within `reach_mm` of the points."""
        points_kji, shape = self.to_kji(points_ras), np.array(self.voxels.shape)
        reach_kji = reach_mm * np.linalg.norm(np.linalg.inv(self.steps_ras), axis=0) + 1
        start_kji = (points_kji.min(axis=0) - reach_kji).clip(0, shape - 2).astype(int)
        stop_kji = (points_kji.max(axis=0) + reach_kji + 1).clip(start_kji + 2, shape).astype(int)
        return start_kji, stop_kji

    def around(self, points_ras: np.ndarray, reach_mm: float = 0) -> "Volume":
        """A view of the box that holds all voxels within `reach_mm` of the points."""
        return self.crop(*self.box_around(points_ras, reach_mm))

    def thumbnail(self, step_mm: float = 1.7) -> "Volume":
        """A view of every few voxels, at most `step_mm` apart, or more in a very wide view."""
        size_mm3 = self.voxels.size * abs(np.linalg.det(self.steps_ras))
        step_mm = max(step_mm, np.cbrt(size_mm3) / _THUMBNAIL_STEPS)
        strides = self.voxels_within(step_mm).clip(max=np.array(self.voxels.shape) - 1)
        voxels = self.voxels[tuple(slice(None, None, stride) for stride in strides)]
        return Volume.from_steps(voxels, self.steps_ras * strides[:, None], self.origin_ras)

    def coarsen(self, factor: int) -> "Volume":
        """The place of voxels that each cover `factor` of these each way. They hold nothing."""
        shape = np.maximum(-(-np.array(self.voxels.shape) // factor), 2)
        origin_ras = self.to_ras(np.full(3, (factor - 1) / 2))
        return Volume.from_steps(np.broadcast_to(0, shape), factor * self.steps_ras, origin_ras)

    def reorder(self, axes: ArrayLike, flipped: ArrayLike) -> "Volume":
        """The same image in the same place: array axes `flipped`, then put in the order `axes`."""
        order, flips = np.asarray(axes), np.asarray(flipped, dtype=bool)
        voxels = np.flip(self.voxels, tuple(np.flatnonzero(flips))).transpose(order)
        steps_ras = np.where(flips[:, None], -self.steps_ras, self.steps_ras)[order]
        origin_ras = self.to_ras(flips * (np.array(self.voxels.shape) - 1))
        return replace(Volume.from_steps(voxels, steps_ras, origin_ras), apex_ras=self.apex_ras)

    def resample_like(
        self, grid: "Volume", *, nearest: bool = False, outside: float = 0, device: str = "cpu"
    ) -> "Volume":
        """This image, interpolated at the voxels of `grid`, as float32. `device` is torch's."""
        source = self.around(grid.corners_ras)
        to_source = np.linalg.solve(source.ijk_to_ras, grid.ijk_to_ras)
        voxels = resample(source.voxels, to_source, grid.voxels.shape, nearest, outside, device)
        return grid.with_voxels(voxels)


def check_is_3d(shape: tuple[int, ...]) -> None:
    """Refuse a `shape` that is not one greyscale 3D frame."""
    if len(shape) < 3 or min(shape[-3:]) < 2:
        size = " x ".join(str(side) for side in shape if side > 1) or "1"
        raise InputError(f"The image is 2D ({size} pixels). CatheterSeg needs a 3D volume.")
    if len(shape) > 3:
        raise InputError("The image has colour or several frames. Give one greyscale 3D frame.")


def nonzero_kji(marked: np.ndarray) -> np.ndarray:
    """As `np.argwhere`, which is ten times slower on a whole volume."""
    return np.column_stack(np.unravel_index(np.flatnonzero(marked), marked.shape))
