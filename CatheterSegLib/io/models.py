"""Model files: a NumPy `.npz` of plain arrays, one of which is JSON. Reading one runs no code."""

import json
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from tokenize import TokenError
from typing import Any
from zipfile import BadZipFile, ZipFile

import numpy as np

from ..utils.errors import ModelError
from .atomic import atomically

FORMAT_VERSION = 4
MAX_BYTES = 2_000_000_000
MISFIT = "The model's weights do not fit its architecture."
_COARSEST_VOXEL_MM = 5.0
_METADATA = "metadata.json"
_VERIFIER = "verifier/"
_ARRAYS = ("arrays", "verifier")
_DAMAGE = (
    *(AttributeError, BadZipFile, EOFError, KeyError, OverflowError, RuntimeError),
    *(SyntaxError, TokenError, TypeError, ValueError, zlib.error),
)


@dataclass(frozen=True, eq=False)
class Model:
    """A method's trained weights, with all that is needed to run them."""

    method: str
    voxel_mm: float
    """The spacing of the working grid that it was trained on."""
    threshold: float
    """The raw score above which a voxel is instrument."""
    sharpness: float
    """Scales a raw logit's distance from the threshold, so that scores read as probabilities."""
    architecture: dict[str, Any]
    training: dict[str, Any]
    arrays: dict[str, np.ndarray]
    confidence: Sequence[float] | None = None
    """The weights that make a curve's confidence a probability. Format 1 has none."""
    verifier: dict[str, np.ndarray] = field(default_factory=dict)
    """If there is one, it gives the confidence instead. Formats 1 and 2 have none."""

    def __post_init__(self) -> None:
        numbers = np.array(
            [self.voxel_mm, self.threshold, self.sharpness, *(self.confidence or ())]
        )
        if len(numbers) not in (3, 7) or not np.isfinite(numbers).all():
            raise ValueError("A model's settings must be finite numbers.")
        if not 0 < self.voxel_mm <= _COARSEST_VOXEL_MM:
            raise ValueError("A model's voxels must be small enough to show a catheter.")


def write_model(model: Model, path: Path) -> None:
    """Write it whole or not at all."""
    metadata = {name: value for name, value in vars(model).items() if name not in _ARRAYS}
    text = json.dumps({"format_version": FORMAT_VERSION, **metadata})
    entries: dict[str, Any] = {_METADATA: np.array(text), **model.arrays}
    entries |= {_VERIFIER + name: array for name, array in model.verifier.items()}
    with atomically(path) as draft, draft.open("wb") as file:
        np.savez(file, **entries)


def read_model(path: Path) -> Model:
    """Read any format so far. Raises `ModelError` for a missing, damaged or newer file."""
    try:
        with ZipFile(path) as archive:
            if sum(entry.file_size for entry in archive.infolist()) > MAX_BYTES:
                raise MemoryError
        with path.open("rb") as stream, np.lib.npyio.NpzFile(stream) as file:
            arrays = dict(file)
        metadata = json.loads(arrays.pop(_METADATA).item())
        if (version := metadata.pop("format_version")) <= FORMAT_VERSION:
            if any(np.isnan(each).any() for each in arrays.values() if each.dtype.kind == "f"):
                raise ValueError("Weights that are not numbers would find nothing, silently.")
            names = [name for name in arrays if name.startswith(_VERIFIER)]
            verifier = {name.removeprefix(_VERIFIER): arrays.pop(name) for name in names}
            return Model(**metadata, arrays=arrays, verifier=verifier)
    except MemoryError:
        raise ModelError(f"{path} claims more than {MAX_BYTES // 10**9} GB of weights.") from None
    except OSError as error:
        raise ModelError(f"Cannot read the model {path}: {error.strerror}.") from error
    except _DAMAGE as error:
        raise ModelError(f"{path} is not a CatheterSeg model, or it is damaged.") from error
    raise ModelError(f"{path} is a model of format {version}. Update CatheterSeg to use it.")
