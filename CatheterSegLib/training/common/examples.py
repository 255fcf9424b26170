"""Cases made ready for training: on the working grid, with the places worth sampling."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from scipy.spatial import KDTree

from ...core.case import Case
from ...core.curves import resample
from ...core.volume import Volume
from ...fitting.from_mask import fit_centrelines_mm, resample_mask
from ...io.atomic import atomically
from ...preprocessing.grid import Grid, to_working_grid
from ...preprocessing.intensity import BRIGHTEST
from ...utils.errors import InputError

WHITE = round(255 / BRIGHTEST)
AXIS_STEP_MM = 0.4
# The echo that is assumed around a curve that has no mask.
USUAL_RADIUS_MM = 1.6
# A centreline is seen from the first point that is this near its mask, to the last.
_SEEN_WITHIN_MM = 2.5
_PLACES = 200


@dataclass(frozen=True, eq=False)
class Example:
    """One case on the working grid, in bytes so that many fit in memory."""

    image: np.ndarray
    """uint8, with white at `WHITE`."""
    truth: np.ndarray
    """uint8: the fraction of each voxel that is instrument, out of 255."""
    axes_kji: np.ndarray
    """Points along all the centrelines, as far as they can be seen."""
    tips_kji: np.ndarray
    """The tips that can be seen."""
    apex_kji: np.ndarray
    """Where the probe seems to be. NaN without a sector."""
    instrument_kji: np.ndarray
    background_kji: np.ndarray
    has_curves: bool = True
    """Otherwise it had only a mask, which does not say where the tips are."""

    @classmethod
    def from_case(cls, case: Case, voxel_mm: float, rng: np.random.Generator) -> "Example":
        """A mask or curves will do: what is missing is worked out from the other."""
        if case.mask is None and case.centrelines_ras is None:
            raise InputError("Training needs a mask or curves for each volume.")
        return cls.on_grid(case, to_working_grid(case.volume, voxel_mm), rng)

    @classmethod
    def on_grid(cls, case: Case, grid: Grid, rng: np.random.Generator) -> "Example":
        """The case, whose working grid is at hand."""
        voxel_mm = grid.voxel_mm
        image = (WHITE * grid.voxels).round().astype(np.uint8)
        lines_ras = [resample(line, AXIS_STEP_MM) for line in case.centrelines_ras or ()]
        tips = [line[0] for n, line in enumerate(lines_ras) if n not in case.tips_out_of_view]
        tips_ras = np.reshape(tips, (-1, 3))
        if case.mask is None:
            truth = _tubes(lines_ras, grid)
        else:
            mask = case.volume.with_voxels(case.mask)
            truth = resample_mask(mask, grid, full=255).round().astype(np.uint8)
        # Where an instrument is only presumed to run, there is no echo to learn.
        truth = replace(case, volume=grid).without_unseen(truth)
        if not lines_ras and truth.any():
            lines_mm = fit_centrelines_mm(grid, truth / 255)
            lines_ras = [resample(grid.to_ras(line / voxel_mm), AXIS_STEP_MM) for line in lines_mm]

        marked_kji = np.argwhere(truth > 100)
        echo = KDTree(grid.to_ras(marked_kji))
        seen_ras = [_seen_part(line, echo) for line in lines_ras]
        axes_kji = grid.to_kji(np.concatenate([np.empty((0, 3)), *seen_ras]))
        tips_kji = grid.to_kji(tips_ras[echo.query(tips_ras)[0] <= _SEEN_WITHIN_MM])
        apex_mm = np.full(3, np.nan) if grid.sector.apex_mm is None else grid.sector.apex_mm

        # Tips are few voxels but matter most, so they are sampled as a quarter of the instrument.
        instrument_kji = np.concatenate(
            [pick(rng, marked_kji, _PLACES), pick(rng, tips_kji, _PLACES // 3)]
        )
        # Dark blood teaches nothing: the brighter a place, the likelier it is drawn.
        thinned = image[::4, ::4, ::4]
        bright_kji = 4 * np.argwhere(thinned >= rng.uniform(0, thinned.max(), thinned.shape))
        places = instrument_kji, pick(rng, bright_kji, _PLACES)
        has_curves = bool(case.centrelines_ras) or not len(axes_kji)
        return cls(image, truth, axes_kji, tips_kji, apex_mm / voxel_mm, *places, has_curves)

    @property
    def brightness(self) -> np.ndarray:
        """The image as float32, with white at 1."""
        return self.image / np.float32(WHITE)

    @property
    def mask(self) -> np.ndarray:
        """Which voxels are more than half instrument."""
        return self.truth > 127

    def grid(self, voxel_mm: float) -> Grid:
        """The image as a method sees it, with RAS as the grid's own frame."""
        volume = Volume.from_steps(self.brightness, voxel_mm * np.eye(3), (0, 0, 0))
        return Grid.of(volume, None if np.isnan(self.apex_kji).any() else voxel_mm * self.apex_kji)

    def centrelines_mm(self, voxel_mm: float) -> list[np.ndarray]:
        """One for each instrument, in the grid's own frame."""
        points_mm = self.axes_kji * voxel_mm
        is_jump = np.linalg.norm(np.diff(points_mm, axis=0), axis=1) > 2 * AXIS_STEP_MM
        return [line for line in np.split(points_mm, np.flatnonzero(is_jump) + 1) if len(line)]

    @classmethod
    def read(cls, path: Path) -> "Example":
        """Load what `write` saved."""
        with np.load(path) as file:
            return cls(**file)

    def write(self, path: Path) -> None:
        """Save all fields as one .npz file, which appears whole or not at all."""
        with atomically(path) as draft:
            np.savez(draft, **vars(self))


def pick(rng: np.random.Generator, places: np.ndarray, count: int) -> np.ndarray:
    """`count` of the places, drawn with replacement, or none if there are none."""
    return rng.choice(places, count) if len(places) else places


def _tubes(lines_ras: list[np.ndarray], grid: Grid) -> np.ndarray:
    truth = np.zeros(grid.voxels.shape, np.uint8)
    if lines_ras:
        axes = KDTree(np.concatenate(lines_ras))
        box = tuple(map(slice, *grid.box_around(axes.data, USUAL_RADIUS_MM)))
        box_ras = grid.to_ras(np.moveaxis(np.mgrid[box], 0, -1))
        away_mm = axes.query(box_ras, distance_upper_bound=USUAL_RADIUS_MM)[0]
        truth[box] = 255 * np.isfinite(away_mm)
    return truth


def _seen_part(line_ras: np.ndarray, echo: KDTree) -> np.ndarray:
    is_near = echo.query(line_ras)[0] <= _SEEN_WITHIN_MM
    from_first, to_last = (np.logical_or.accumulate(is_near[::way])[::way] for way in (1, -1))
    return line_ras[from_first & to_last]
