"""The presets: an architecture with the staged schedule that trains it."""

from dataclasses import asdict, dataclass, replace
from typing import TYPE_CHECKING, Any, Literal

from ...methods.comparison.architecture import ARCHITECTURES
from ...methods.fusenet.architecture import COMPACT, PAPER, architecture_of
from ...methods.scout.architecture import ScoutArchitecture
from ...utils.errors import ModelError

if TYPE_CHECKING:
    from ...io.models import Model

Part = Literal[
    "scout", "overview", "slices", "direction", "pyramid", "fusion", "context", "network"
]
LossName = Literal[
    "dice", "dice+entropy", "dice+context", "focal", "hybrid", "restoration", "entropy", "shape"
]


@dataclass(frozen=True)
class Stage:
    """A run of optimiser steps on one part, with one loss and one peak learning rate."""

    part: Part
    """What learns: Scout, a UNet, the FuseNet, the contextual encoder, or a comparison network."""
    loss: LossName
    steps: int
    batch: int
    size: int
    """The side of a slice or patch, in voxels."""
    learning_rate: float


@dataclass(frozen=True)
class Recipe:
    """All that decides how a network is trained. A run resumes only under an equal one."""

    method: str
    architecture: Any
    voxel_mm: float
    stages: tuple[Stage, ...]
    tuning_stages: tuple[Stage, ...]
    """The schedule when fine-tuning."""
    cases: int
    """How many volumes are simulated. One in 25 is held out for calibration."""
    cases_at_once: int = 1500
    """Examples arrive during the first stage, and only the newest so many are kept."""
    is_tuning: bool = False
    """The batch norms keep their statistics, which a few small batches would only upset."""
    weight_decay: float = 0.0
    """Of the kernels that learn by Muon."""
    imagenet: bool = False
    """Start both 2D encoders from VGG16. Otherwise the DF-UNet starts from the Slice UNet."""
    rarest_share: float = 0.01
    """Bounds the focal loss's class ratio. The lower, the more it prefers recall to precision."""
    seed: int = 0
    averages_with_start: bool = False
    """Unless a user's cases can judge them, the weights end halfway back to the start's."""

    def scale(self, effort: float) -> "Recipe":
        """The same schedule with `effort` times the steps."""
        stages = tuple(replace(s, steps=max(1, round(s.steps * effort))) for s in self.stages)
        return replace(self, stages=stages)

    def for_tuning(self, start: "Model") -> "Recipe":
        """The fine-tuning schedule, with the architecture and voxel size of `start`."""
        build = architecture_of if self.method == "poi-fusenet" else type(self.architecture)
        try:
            architecture = build(**start.architecture)
        except TypeError as error:
            raise ModelError("The model's architecture is unknown to this version.") from error
        is_for_overview = self.tuning_stages == (_OVERVIEW_ALONE,)
        return replace(
            self,
            architecture=replace(architecture, has_overview=True)
            if is_for_overview
            else architecture,
            voxel_mm=start.voxel_mm,
            stages=self.tuning_stages,
            cases=0,
            is_tuning=True,
            imagenet=False,
        )

    def for_backgrounds(self) -> "Recipe":
        """Fine-tuning on backgrounds. Their examples never run out, so it can go further."""
        stages = _ON_BACKGROUNDS.get(self.stages, self.stages)
        # Taught the faintest laid instruments, POI-FuseNet would mark every strand of a heart.
        averages = self.stages == RECIPES["compact"].tuning_stages
        return replace(self, stages=stages, cases=500, averages_with_start=averages)

    def record(self) -> dict[str, Any]:
        """How a model was trained, for its file."""
        kept_elsewhere = ("method", "architecture", "voxel_mm", "tuning_stages")
        return {name: value for name, value in asdict(self).items() if name not in kept_elsewhere}


