"""Makes a method ready to run with a model, and keeps it so for the next call."""

import logging
from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import lru_cache
from hashlib import sha256
from pathlib import Path
from typing import Any

from ..fitting.ransac import spd_ransac
from ..fitting.verifier import Verifier
from ..io.models import Model, read_model
from ..utils.errors import InputError, ModelError
from ..utils.extras import require
from .baselines import settings_for
from .own_function import FITTING_VOXEL_MM, FunctionPredictor, OwnFunction, name_of
from .registry import METHODS, Method, Predictor, Published, find_method

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class LoadedMethod:
    """A method with its model read and its predictor built."""

    method: Method
    model: Model
    predictor: Predictor
    model_record: dict[str, str] | None
    """Which model file this is, for a result's provenance."""
    verifier: Verifier | None = None
    left_out: frozenset[str] = frozenset()
    """Those of our additions to its paper that it runs without."""

    @property
    def published(self) -> Published:
        """How its paper runs it. Raises `InputError` if it is of neither paper."""
        return published_form(self.method)

    @property
    def left_out_record(self) -> dict[str, Any]:
        """For a result's settings. It is empty unless something is left out."""
        if not self.left_out:
            return {}
        is_whole = self.left_out == set(self.published.additions)
        return {"as_published": True} if is_whole else {"without": sorted(self.left_out)}

    def without(self, additions: Collection[str]) -> "LoadedMethod":
        """The same model, run without some of `published.additions`."""
        predictor: Any = self.predictor
        if of_scoring := set(additions) & set(self.published.scoring_additions):
            predictor = predictor.without(of_scoring)
        return replace(self, predictor=predictor, left_out=frozenset(additions))


def published_form(method: Method) -> Published:
    """Raises `InputError` if the method is of neither paper."""
    if method.published is None:
        names = ", ".join(each.name for each in METHODS if each.published)
        raise InputError(f"'{method.name}' cannot run as published. Choose from: {names}.")
    return method.published


def load_method(
    method: str | OwnFunction | None,
    model: str | Path | None,
    device: str,
    as_published: bool = False,
) -> LoadedMethod:
    """Without a method, it is the one that `model` was made for, or else the default.

    Text is only ever looked up in the table, so no scene or model can have code imported.
    """
    if callable(method):
        if model is not None:
            raise InputError("A function loads its own weights, so it takes no model file.")
        loaded = load_function(method, name_of(method))
    else:
        loaded = _load_row(method, model, device)
    return loaded.without(loaded.published.additions) if as_published else loaded


def load_function(function: OwnFunction, name: str) -> LoadedMethod:
    """A researcher's own function, as if it were a row of the table."""
    predictor = FunctionPredictor(function, name)
    method = Method(name, "your own function", lambda *_: predictor, spd_ransac, needs_model=False)
    return LoadedMethod(method, Model(name, FITTING_VOXEL_MM, 0.5, 1, {}, {}, {}), predictor, None)


def require_packages(method: Method, purpose: str) -> None:
    """Raise `CatheterSegError` if a package that the method runs on is missing."""
    for package, is_needed in (("torch", method.needs_torch), ("monai", method.needs_monai)):
        if is_needed:
            require(package, purpose)


def shipped_model_of(method: Method) -> Path:
    """Raises `ModelError`, with the command that trains one, if the method ships no weights."""
    if not method.is_shipped:
        name = method.name
        raise ModelError(
            f"'{name}' comes without weights. Train it with: catheterseg train --method {name} "
            f"-o runs/{name}, and then give the model runs/{name}/model.npz."
        )
    return method.shipped_model


def _load_row(name: str | None, model: str | Path | None, device: str) -> LoadedMethod:
    if name is None and model is not None:
        name = _read(*_stamp(Path(model)))[0].method
    method = find_method(name)
    require_packages(method, f"'{method.name}'")
    if method.is_cpu_only and device not in ("auto", "cpu"):
        logger.warning("'%s' runs on the CPU only, so it does not use '%s'.", method.name, device)
    if not method.needs_model:
        if model is not None:
            raise InputError(f"'{method.name}' learns nothing, so it takes no model file.")
        settings = settings_for(method.name)
        return LoadedMethod(method, settings, method.load_predictor(settings, device), None)
    return _load(method, *_stamp(Path(model or shipped_model_of(method))), device)


def _stamp(path: Path) -> tuple[Path, int]:
    """With the time of its last change, so that the caches notice a new file."""
    path = path.resolve()
    if not path.is_file():
        raise ModelError(f"There is no model file {path}.")
    return path, path.stat().st_mtime_ns


@lru_cache(maxsize=2)
def _read(path: Path, _modified_ns: int) -> tuple[Model, dict[str, str]]:
    return read_model(path), {"file": path.name, "sha256": sha256(path.read_bytes()).hexdigest()}


@lru_cache(maxsize=2)
def _load(method: Method, path: Path, modified_ns: int, device: str) -> LoadedMethod:
    model, record = _read(path, modified_ns)
    if model.method != method.model_name:
        raise ModelError(f"{path} is a model for '{model.method}', not for '{method.name}'.")
    verifier = Verifier.from_arrays(model.verifier) if model.verifier else None
    return LoadedMethod(method, model, method.load_predictor(model, device), record, verifier)
