"""For researchers: comparing methods, and judging what training on their own cases achieves."""

from .comparison import compare, compare_on_volume
from .contenders import Runner
from .retraining import Trainee, cross_validate, fine_tune
from .stored import StoredResults

__all__ = [
    "Runner",
    "StoredResults",
    "Trainee",
    "compare",
    "compare_on_volume",
    "cross_validate",
    "fine_tune",
]
