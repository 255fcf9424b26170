"""The working grid: isotropic, cropped to the echo, with depth along k and grey levels near 0-1."""

from dataclasses import dataclass

import numpy as np
import SimpleITK as sitk

from ..core.curves import unit
from ..core.volume import Volume
from ..utils.errors import InputError
from .intensity import BRIGHTEST, as_numbers, black_level, white_level
from .sector import Sector

COARSEST_VOXEL_MM = 2.0
SMALLEST_EXTENT_MM = 5.0
LARGEST_EXTENT_MM = 400.0
MAX_GRID_VOXELS = 64_000_000
# No probe that could show a catheter has voxels this fine in a view this small: they are cm.
_FINEST_VOXEL_MM, _TINY_VIEW_MM = 0.1, 25.0
# A network needs some black around an instrument that is alone in clear water.
_MARGIN_MM = 6.0
# No method minds a tilt this small, and a grid along the input's own axes is quicker to fill.
_UPRIGHT_DEG = 8.0


@dataclass(frozen=True, eq=False)
class Grid(Volume):
    """What every method sees."""

    sector: Sector
    """In the grid's own frame: mm along k, j and i from its first voxel."""
    black: float = 0.0
    """The input's grey level that is 0 here."""

    @classmethod
    def of(cls, volume: Volume) -> "Grid":
        """A volume that is already isotropic and scaled."""
        return cls(volume.voxels, volume.ijk_to_ras, Sector(volume.in_own_frame()))

    @property
    def voxel_mm(self) -> float:
        """The side of a voxel, rounded so that the grid's pose leaves no trace in it."""
        return round(float(self.spacing_kji_mm[0]), 4)


def to_working_grid(volume: Volume, voxel_mm: float) -> Grid:
    """Flipping or permuting the input's axes does not change it."""
    return GridPlan(volume, voxel_mm).grid_of(volume)


class GridPlan:
    """The place and the grey scale of a working grid. Later frames of a recording can share it."""

    def __init__(self, volume: Volume, voxel_mm: float) -> None:
        _check_scale(volume)
        volume = volume.with_voxels(as_numbers(volume.voxels))
        self._voxel_mm, self._order = voxel_mm, _canonical_order(volume.voxels)
        darkest, brightest = float(volume.voxels.min()), float(volume.voxels.max())
        volume = volume.reorder(*self._order)
        self._black = black_level(volume.voxels, darkest, brightest)
        local = volume.in_own_frame()
        self._sector = Sector(local, self._black)
        if volume.apex_ras is not None:
            self._sector = self._sector.with_apex(local.to_ras(volume.to_kji(volume.apex_ras)))
        self._local_to_ras = volume.ijk_to_ras @ np.linalg.inv(local.ijk_to_ras)
        self._layout = _layout_along_beam(local, self._sector, voxel_mm)
        self._white = white_level(volume.thumbnail().voxels, self._black)

    def grid_of(
        self, volume: Volume, around_ras: np.ndarray | None = None, reach_mm: float = 0
    ) -> Grid:
        """The whole grid, or a box of it that reaches `reach_mm` past the points `around_ras`."""
        layout = Volume(self._layout.voxels, self._local_to_ras @ self._layout.ijk_to_ras)
        if around_ras is not None:
            layout = layout.around(around_ras, reach_mm)
        source = self._bin(volume, layout)
        voxels = source.resample_like(layout, outside=self._black).voxels
        voxels -= self._black
        voxels /= self._white - self._black
        to_grid_mm = layout.in_own_frame().ijk_to_ras @ np.linalg.inv(layout.ijk_to_ras)
        sector = self._sector.transform(to_grid_mm @ self._local_to_ras)
        return Grid(voxels.clip(0, BRIGHTEST, out=voxels), layout.ijk_to_ras, sector, self._black)

    def _bin(self, volume: Volume, layout: Volume) -> Volume:
        """The part under `layout`, with voxels that are far finer averaged so as not to alias."""
        factors = volume.voxels_within(self._voxel_mm)
        start_kji, stop_kji = volume.box_around(layout.corners_ras, 2 * self._voxel_mm)
        # Bins are counted from the voxel that comes first in the canonical order.
        first_kji = volume.voxels.shape * self._order[1] % factors
        bin_start_kji = start_kji - (start_kji - first_kji) % factors
        start_kji = np.maximum(bin_start_kji - 2 * factors, first_kji)
        volume = volume.crop(start_kji, np.maximum(stop_kji, start_kji + 2 * factors))
        volume = volume.with_voxels(as_numbers(volume.voxels, self._black))
        if factors.max() == 1:
            return volume
        image = sitk.BinShrink(sitk.GetImageFromArray(volume.voxels), factors[::-1].tolist())
        steps_ras = volume.steps_ras * factors[:, None]
        origin_ras = volume.to_ras((factors - 1) / 2)
        return Volume.from_steps(sitk.GetArrayFromImage(image), steps_ras, origin_ras)


