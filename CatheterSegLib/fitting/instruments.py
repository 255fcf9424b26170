"""From voxel scores to candidates: each curve is rated, joined to its pieces, and given a tip."""

from collections.abc import Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np

from ..core.probability_maps import ProbabilityMaps
from ..core.result import Instrument
from ..preprocessing.grid import Grid
from ..preprocessing.intensity import grey_at
from .confidence import confidence
from .curve_features import CurveDescriber
from .ends import (
    extend_to_leading_edge,
    orient_by_marks,
    orient_tip_first,
    start_at_marked_tip,
    trim_overshoot,
)
from .extraction import fit_curves
from .joining import join_in_line
from .ransac import Fitter
from .refinement import AXIS_REACH, ECHO_REACH, Fit, find_inliers
from .sparse import FAINT_SCORE, dense_cloud
from .verifier import Verifier

Rating = Verifier | Sequence[float] | None
"""A model's verifier, or else its weights for `confidence`, or else the default weights."""

# A piece that is less likely than this is not joined to another, and could not lead it astray.
MIN_PIECE_CONFIDENCE = 0.05
# A piece below the first figure is joined only if the whole looks about as good as it did without.
_LIKELY_PIECE, _MAX_JOINING_LOSS = 0.2, 0.05


class RatedCurve(NamedTuple):
    """A curve in the grid's own frame, either way round."""

    curve_mm: np.ndarray
    radius_mm: float
    confidence: float
    tip_confidences: np.ndarray | None
    """Of its first end, and its last. Only a verifier gives them."""


def find_candidates(
    grid: Grid,
    maps: ProbabilityMaps,
    fitter: Fitter,
    rating: Rating = None,
    raised: ProbabilityMaps | None = None,
) -> tuple[Instrument, ...]:
    """What could be instruments, most confident first.

    Curves are fitted to the `raised` scores if they are given, but always rated by `maps`.
    """
    if not (fits := fit_curves(grid, raised or maps, fitter)):
        return ()
    rater = CurveRater(grid, maps, rating)
    rated = [rater.rate(fit.curve_mm, None if raised else fit) for fit in fits]
    return tuple(map(rater.to_instrument, _join_pieces(rated, rater)))


class CurveRater:
    """Rates the curves of one working grid, and places their ends."""

    def __init__(self, grid: Grid, maps: ProbabilityMaps, rating: Rating = None) -> None:
        self._grid, self._maps, self._rating = grid, maps, rating
        self._image = grid.in_own_frame()
        self._echo = dense_cloud(maps.echo, grid.voxel_mm)
        self.describer = CurveDescriber(self._image, maps, grid.sector)

    def radius_mm(self, curve_mm: np.ndarray) -> float:
        """Of the echo around a curve."""
        return find_inliers(curve_mm, self._echo).radius_mm(self._grid.voxel_mm)

    def has_gap(self, points_mm: np.ndarray) -> bool:
        """Whether the scores break off along them. Pieces with no gap were parted at a tip."""
        scores = self._image.with_voxels(self._maps.axis_or_echo)
        return bool(grey_at(scores, points_mm).min() < FAINT_SCORE)

    def rate(self, curve_mm: np.ndarray, fit: Fit | None = None) -> RatedCurve:
        """`fit` has the voxels that the curve was fitted to, if they are at hand."""
        radius_mm, rating, voxel_mm = self.radius_mm(curve_mm), self._rating, self._grid.voxel_mm
        if isinstance(rating, Verifier):
            whole, ends = self.describer.describe(curve_mm)
            tips = rating.tip_confidences(ends)
            return RatedCurve(curve_mm, radius_mm, rating.confidence(whole), tips)
        if fit is None and self._maps.axis is not None:
            fit = find_inliers(curve_mm, dense_cloud(self._maps.axis, voxel_mm), AXIS_REACH)
        fit = fit or find_inliers(curve_mm, self._echo, ECHO_REACH)
        return RatedCurve(curve_mm, radius_mm, confidence(fit, voxel_mm, rating), None)

    def place_ends(self, curve_mm: np.ndarray, radius_mm: float) -> np.ndarray:
        """The curve of the device itself, given that of its scores with the tip first."""
        if self._maps.tip is None:
            return trim_overshoot(curve_mm, radius_mm, self._grid.sector)
        curve_mm = start_at_marked_tip(curve_mm, self._image.with_voxels(self._maps.tip))
        return extend_to_leading_edge(curve_mm, self._image, self._grid.sector)

    def to_instrument(self, rated: RatedCurve) -> Instrument:
        """The curve in RAS, tip first."""
        curve_mm, radius_mm, probability, tips = rated
        grid, image, tip_confidence = self._grid, self._image, None
        if tips is not None:
            curve_mm = curve_mm if tips[0] >= tips[1] else curve_mm[::-1]
            tip_confidence = float(tips.max())
        elif self._maps.tip is None:
            curve_mm = orient_tip_first(curve_mm, image, grid.sector)
        else:
            marks = image.with_voxels(self._maps.tip)
            curve_mm = orient_by_marks(curve_mm, marks, image, grid.sector)
        curve_ras = grid.to_ras(self.place_ends(curve_mm, radius_mm) / grid.voxel_mm)
        return Instrument(curve_ras, radius_mm, probability, tip_confidence=tip_confidence)


def _join_pieces(curves: list[RatedCurve], rater: CurveRater) -> list[RatedCurve]:
    """Most confident first. A whole is at least as likely as its likelier piece."""
    curves = sorted(curves, key=lambda each: -each.confidence)
    for first, second in combinations(curves, 2):
        if second.confidence < MIN_PIECE_CONFIDENCE:
            continue
        joint = join_in_line(first.curve_mm, second.curve_mm)
        if joint is None:
            continue
        if joint.step_aside_mm < AXIS_REACH.radius_mm and not rater.has_gap(joint.bridge_mm):
            continue
        whole = rater.rate(joint.curve_mm)
        loss = first.confidence - whole.confidence
        if second.confidence >= _LIKELY_PIECE or loss <= _MAX_JOINING_LOSS:
            whole = whole._replace(confidence=max(whole.confidence, first.confidence))
            others = [each for each in curves if each is not first and each is not second]
            return _join_pieces([whole, *others], rater)
    return curves
