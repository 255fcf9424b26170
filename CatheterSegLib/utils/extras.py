"""The packages that only some methods need, and the one message that says how to get them."""

from importlib.util import find_spec

from .errors import CatheterSegError

_TITLES = {"monai": "MONAI", "torch": "PyTorch"}


def require(package: str, purpose: str) -> None:
    """Raise `CatheterSegError` if `package` is missing. `purpose` begins the message."""
    if find_spec(package) is None:
        raise CatheterSegError(
            f"{purpose} needs {_TITLES[package]}. Install it with: pip install {package}"
        )
