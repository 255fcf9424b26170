"""From a volume to a result: working grid, voxel scores, curves, and back to the input's grid."""

from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from .fitting.instruments import find_candidates
from .fitting.masks import label_instruments
from .grid import to_working_grid
from .loading import load_method
from .methods import find_method
from .progress import Progress, silent
from .region import Region
from .result import Result
from .search import Search
from .version import __version__
from .volume import Volume


def segment(
    volume: Volume,
    method: str | None = None,
    *,
    model: str | Path | None = None,
    device: str = "auto",
    max_instruments: int | None = None,
    sensitivity: float = 0.5,
    region: Region | None = None,
    hint_ras: ArrayLike | None = None,
    progress: Progress = silent,
) -> Result:
    """Find the catheters and guidewires in a 3D echo volume.

    `model` replaces the method's shipped weights, and stays loaded for the next call. `device` is
    "auto" or a torch device name. A candidate is accepted if its confidence is at least
    `1 - sensitivity`, or if it is the best one near `hint_ras`. Raises a `CatheterSegError` for
    anything the user can put right.
    """
    if not isinstance(volume, Volume):
        raise TypeError(
            f"segment() takes a Volume, not {type(volume).__name__}: use read_volume()."
        )
    hint_ras = None if hint_ras is None else np.array(hint_ras, float)
    search = Search(max_instruments, sensitivity, region, hint_ras)
    progress(0.0, "Preparing")
    loaded = load_method(find_method(method), model, device)
    grid = to_working_grid(volume, loaded.model.voxel_mm)
    evidence = loaded.scorer.score(grid, progress)
    evidence = evidence.mapped(lambda scores: search.weighed(grid.with_voxels(scores)))

    progress(0.9, "Fitting curves")
    instruments, rejected = search.chosen(find_candidates(grid, evidence, loaded.method.fitter))
    mask = label_instruments(instruments, grid.with_voxels(evidence.echo), volume)
    provenance = {
        "method": loaded.method.name,
        "model": loaded.model_record,
        "settings": {"device": loaded.scorer.device, **search.record()},
        "version": __version__,
    }
    progress(1.0, "Done")
    return Result(mask, volume.ijk_to_ras, instruments, provenance, rejected)
