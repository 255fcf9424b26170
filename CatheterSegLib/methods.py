"""The table of methods. They differ only in how they score voxels and in their fitter."""

from collections.abc import Callable
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Protocol

from .classic.baselines import RankScorer, contrast, line_filter
from .classic.scorer import ClassicScorer
from .errors import CatheterSegError, InputError
from .evidence import Evidence
from .fitting.lines import brightest_projection, most_elongated_cluster, randomised_hough
from .fitting.ransac import Fitter, spd_ransac, three_point_ransac, two_point_ransac
from .grid import Grid
from .io.models import Model
from .progress import Progress
from .resources import RESOURCES
from .training import Trainer, train_classic, train_network


class Scorer(Protocol):
    @property
    def device(self) -> str: ...

    def score(self, grid: Grid, progress: Progress) -> Evidence:
        """Judge each voxel of a working grid."""


@dataclass(frozen=True)
class Method:
    name: str
    description: str
    load_scorer: Callable[[Model, str], Scorer]
    fitter: Fitter
    needs_torch: bool = False
    train: Trainer | None = None
    needs_model: bool = True
    borrows_from: str | None = None
    """The method whose models it runs, if it has none of its own."""
    is_baseline: bool = False
    """It is here to be compared with, not to be used."""

    @property
    def model_name(self) -> str:
        return self.borrows_from or self.name

    @property
    def shipped_model(self) -> Path:
        return RESOURCES / "Models" / f"{self.model_name}.npz"


def _check_for_torch(name: str) -> None:
    if find_spec("torch") is None:
        raise CatheterSegError(
            f"{name} needs PyTorch. Install the package 'torch', or choose the method 'classic'."
        )


def _load_scout(model: Model, device: str) -> Scorer:
    _check_for_torch("Scout")
    from .deep.scout.inference import ScoutScorer

    return ScoutScorer(model, device)


def _load_poi_fusenet(model: Model, device: str) -> Scorer:
    _check_for_torch("POI-FuseNet")
    from .deep.fusenet.inference import PoiFuseNetScorer

    return PoiFuseNetScorer(model, device)


def _load_classic(model: Model, _device: str) -> Scorer:
    return ClassicScorer.from_model(model)


def _classic_with(name: str, description: str, fitter: Fitter) -> Method:
    return Method(
        name, description, _load_classic, fitter, borrows_from="classic", is_baseline=True
    )


def _learning_free(name: str, description: str, scorer: Scorer, fitter: Fitter) -> Method:
    return Method(name, description, lambda *_: scorer, fitter, needs_model=False, is_baseline=True)


METHODS = (
    Method(
        "scout",
        "one network that surveys, then traces centrelines and tips",
        _load_scout,
        spd_ransac,
        needs_torch=True,
        train=train_network,
    ),
    Method(
        "poi-fusenet",
        "coarse-to-fine networks (Yang et al. 2021)",
        _load_poi_fusenet,
        spd_ransac,
        needs_torch=True,
        train=train_network,
    ),
    Method(
        "classic",
        "features, AdaBoost and SPD-RANSAC (Yang et al. 2019)",
        _load_classic,
        spd_ransac,
        train=train_classic,
    ),
    _classic_with("classic-r2", "classic, with two-point RANSAC", two_point_ransac),
    _classic_with("classic-r3", "classic, with three-point RANSAC", three_point_ransac),
    _learning_free(
        "pca",
        "the most elongated bright cluster (after Novotny et al. 2003)",
        RankScorer(contrast, kept_mm3=300),
        most_elongated_cluster,
    ),
    _learning_free(
        "hough",
        "randomised Hough transform (after Zhou et al. 2007)",
        RankScorer(contrast, kept_mm3=300),
        randomised_hough,
    ),
    _learning_free(
        "projection",
        "parallel integral projection (after Barva et al. 2008)",
        RankScorer(contrast, kept_mm3=500),
        brightest_projection,
    ),
    _learning_free(
        "line-ransac",
        "line filter and RANSAC (after Zhao et al. 2013)",
        RankScorer(line_filter, kept_mm3=300),
        two_point_ransac,
    ),
)
DEFAULT_METHOD = "scout"


def find_method(name: str | None) -> Method:
    for method in METHODS:
        if method.name == (name or DEFAULT_METHOD):
            return method
    names = ", ".join(method.name for method in METHODS)
    raise InputError(f"There is no method '{name}'. Choose from: {names}.")
