"""Takes curves out of the scores one at a time, and keeps those that pass as instruments."""

from collections.abc import Iterator

import numpy as np
from scipy.spatial import KDTree

from ..result import Instrument
from ..sector import Outline
from ..volume import Volume
from .ransac import Fitter
from .refinement import TUBE_RADIUS_MM, Fit, refine
from .sparse import dense_and_sparse
from .tip import tip_first

LEAST_CONFIDENCE = 0.5
MOST_CANDIDATES = 12


def find_instruments(grid: Volume, scores: np.ndarray, fitter: Fitter) -> tuple[Instrument, ...]:
    """The instruments in the scores of a working grid, most confident first."""
    voxel_mm = float(grid.spacing_kji_mm.mean().round(6))
    fits = [
        fit for fit in candidates(scores, voxel_mm, fitter) if confidence(fit) >= LEAST_CONFIDENCE
    ]
    if not fits:
        return ()
    local = grid.in_own_frame()
    outline = Outline(local)
    return tuple(
        Instrument(
            centreline_ras=grid.to_ras(tip_first(fit.curve_mm, local, outline) / voxel_mm),
            radius_mm=float(np.sqrt(len(fit.voxels) * voxel_mm**3 / (np.pi * fit.seen_mm))),
            confidence=confidence(fit),
        )
        for fit in sorted(fits, key=confidence, reverse=True)
    )


def candidates(scores: np.ndarray, voxel_mm: float, fitter: Fitter) -> Iterator[Fit]:
    """Fit a curve, remove the voxels that it explains, and repeat."""
    dense, sparse = dense_and_sparse(scores, voxel_mm)
    rng = np.random.default_rng(0)
    for _ in range(MOST_CANDIDATES):
        rough_mm = fitter(dense, sparse, rng) if len(dense) else None
        if rough_mm is None:
            return
        fit = refine(rough_mm, dense)
        if fit is not None and len(fit.voxels):
            yield fit
        taken = KDTree(rough_mm if fit is None else fit.curve_mm)
        dense, sparse = (c[taken.query(c.points_mm)[0] > TUBE_RADIUS_MM] for c in (dense, sparse))


def confidence(fit: Fit) -> float:
    """High for a long, unbroken run of sure voxels. Tissue fools the scorer only in scraps."""
    peaks = np.full(len(fit.curve_mm), 0.5)
    np.maximum.at(peaks, fit.station, fit.voxels.weights)
    sure_mm = ((2 * peaks - 1) ** 2).sum()
    return float(sure_mm**2 / (sure_mm**2 + 8.0**2))
