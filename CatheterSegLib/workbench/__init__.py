"""For researchers: comparing methods, and judging what training on their own cases achieves."""

from .compared_methods import Runner
from .comparison import compare, compare_on_volume
from .probability_files import StoredProbabilities
from .retraining import RetrainedMethod, cross_validate, fine_tune
from .stored import StoredResults

__all__ = [
    "RetrainedMethod",
    "Runner",
    "StoredProbabilities",
    "StoredResults",
    "compare",
    "compare_on_volume",
    "cross_validate",
    "fine_tune",
]
