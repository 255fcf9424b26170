"""The three fitters of Yang et al. 2019, Table 4, on the scores of the classic method."""

from dataclasses import replace

import numpy as np

from ..core.curves import resample
from ..core.result import Instrument, Result
from ..core.volume import Volume
from ..fitting.ends import orient_tip_first
from ..fitting.sparse import dense_and_sparse
from ..preprocessing.grid import to_working_grid
from ..utils.progress import Progress, silent
from ..workbench.compared_methods import Answer, Runner
from .setting import Setting

METHODS = {"SR-3": "classic", "R-3": "classic-r3", "R-2": "classic-r2"}


def arms(setting: Setting) -> list[Runner]:
    """Each as in the paper, and then followed by our refinement, which lets even a line bend."""
    return [
        kind.of(method, setting.model, name=name + suffix, device="cpu")
        for kind, suffix in ((BareFitter, ""), (Runner, ", refined"))
        for name, method in METHODS.items()
    ]


class BareFitter(Runner):
    """The one curve that a method's fitter returns, neither refined nor verified."""

    def run(self, volume: Volume, progress: Progress = silent) -> Answer:
        """At most one curve, with no mask and no time."""
        loaded = self._loaded
        grid = to_working_grid(volume, loaded.model.voxel_mm)
        dense, sparse = dense_and_sparse(loaded.predictor.score(grid, progress).echo, grid.voxel_mm)
        result = Result(np.zeros(volume.voxels.shape, np.uint8), volume.ijk_to_ras, (), {})
        rng = np.random.default_rng(0)
        if len(dense) and (curve_mm := loaded.method.fitter(dense, sparse, rng)) is not None:
            curve_mm = orient_tip_first(resample(curve_mm, 1.0), grid.in_own_frame(), grid.sector)
            instrument = Instrument(grid.to_ras(curve_mm / grid.voxel_mm), np.nan, np.nan)
            result = replace(result, instruments=(instrument,))
        return Answer(result, has_mask=False)
