"""Trains the verifier on a network's own true and false candidates."""

from typing import NamedTuple

import numpy as np

from ...core.curves import follows, half_is_near
from ...core.probability_maps import ProbabilityMaps
from ...fitting.extraction import fit_curves
from ...fitting.instruments import CurveRater
from ...fitting.ransac import Fitter
from ...fitting.verifier import RIGHT_TIP_MM
from ...preprocessing.grid import Grid
from ..common.examples import Example

MEMBERS, WIDTH, STEPS = 8, 16, 400
WEIGHT_PENALTY = 1e-3


class LabelledCurve(NamedTuple):
    """A candidate, as the verifier sees it, with its truth."""

    features: np.ndarray
    end_features: np.ndarray
    is_instrument: bool
    tip_end: int
    """0 if its first end would give the right tip, 1 if its last, and 2 if neither."""


def label_curves(
    example: Example, grid: Grid, maps: ProbabilityMaps, fitter: Fitter
) -> list[LabelledCurve]:
    """The candidates in an example. A short piece of an instrument is neither true nor false."""
    rater, lines_mm = CurveRater(grid, maps), example.centrelines_mm(grid.voxel_mm)
    tips_mm, labelled = example.tips_kji * grid.voxel_mm, []
    for curve_mm in (fit.curve_mm for fit in fit_curves(grid, maps, fitter)):
        is_instrument = any(follows(curve_mm, line_mm) for line_mm in lines_mm)
        if not is_instrument and any(half_is_near(curve_mm, line_mm) for line_mm in lines_mm):
            continue
        radius_mm = rater.radius_mm(curve_mm)
        ends_mm = (rater.place_ends(curve_mm[::way], radius_mm)[0] for way in (1, -1))
        errors_mm = [np.linalg.norm(tips_mm - end, axis=1).min(initial=np.inf) for end in ends_mm]
        tip_end = int(np.argmin([*errors_mm, RIGHT_TIP_MM]))
        features = rater.describer.describe(curve_mm, radius_mm)
        labelled.append(LabelledCurve(*features, is_instrument, tip_end))
    return labelled
