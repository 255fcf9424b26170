"""Takes curves out of the scores one at a time, and rates each as an instrument."""

from collections.abc import Iterator

import numpy as np
from scipy.spatial import KDTree

from ..curves import length_mm
from ..evidence import Evidence
from ..result import Instrument
from ..sector import Outline
from ..volume import Volume
from .ends import tip_first, without_overshoot
from .ransac import Fitter
from .refinement import TUBE_RADIUS_MM, Fit, refine
from .ring_down import ring_down_heads, without_streak
from .sparse import Cloud, dense_and_sparse

# The length of sure scores that earns a confidence of 0.5. Chosen on real recordings.
EVEN_ODDS_MM = 7.0
MOST_CANDIDATES = 12


def find_candidates(grid: Volume, evidence: Evidence, fitter: Fitter) -> tuple[Instrument, ...]:
    """What could be instruments in a working grid, most confident first."""
    image = grid.in_own_frame()
    voxel_mm, outline = float(image.spacing_kji_mm[0]), Outline(image)
    dense, sparse = dense_and_sparse(evidence.echo, voxel_mm)
    fits = list(candidates(dense, sparse, voxel_mm, fitter))
    if (apex_mm := outline.apex_ras) is not None and (heads_mm := ring_down_heads(fits, apex_mm)):
        # Fit again without the streaks, so that the shafts can claim their tips.
        for head_mm in heads_mm:
            dense, sparse = (without_streak(c, head_mm, apex_mm) for c in (dense, sparse))
        fits = list(candidates(dense, sparse, voxel_mm, fitter))

    instruments = []
    for fit in fits:
        radius_mm = fit.radius_mm(voxel_mm)
        curve_mm = without_overshoot(tip_first(fit.curve_mm, image, outline), radius_mm, outline)
        curve_ras = grid.to_ras(curve_mm / voxel_mm)
        instruments.append(Instrument(curve_ras, radius_mm, confidence(fit, radius_mm)))
    return tuple(sorted(instruments, key=lambda instrument: -instrument.confidence))


def candidates(dense: Cloud, sparse: Cloud, voxel_mm: float, fitter: Fitter) -> Iterator[Fit]:
    """Fit a curve, remove the voxels that it explains, and repeat."""
    rng = np.random.default_rng(0)
    for _ in range(MOST_CANDIDATES):
        curve_mm = fitter(dense, sparse, rng) if len(dense) else None
        if curve_mm is None:
            return
        reach_mm = TUBE_RADIUS_MM
        if fit := refine(curve_mm, dense):
            yield fit
            # The edges of a wide ribbon must go too, or they come back as a second instrument.
            curve_mm, reach_mm = fit.curve_mm, max(reach_mm, 2.3 * fit.radius_mm(voxel_mm))
        taken = KDTree(curve_mm)
        dense, sparse = (c[taken.query(c.points_mm)[0] > reach_mm] for c in (dense, sparse))


def confidence(fit: Fit, radius_mm: float) -> float:
    """High for a long, slender run of good scores. Tissue fools a scorer in blobs and scraps."""
    evidence_mm = max(fit.peaks().mean() * (length_mm(fit.curve_mm) - radius_mm), 0)
    return float(evidence_mm**2 / (evidence_mm**2 + EVEN_ODDS_MM**2))
