"""For researchers: comparing methods, cross-validation, fine-tuning, and the papers' studies."""

from .comparison import compare, compare_on_volume
from .contenders import Runner
from .stored import StoredResults

__all__ = ["Runner", "StoredResults", "compare", "compare_on_volume"]
