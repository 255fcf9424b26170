"""The table of methods. They differ only in how they score voxels and in their fitter."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from ..utils.errors import InputError
from ..utils.lazy import Lazy
from ..utils.progress import Progress
from ..utils.resources import RESOURCES

if TYPE_CHECKING:
    from ..core.probability_maps import ProbabilityMaps
    from ..fitting.ransac import Fitter
    from ..io.models import Model
    from ..preprocessing.grid import Grid


class Predictor(Protocol):
    """A model that is ready to score working grids."""

    @property
    def device(self) -> str:
        """Where it runs, for a result's provenance."""

    def score(self, grid: Grid, progress: Progress) -> ProbabilityMaps:
        """Judge each voxel of a working grid."""


# What we add to the papers, by the names that results and the `additions` study use.
FITTING, TIPS, OUTLINE = "fitting", "tips", "outline"
CASCADE, CLUSTERS, PATCHES, VOTE = "cascade", "clusters", "patches", "vote"


@dataclass(frozen=True)
class Published:
    """How a method runs in its paper."""

    scoring_additions: tuple[str, ...] = ()
    """Ours, to its scores. Its predictor's `without` leaves them out."""
    fitter: Fitter = field(default=Lazy("fitting.published:spd_ransac"))
    masks_inliers_only: bool = False
    """Otherwise its mask is every voxel above the threshold."""

    @property
    def additions(self) -> tuple[str, ...]:
        """All of ours that can be left out, in the order in which they act."""
        return (*self.scoring_additions, FITTING, TIPS, OUTLINE)


@dataclass(frozen=True)
class Method:
    """One row of the table. Its predictor and its fitter are imported only when they are used."""

    name: str
    description: str
    load_predictor: Callable[[Model, str], Predictor]
    fitter: Fitter
    needs_torch: bool = False
    is_trainable: bool = False
    needs_model: bool = True
    borrows_from: str | None = None
    """The method whose models it runs, if it has none of its own."""
    is_baseline: bool = False
    """It is here to be compared with, not to be used."""
    needs_monai: bool = False
    is_shipped: bool = True
    """It runs as installed. Otherwise a model must be trained first."""
    published: Published | None = None
    takes_device: bool = False
    """It can use a GPU through torch, although it needs neither."""
    context_mm: float = 9.0
    """How much of the image it needs around where it looks. A cut can pass for a shaft's end."""

    @property
    def is_cpu_only(self) -> bool:
        """Whether it ignores `device`."""
        return not (self.needs_torch or self.takes_device)

    @property
    def model_name(self) -> str:
        """The method that its model files must have been made for."""
        return self.borrows_from or self.name

    @property
    def shipped_model(self) -> Path:
        """The file that is used when none is given. A method that learns nothing has none there."""
        return RESOURCES / "Models" / f"{self.model_name}.npz"


def _load_classic(model: Model, _device: str) -> Predictor:
    return Lazy("methods.classic.model_file:from_model")(model)


_PAPER_OF_2019 = Published((CASCADE, CLUSTERS), masks_inliers_only=True)


def _classic_with(name: str, description: str, fitter: str) -> Method:
    return Method(
        name,
        description,
        _load_classic,
        Lazy(f"fitting.ransac:{fitter}"),
        borrows_from="classic",
        is_baseline=True,
        published=replace(_PAPER_OF_2019, fitter=Lazy(f"fitting.published:{fitter}")),
    )


def _comparison_network(name: str, description: str, *, needs_monai: bool = False) -> Method:
    return Method(
        name,
        description,
        Lazy("methods.comparison.inference:ComparisonPredictor"),
        Lazy("fitting.ransac:spd_ransac"),
        needs_torch=True,
        is_trainable=True,
        is_baseline=True,
        needs_monai=needs_monai,
        is_shipped=False,
        published=Published(),
    )


def _learning_free(
    name: str, description: str, respond: Lazy, fitter: Fitter, *, kept_mm3: float
) -> Method:
    def load(_model: Model, _device: str) -> Predictor:
        return Lazy("methods.baselines:RankPredictor")(respond, kept_mm3)

    return Method(name, description, load, fitter, needs_model=False, is_baseline=True)


METHODS = (
    Method(
        "scout",
        "our fast network, which traces centrelines and tips",
        Lazy("methods.scout.inference:ScoutPredictor"),
        Lazy("fitting.ransac:component_ransac"),
        takes_device=True,
        is_trainable=True,
        context_mm=0,
    ),
    Method(
        "poi-fusenet",
        "coarse-to-fine networks (Yang et al. 2021)",
        Lazy("methods.fusenet.inference:PoiFuseNetPredictor"),
        Lazy("fitting.ransac:spd_ransac"),
        needs_torch=True,
        is_trainable=True,
        published=Published((PATCHES, VOTE)),
    ),
    Method(
        "classic",
        "features, AdaBoost and SPD-RANSAC (Yang et al. 2019)",
        _load_classic,
        Lazy("fitting.ransac:spd_ransac"),
        is_trainable=True,
        published=_PAPER_OF_2019,
    ),
    _classic_with("classic-r2", "classic, with two-point RANSAC", "two_point_ransac"),
    _classic_with("classic-r3", "classic, with three-point RANSAC", "three_point_ransac"),
    Method(
        "gf-svm",
        "Gabor features and a linear SVM (after Pourtaherian et al. 2017)",
        _load_classic,
        Lazy("fitting.ransac:spd_ransac"),
        is_trainable=True,
        is_baseline=True,
        is_shipped=False,
        published=Published((CASCADE, CLUSTERS)),
    ),
    _comparison_network("share-fcn", "a 2D FCN on every slice (after Pourtaherian et al. 2018)"),
    _comparison_network("voi-convnet", "a CNN on voxels of interest (after Yang et al. 2019c)"),
    _comparison_network(
        "prenatal-unet", "a 3D UNet on large patches (after Yang et al. 2017)", needs_monai=True
    ),
    _comparison_network(
        "acnn", "a 3D UNet with a shape prior (after Oktay et al. 2017)", needs_monai=True
    ),
    _learning_free(
        "pca",
        "the most elongated bright cluster (after Novotny et al. 2003)",
        Lazy("methods.baselines:contrast"),
        Lazy("fitting.lines:most_elongated_cluster"),
        kept_mm3=300,
    ),
    _learning_free(
        "hough",
        "randomised Hough transform (after Zhou et al. 2007)",
        Lazy("methods.baselines:contrast"),
        Lazy("fitting.lines:randomised_hough"),
        kept_mm3=300,
    ),
    _learning_free(
        "projection",
        "parallel integral projection (after Barva et al. 2008)",
        Lazy("methods.baselines:contrast"),
        Lazy("fitting.lines:brightest_projection"),
        kept_mm3=500,
    ),
    _learning_free(
        "line-ransac",
        "line filter and RANSAC (after Zhao et al. 2013)",
        Lazy("methods.baselines:line_filter"),
        Lazy("fitting.ransac:two_point_ransac"),
        kept_mm3=300,
    ),
)
DEFAULT_METHOD = "scout"


def find_method(name: str | None) -> Method:
    """The row of that name, or the default one. Raises `InputError` for an unknown name."""
    for method in METHODS:
        if method.name == (name or DEFAULT_METHOD):
            return method
    names = ", ".join(method.name for method in METHODS)
    raise InputError(f"There is no method '{name}'. Choose from: {names}.")
