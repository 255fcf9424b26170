"""Makes a method ready to run with a model, and keeps it so for the next call."""

from dataclasses import dataclass
from functools import lru_cache
from hashlib import sha256
from pathlib import Path

from .errors import ModelError
from .io.models import Model, read_model
from .methods import Method, Scorer


@dataclass(frozen=True)
class LoadedMethod:
    method: Method
    model: Model
    scorer: Scorer
    model_record: dict[str, str] | None
    """Which model file this is, for a result's provenance."""


def load_method(method: Method, model: str | Path | None, device: str) -> LoadedMethod:
    path = Path(model or method.shipped_model).resolve()
    if not path.is_file():
        raise ModelError(f"There is no model file {path}.")
    return _load(method, path, path.stat().st_mtime_ns, device)


@lru_cache(maxsize=2)
def _load(method: Method, path: Path, _modified_ns: int, device: str) -> LoadedMethod:
    model = read_model(path)
    if model.method != method.name:
        raise ModelError(f"{path} is a model for '{model.method}', not for '{method.name}'.")
    record = {"file": path.name, "sha256": sha256(path.read_bytes()).hexdigest()}
    return LoadedMethod(method, model, method.load_scorer(model, device), record)