def _layout_along_beam(volume: Volume, sector: Sector, voxel_mm: float) -> Volume:
    frame, axes = sector.frame_at(), unit(volume.steps_ras)
    turns = frame @ axes.T
    is_square = np.allclose(axes @ axes.T, np.eye(3), atol=1e-3)
    if is_square and np.abs(turns).max(axis=1).min() > np.cos(np.radians(_UPRIGHT_DEG)):
        frame = turns.round() @ axes
    echo_mm, box_mm = sector.corners_mm @ frame.T, volume.corners_ras @ frame.T
    low_mm = np.maximum(echo_mm.min(axis=0) - _MARGIN_MM, box_mm.min(axis=0))
    high_mm = np.minimum(echo_mm.max(axis=0) + _MARGIN_MM, box_mm.max(axis=0))
    shape = np.maximum(np.round((high_mm - low_mm) / voxel_mm).astype(int) + 1, 2)
    if shape.prod(dtype=float) > MAX_GRID_VOXELS:
        extent = " x ".join(f"{mm:.0f}" for mm in high_mm - low_mm)
        raise InputError(
            f"The echo measures {extent} mm, too much to search in steps of {voxel_mm:g} mm. "
            "Check its spacing, or crop it."
        )
    return Volume.from_steps(np.broadcast_to(0, shape), voxel_mm * frame, low_mm @ frame)


def _check_scale(volume: Volume) -> None:
    spacing_mm = volume.spacing_kji_mm[::-1]
    extent_mm = spacing_mm * volume.voxels.shape[::-1]
    spacing, extent = (" x ".join(f"{mm:.3g}" for mm in sizes) for sizes in (spacing_mm, extent_mm))
    if spacing_mm.max() > COARSEST_VOXEL_MM:
        raise InputError(
            f"Voxels of {spacing} mm are too coarse to show a catheter: the limit is "
            f"{COARSEST_VOXEL_MM:g} mm. Export at a finer resolution, or correct the spacing."
        )
    if spacing_mm.max() < _FINEST_VOXEL_MM and extent_mm.max() < _TINY_VIEW_MM:
        raise InputError(
            f"The volume measures only {extent} mm, so its spacing ({spacing}) is probably in cm "
            "or m. Check that it is in mm."
        )
    if extent_mm.min() < SMALLEST_EXTENT_MM or extent_mm.max() > LARGEST_EXTENT_MM:
        raise InputError(
            f"The volume measures {extent} mm, but each side must be {SMALLEST_EXTENT_MM:g} to "
            f"{LARGEST_EXTENT_MM:g} mm. Check that its spacing ({spacing}) is in mm."
        )


def _canonical_order(voxels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """An order and flips of the axes that follow the image's brightness, not its storage."""
    exact = np.uint32 if voxels.dtype == np.uint8 else float
    by_k, plane = voxels.sum(axis=(1, 2), dtype=exact), voxels.sum(axis=0, dtype=exact)
    profiles = by_k, plane.sum(axis=1), plane.sum(axis=0)
    leans = np.array([profile @ np.linspace(-1, 1, len(profile)) for profile in profiles])
    return np.argsort(np.abs(leans)), leans < 0
