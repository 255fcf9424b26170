"""The working grid: isotropic, cropped to the echo, with depth along k and grey levels near 0-1."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import SimpleITK as sitk

from ..core.curves import unit
from ..core.volume import Volume
from ..utils.errors import InputError
from .burnt_in import erase_marks, find_inks
from .intensity import BRIGHTEST, as_numbers, black_level, white_level
from .plausibility import check_grey, check_scale
from .sector import Sector

MAX_GRID_VOXELS = 64_000_000
# A network needs some black around an instrument that is alone in clear water.
_MARGIN_MM = 6.0
# No method minds a tilt this small, and a grid along the input's own axes is quicker to fill.
_UPRIGHT_DEG = 8.0

Steer = Callable[[Volume], np.ndarray]
"""Changes how interesting each cell of a coarse grid seems, and so where a method looks."""


@dataclass(frozen=True, eq=False)
class Grid(Volume):
    """What every method sees."""

    sector: Sector
    """In the grid's own frame: mm along k, j and i from its first voxel."""
    black: float = 0.0
    """The input's grey level that is 0 here."""

    @classmethod
    def of(cls, volume: Volume, apex_mm: np.ndarray | None = None) -> "Grid":
        """A volume that is already isotropic and scaled, with the probe's place if it is known."""
        sector = Sector(volume.in_own_frame())
        sector = sector if apex_mm is None else sector.with_apex(apex_mm)
        return cls(volume.voxels, volume.ijk_to_ras, sector)

    @property
    def voxel_mm(self) -> float:
        """The side of a voxel, rounded so that the grid's pose leaves no trace in it."""
        return round(float(self.spacing_kji_mm[0]), 4)


@dataclass(frozen=True, eq=False)
class LazyGrid:
    """A working grid that is interpolated only where, and as finely as, it is needed."""

    layout: Volume
    """Its place and shape. Its voxels mean nothing."""
    sector_ras: Sector
    black: float
    sample: Callable[[Volume, str], np.ndarray]
    """The voxels for any layout, interpolated on a device."""
    expected: tuple[np.ndarray, float] | None = None
    """If it is a box: the RAS points where instruments last were, and its reach in mm past them."""

    @classmethod
    def of(cls, grid: Grid) -> "LazyGrid":
        """A grid that is at hand."""
        sector_ras = grid.sector.transform(np.linalg.inv(_ras_to_own_frame(grid)))
        return cls(
            grid,
            sector_ras,
            grid.black,
            lambda layout, device: grid.resample_like(layout, device=device).voxels,
        )

    def fill(self, device: str = "cpu") -> Grid:
        """All of it, on the host. Any other `device` is torch's, and does the interpolating."""
        sector = self.sector_ras.transform(_ras_to_own_frame(self.layout))
        return Grid(self.sample(self.layout, device), self.layout.ijk_to_ras, sector, self.black)

    def crop(self, start_kji: np.ndarray, stop_kji: np.ndarray) -> "LazyGrid":
        """A box of it, which may overhang at the far ends."""
        return replace(self, layout=self.layout.crop(start_kji, stop_kji))

    def halve(self) -> "LazyGrid":
        """With one voxel in the middle of each 2x2x2."""
        return replace(self, layout=self.layout.coarsen(2))


def _ras_to_own_frame(volume: Volume) -> np.ndarray:
    return volume.in_own_frame().ijk_to_ras @ np.linalg.inv(volume.ijk_to_ras)


def to_working_grid(volume: Volume, voxel_mm: float) -> Grid:
    """Flipping or permuting the input's axes does not change it."""
    return GridPlan(volume, voxel_mm).grid_of(volume)


