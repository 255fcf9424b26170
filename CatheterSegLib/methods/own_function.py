"""A researcher's own model: a function from a `Volume` to probabilities on its grid."""

import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from importlib import import_module
from operator import attrgetter
from pathlib import Path
from runpy import run_path
from types import SimpleNamespace
from zlib import crc32

import numpy as np
from numpy.typing import ArrayLike

from ..core.probability_maps import ProbabilityMaps
from ..core.volume import Volume
from ..preprocessing.grid import Grid, GridPlan, LazyGrid
from ..utils.errors import InputError
from ..utils.extremes import box_extremes
from ..utils.progress import Progress, silent

OwnFunction = Callable[[Volume], ArrayLike]
"""Gives each voxel's probability of being instrument, indexed `[k, j, i]` like the volume's."""

FITTING_VOXEL_MM = 0.8
# Blending windows in half precision can overshoot by this much.
_ROUNDING = 1e-3
_added_folders: list[str] = []


def resolve_method(method: str | OwnFunction | None) -> str | OwnFunction | None:
    """Import `module:function` or `file.py:function`. Anything else is returned as it is.

    This runs code, so it is only for text that a user has just typed. Nothing that is read from a
    scene, a result or a model may reach it.
    """
    if not (isinstance(method, str) and ":" in method):
        return method
    source, _, name = method.rpartition(":")
    try:
        function = attrgetter(name)(_import(source))
    except Exception as error:  # a module may raise anything as it loads
        raise InputError(f"Cannot load '{method}'. {type(error).__name__}: {error}") from error
    if not callable(function):
        raise InputError(f"'{method}' is not a function, but a {type(function).__name__}.")
    return function


def _import(source: str) -> object:
    """A file runs afresh each time, so that a panel that stays open sees the edits to it."""
    path = Path(source).expanduser().resolve()
    if (folder := str(path.parent)) not in sys.path or folder in _added_folders:
        # After the libraries, so that no file there takes one's place; before earlier folders.
        _added_folders[:] = dict.fromkeys([folder, *_added_folders])
        sys.path[:] = [each for each in sys.path if each not in _added_folders] + _added_folders
    if source.endswith(".py"):
        return SimpleNamespace(**run_path(str(path), run_name=path.stem))
    return import_module(source)


def name_of(function: OwnFunction) -> str:
    """`module:function`, for results and tables."""
    named = function if hasattr(function, "__name__") else type(function)
    return f"{named.__module__}:{named.__name__}"


def check_probabilities(answer: object, volume: Volume, source: str) -> np.ndarray:
    """`answer` as float32. Raises `InputError`, naming `source`, unless each voxel has one."""
    try:
        values = np.asarray(answer.voxels if isinstance(answer, Volume) else answer)
    except (RuntimeError, TypeError, ValueError) as error:
        raise InputError(
            f"{source} gave a {type(answer).__name__} that is no array. "
            "Of a tensor, return .detach().float().cpu().numpy()."
        ) from error
    if values.dtype.kind not in "biuf":
        raise InputError(f"{source} gave {type(answer).__name__}, not an array of probabilities.")
    if values.shape != volume.voxels.shape:
        raise InputError(
            f"{source} gave shape {values.shape}, but the volume has shape {volume.voxels.shape}. "
            "Give one probability for each voxel, as [k, j, i], with no batch or channel axis."
        )
    values = values.astype(np.float32)
    if not np.isfinite(values).all():
        raise InputError(f"{source} gave NaN or infinity. Give probabilities from 0 to 1.")
    if (low := values.min()) < -_ROUNDING or values.max() > 1 + _ROUNDING:
        raise InputError(
            f"{source} gave values from {low:.3g} to {values.max():.3g}, not probabilities from 0 "
            "to 1. Apply a sigmoid or softmax to logits, and turn a label map into a binary mask."
        )
    return values.clip(0, 1, out=values)


@dataclass(frozen=True, eq=False)
class _SourcedGrid(Grid):
    source: Volume = field(kw_only=True)


@dataclass(frozen=True, eq=False)
class _SourcedLazyGrid(LazyGrid):
    source: Volume = field(kw_only=True)

    def fill(self, device: str = "cpu") -> Grid:
        return _SourcedGrid(**vars(super().fill(device)), source=self.source)


class SourcedPlan(GridPlan):
    """Its grids keep the input that they were made from, which is what a function is given."""

    def lazy_grid_of(
        self, volume: Volume, around_ras: np.ndarray | None = None, reach_mm: float = 0
    ) -> LazyGrid:
        """As `GridPlan.lazy_grid_of`."""
        lazy = super().lazy_grid_of(volume, around_ras, reach_mm)
        return _SourcedLazyGrid(**vars(lazy), source=volume)


class FunctionPredictor:
    """Calls the function once for each frame, however many boxes of it a tracker looks at."""

    device = "the function's own"

    def __init__(self, function: OwnFunction, name: str) -> None:
        self._function, self._name = function, name
        self._latest: tuple[tuple[Volume, int], Volume] | None = None

    def probabilities(self, grid: Grid) -> Volume:
        """The function's answer for the input of a `SourcedPlan`'s grid, on the input's grid."""
        assert isinstance(grid, _SourcedGrid)
        frame = grid.source, _checksum(grid.source)  # a stream may refill one volume
        if not (self._latest and self._latest[0] == frame):
            self._latest = frame, self._call(*frame)
        return self._latest[1]

    def end_frame(self) -> None:
        """Forget the answer, so that a volume that is run again is timed again."""
        self._latest = None

    def score(self, grid: Grid, progress: Progress = silent) -> ProbabilityMaps:
        """The probabilities on the working grid, for curves to be fitted to."""
        progress(0.1, f"Running {self._name}")
        found = self.probabilities(grid)
        if (factors := found.voxels_within(grid.voxel_mm)).max() > 1:
            # Or a thin wire would slip between the grid's samples.
            found = found.with_voxels(box_extremes(np.maximum, found.voxels, factors // 2 * 2 + 1))
        return ProbabilityMaps(found.resample_like(grid).voxels)

    def _call(self, volume: Volume, checksum: int) -> Volume:
        answer = self._function(volume)
        if _checksum(volume) != checksum:
            raise InputError(f"'{self._name}' changed the volume's voxels. Let it work on a copy.")
        return volume.with_voxels(check_probabilities(answer, volume, f"'{self._name}'"))


def _checksum(volume: Volume) -> int:
    return crc32(np.ascontiguousarray(volume.voxels).data)
