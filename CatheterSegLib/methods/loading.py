"""Makes a method ready to run with a model, and keeps it so for the next call."""

import logging
from dataclasses import dataclass
from functools import lru_cache
from hashlib import sha256
from pathlib import Path

from ..fitting.verifier import Verifier
from ..io.models import Model, read_model
from ..utils.errors import CatheterSegError, InputError, ModelError
from ..utils.lazy import has_torch
from .baselines import settings_for
from .registry import Method, Predictor, find_method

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


def load_method(name: str | None, model: str | Path | None, device: str) -> LoadedMethod:
    """Without a name, the method is the one that `model` was made for, or else the default."""
    if name is None and model is not None:
        name = _read(*_stamp(Path(model)))[0].method
    method = find_method(name)
    if method.needs_torch and not has_torch():
        raise CatheterSegError(
            f"'{method.name}' needs PyTorch. "
            "Install the package 'torch', or choose the method 'classic'."
        )
    if not method.needs_torch and device not in ("auto", "cpu"):
        logger.warning("'%s' runs on the CPU only, so it does not use '%s'.", method.name, device)
    if not method.needs_model:
        if model is not None:
            raise InputError(f"'{method.name}' learns nothing, so it takes no model file.")
        settings = settings_for(method.name)
        return LoadedMethod(method, settings, method.load_predictor(settings, device), None)
    return _load(method, *_stamp(Path(model or method.shipped_model)), device)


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
