"""The choices that define a classic model."""

from dataclasses import asdict, dataclass, field
from typing import Any

from ...methods.classic.classifiers import CLASSIFIERS
from ...methods.classic.features import FAMILIES, PAPER_SCALES, Feature, Scales, list_features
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
    method: str = "classic"
    as_published: bool = False
    """Balanced samples at random, no mining, the threshold of the best F1, and no verifier."""

    def __post_init__(self) -> None:
        if self.classifier not in CLASSIFIERS:
            names = ", ".join(CLASSIFIERS)
            raise InputError(f"There is no classifier '{self.classifier}'. Choose from: {names}.")
        self.features()

    def features(self) -> list[Feature]:
        """All that the classifier may choose from, cheapest family first."""
        return list_features(self.scales)

    def record(self) -> dict[str, Any]:
        """For `recipe.json`. The last two fields are there only if they are not the usual ones."""
        usual = (("method", "classic"), ("as_published", False))
        return dict(entry for entry in asdict(self).items() if entry not in usual)


RECIPES = {
    "classic": ClassicRecipe(),
    "gf-svm": ClassicRecipe("svm", {"gabor": FAMILIES["gabor"].paper_scales}, method="gf-svm"),
}
