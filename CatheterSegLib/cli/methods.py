"""`catheterseg methods`: the table of methods, as text."""

from argparse import Namespace

from ..methods.registry import DEFAULT_METHOD, METHODS


def run(_arguments: Namespace) -> int:
    """Print a line for each method."""
    width = 2 + max(len(method.name) for method in METHODS)
    for method in METHODS:
        notes = {
            "default": method.name == DEFAULT_METHOD,
            "needs PyTorch": method.needs_torch,
            "needs MONAI": method.needs_monai,
            "train it first": not method.is_shipped,
            "for comparison": method.is_baseline,
        }
        marks = "".join(f" [{note}]" for note, applies in notes.items() if applies)
        print(f"{method.name:{width}}{method.description}{marks}")
    return 0
