"""From a volume to a result: working grid, voxel scores, curves, and back to the input's grid."""

from dataclasses import dataclass
from functools import lru_cache
from hashlib import sha256
from pathlib import Path

from .errors import InputError, ModelError
from .fitting.instruments import find_instruments
from .fitting.masks import label_instruments
from .grid import to_working_grid
from .io.models import read_model
from .methods import Method, Scorer, find_method
from .progress import Progress, silent
from .result import Result
from .version import __version__
from .volume import Volume


def segment(
    volume: Volume,
    method: str | None = None,
    *,
    model: str | Path | None = None,
    device: str = "auto",
    max_instruments: int | None = None,
    progress: Progress = silent,
) -> Result:
    """Find the catheters and guidewires in a 3D echo volume.

    `model` replaces the method's shipped weights, and stays loaded for the next call. `device` is
    "auto" or a torch device name. Raises a `CatheterSegError` for anything the user can put right.
    """
    if not isinstance(volume, Volume):
        raise TypeError(
            f"segment() takes a Volume, not {type(volume).__name__}: use read_volume()."
        )
    if max_instruments is not None and max_instruments < 1:
        raise InputError(f"The number of instruments must be 1 or more, not {max_instruments}.")
    progress(0.0, "Preparing")
    chosen = find_method(method)
    loaded = load_model(chosen, model, device)
    grid = to_working_grid(volume, loaded.voxel_mm)
    scores = grid.with_voxels(loaded.scorer.score(grid.voxels, progress))

    progress(0.9, "Fitting curves")
    instruments = find_instruments(grid, scores.voxels, chosen.fitter)[:max_instruments]
    mask = label_instruments(instruments, scores, volume)
    provenance = {
        "method": chosen.name,
        "model": {"file": loaded.file_name, "sha256": loaded.sha256},
        "settings": {"device": loaded.scorer.device, "max_instruments": max_instruments},
        "version": __version__,
    }
    progress(1.0, "Done")
    return Result(mask, volume.ijk_to_ras, instruments, provenance)


@dataclass(frozen=True)
class LoadedModel:
    scorer: Scorer
    voxel_mm: float
    file_name: str
    sha256: str


def load_model(method: Method, model: str | Path | None, device: str) -> LoadedModel:
    path = Path(model or method.shipped_model).resolve()
    if not path.is_file():
        raise ModelError(f"There is no model file {path}.")
    return _load(method, path, path.stat().st_mtime_ns, device)


@lru_cache(maxsize=2)
def _load(method: Method, path: Path, _modified_ns: int, device: str) -> LoadedModel:
    model = read_model(path)
    if model.method != method.name:
        raise ModelError(f"{path} is a model for '{model.method}', not for '{method.name}'.")
    digest = sha256(path.read_bytes()).hexdigest()
    return LoadedModel(method.load_scorer(model, device), model.voxel_mm, path.name, digest)
