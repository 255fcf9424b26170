"""The choices that define a classic model."""

from dataclasses import dataclass, field

from ...methods.classic.classifiers import CLASSIFIERS
from ...methods.classic.features import PAPER_SCALES, Feature, Scales, list_features
from ...utils.errors import InputError


@dataclass(frozen=True)
class ClassicRecipe:
    """All that decides how a classic model is trained. A run resumes only under an equal one."""

    classifier: str = "adaboost"
    scales: Scales = field(default_factory=PAPER_SCALES.copy)
    cases: int = 300
    """How many volumes are simulated."""
    voxel_mm: float = 0.8
    seed: int = 0

    def __post_init__(self) -> None:
        if self.classifier not in CLASSIFIERS:
            names = ", ".join(CLASSIFIERS)
            raise InputError(f"There is no classifier '{self.classifier}'. Choose from: {names}.")
        self.features()

    def features(self) -> list[Feature]:
        """All that the classifier may choose from, cheapest family first."""
        return list_features(self.scales)