class GridPlan:
    """The place and the grey scale of a working grid. Later frames of a recording can share it."""

    def __init__(self, volume: Volume, voxel_mm: float) -> None:
        check_scale(volume)
        volume = volume.with_voxels(as_numbers(volume.voxels))
        self._voxel_mm, self._order = voxel_mm, _canonical_order(volume.voxels)
        thumbnail = np.ascontiguousarray(volume.reorder(*self._order).thumbnail().voxels)
        self._black = black_level(thumbnail)
        self._white = white_level(thumbnail, self._black)
        check_grey(volume.voxels, thumbnail, self._black, self._white)
        self._inks = find_inks(volume.voxels, self._black, self._white)
        if len(self._inks):
            volume = volume.with_voxels(erase_marks(volume.voxels, self._inks, self._black))
            self._order = _canonical_order(volume.voxels)
            self._white = white_level(volume.reorder(*self._order).thumbnail().voxels, self._black)
        volume = volume.reorder(*self._order)
        if (factors := volume.voxels_within(voxel_mm)).max() > 1:
            # Binning dims a thin wire, which must look as it would in a coarser export.
            self._white = white_level(_binned_thumbnail(volume, factors, self._black), self._black)
        local = volume.in_own_frame()
        self._sector = Sector(local, self._black)
        if volume.apex_ras is not None:
            self._sector = self._sector.with_apex(local.to_ras(volume.to_kji(volume.apex_ras)))
        self._local_to_ras = volume.ijk_to_ras @ np.linalg.inv(local.ijk_to_ras)
        self._layout = _layout_along_beam(local, self._sector, voxel_mm)

    def grid_of(
        self, volume: Volume, around_ras: np.ndarray | None = None, reach_mm: float = 0
    ) -> Grid:
        """The whole grid, or a box of it that reaches `reach_mm` past the points `around_ras`."""
        return self.lazy_grid_of(volume, around_ras, reach_mm).fill()

    def lazy_grid_of(
        self, volume: Volume, around_ras: np.ndarray | None = None, reach_mm: float = 0
    ) -> LazyGrid:
        """The same, with no voxel interpolated yet."""
        layout = Volume(self._layout.voxels, self._local_to_ras @ self._layout.ijk_to_ras)
        if expected := None if around_ras is None else (around_ras, reach_mm):
            layout = layout.around(*expected)
        sector_ras = self._sector.transform(self._local_to_ras)
        sample = partial(self._sample, self._bin(volume, layout))
        return LazyGrid(layout, sector_ras, self._black, sample, expected)

    def _sample(self, source: Volume, layout: Volume, device: str) -> np.ndarray:
        voxels = source.resample_like(layout, outside=self._black, device=device).voxels
        voxels -= self._black
        voxels /= self._white - self._black
        return voxels.clip(0, BRIGHTEST, out=voxels)

    def _bin(self, volume: Volume, layout: Volume) -> Volume:
        """The part under `layout`, with voxels that are far finer averaged so as not to alias."""
        factors = volume.voxels_within(self._voxel_mm)
        start_kji, stop_kji = volume.box_around(layout.corners_ras, 2 * self._voxel_mm)
        # Bins are counted from the voxel that comes first in the canonical order.
        first_kji = volume.voxels.shape * self._order[1] % factors
        bin_start_kji = start_kji - (start_kji - first_kji) % factors
        start_kji = np.maximum(bin_start_kji - 2 * factors, first_kji)
        volume = volume.crop(start_kji, np.maximum(stop_kji, start_kji + 2 * factors))
        voxels = as_numbers(volume.voxels, self._black)
        if self._black or voxels.dtype != np.uint8:  # a low fill would darken the sector's edge
            voxels = np.maximum(voxels, voxels.dtype.type(self._black))
        volume = volume.with_voxels(erase_marks(voxels, self._inks, self._black))
        if factors.max() == 1:
            return volume
        image = sitk.BinShrink(sitk.GetImageFromArray(volume.voxels), factors[::-1].tolist())
        steps_ras = volume.steps_ras * factors[:, None]
        origin_ras = volume.to_ras((factors - 1) / 2)
        return Volume.from_steps(sitk.GetArrayFromImage(image), steps_ras, origin_ras)


def _binned_thumbnail(volume: Volume, factors: np.ndarray, black: float) -> np.ndarray:
    sizes = np.array(volume.voxels.shape) - factors + 1
    parts = (volume.crop(start, start + sizes).thumbnail().voxels for start in np.ndindex(*factors))
    above_black = sum(np.maximum(part - np.float32(black), 0) for part in parts)
    return black + above_black / factors.prod()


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


def _canonical_order(voxels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """An order and flips of the axes that follow the image's brightness, not its storage."""
    exact = np.uint32 if voxels.dtype == np.uint8 else float
    by_k, plane = voxels.sum(axis=(1, 2), dtype=exact), voxels.sum(axis=0, dtype=exact)
    profiles = by_k, plane.sum(axis=1), plane.sum(axis=0)
    leans = np.array([profile @ np.linspace(-1, 1, len(profile)) for profile in profiles])
    return np.argsort(np.abs(leans)), leans < 0
