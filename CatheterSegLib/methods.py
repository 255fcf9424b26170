"""The table of methods. They differ only in how they score voxels and in their fitter."""

from collections.abc import Callable
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Protocol

from .errors import CatheterSegError, InputError
from .evidence import Evidence
from .fitting.ransac import Fitter, spd_ransac
from .io.models import Model
from .progress import Progress
from .resources import RESOURCES
from .volume import Volume


class Scorer(Protocol):
    device: str

    def score(self, grid: Volume, progress: Progress) -> Evidence:
        """Judge each voxel of a working grid."""


@dataclass(frozen=True)
class Method:
    name: str
    description: str
    load_scorer: Callable[[Model, str], Scorer]
    fitter: Fitter
    needs_torch: bool = False

    @property
    def shipped_model(self) -> Path:
        return RESOURCES / "Models" / f"{self.name}.npz"


def _load_poi_fusenet(model: Model, device: str) -> Scorer:
    if find_spec("torch") is None:
        raise CatheterSegError("POI-FuseNet needs PyTorch. Install the package 'torch'.")
    from .deep.fusenet.inference import PoiFuseNetScorer

    return PoiFuseNetScorer(model, device)


METHODS = (
    Method(
        "poi-fusenet",
        "coarse-to-fine networks (Yang et al. 2021)",
        _load_poi_fusenet,
        spd_ransac,
        needs_torch=True,
    ),
)
DEFAULT_METHOD = "poi-fusenet"


def find_method(name: str | None) -> Method:
    for method in METHODS:
        if method.name == (name or DEFAULT_METHOD):
            return method
    names = ", ".join(method.name for method in METHODS)
    raise InputError(f"There is no method '{name}'. Choose from: {names}.")