_OVERVIEW_ALONE = Stage("overview", "dice+entropy", 6000, batch=8, size=48, learning_rate=1.2e-3)
RECIPES = {
    "scout": Recipe(
        method="scout",
        architecture=ScoutArchitecture(has_overview=True),
        voxel_mm=0.8,
        cases=8000,
        weight_decay=0.04,
        stages=(
            Stage("scout", "dice+entropy", steps=36_000, batch=16, size=80, learning_rate=3e-3),
        ),
        tuning_stages=(
            Stage("scout", "dice+entropy", steps=300, batch=4, size=64, learning_rate=2e-4),
        ),
    ),
    "compact": Recipe(
        method="poi-fusenet",
        architecture=COMPACT,
        voxel_mm=0.8,
        cases=1500,
        rarest_share=0.45,
        stages=(
            Stage("slices", "dice+entropy", steps=6000, batch=32, size=80, learning_rate=3e-3),
            Stage("direction", "dice+entropy", steps=2400, batch=8, size=32, learning_rate=3e-3),
            Stage("pyramid", "dice+entropy", steps=7500, batch=8, size=32, learning_rate=3e-3),
            Stage("fusion", "dice+entropy", steps=500, batch=4, size=48, learning_rate=6e-4),
            Stage("context", "restoration", steps=1000, batch=8, size=32, learning_rate=3e-3),
            Stage("fusion", "hybrid", steps=120, batch=4, size=48, learning_rate=5e-5),
        ),
        tuning_stages=(
            Stage("slices", "dice+entropy", steps=200, batch=16, size=80, learning_rate=1e-4),
            Stage("fusion", "dice+entropy", steps=200, batch=2, size=48, learning_rate=1e-4),
        ),
    ),
    # The paper's losses, batches and rates. It counts epochs of its own data, so steps are ours.
    "paper": Recipe(
        method="poi-fusenet",
        architecture=PAPER,
        voxel_mm=0.6,
        cases=1500,
        imagenet=True,
        stages=(
            Stage("slices", "dice", steps=30_000, batch=16, size=128, learning_rate=1e-5),
            Stage("direction", "dice", steps=30_000, batch=4, size=48, learning_rate=1e-4),
            Stage("pyramid", "dice", steps=15_000, batch=8, size=48, learning_rate=1e-3),
            Stage("fusion", "dice", steps=10_000, batch=4, size=48, learning_rate=1e-5),
            Stage("context", "restoration", steps=3000, batch=8, size=48, learning_rate=1e-3),
            Stage("fusion", "hybrid", steps=10_000, batch=4, size=48, learning_rate=1e-5),
        ),
        tuning_stages=(
            Stage("slices", "dice", steps=2000, batch=16, size=128, learning_rate=1e-5),
            Stage("context", "restoration", steps=3000, batch=8, size=48, learning_rate=1e-3),
            Stage("fusion", "hybrid", steps=2000, batch=4, size=48, learning_rate=1e-5),
        ),
    ),
}

# What takes the place of a preset's tuning stages.
_ON_BACKGROUNDS = {
    RECIPES["scout"].tuning_stages: (
        Stage("scout", "dice+entropy", steps=1500, batch=8, size=64, learning_rate=7e-4),
    ),
    RECIPES["compact"].tuning_stages: (
        Stage("slices", "dice+entropy", steps=3600, batch=32, size=80, learning_rate=1e-3),
        Stage("fusion", "dice+entropy", steps=600, batch=8, size=32, learning_rate=6e-4),
        Stage("fusion", "dice+entropy", steps=150, batch=4, size=48, learning_rate=2e-4),
    ),
}


def _for_comparison(method: str, *stages: Stage) -> Recipe:
    *first, last = stages
    tuning = (*first, replace(last, steps=200, learning_rate=1e-4))
    return Recipe(method, ARCHITECTURES[method], 0.8, stages, tuning, cases=1500)


# Each draws about as many voxels as all the stages of the compact preset: 4,000 million.
RECIPES |= {
    method: _for_comparison(method, *stages)
    for method, stages in {
        "share-fcn": [Stage("network", "dice+entropy", 6000, batch=6, size=48, learning_rate=3e-3)],
        "voi-convnet": [Stage("network", "entropy", 4500, batch=8, size=48, learning_rate=1e-3)],
        "prenatal-unet": [
            Stage("network", "dice+entropy", 3800, batch=4, size=64, learning_rate=3e-3)
        ],
        "acnn": [
            Stage("context", "restoration", 1000, batch=8, size=32, learning_rate=3e-3),
            Stage("network", "shape", 9000, batch=4, size=48, learning_rate=3e-3),
        ],
    }.items()
}
# It leaves a model's survey and tracer as they are, and gives it an overview if it has none.
RECIPES["overview"] = replace(RECIPES["scout"], tuning_stages=(_OVERVIEW_ALONE,))
