"""The packages that only some methods need, and the one message that says how to get them."""

from importlib.util import find_spec

from .errors import CatheterSegError

# Each one's title, and what to give pip. MONAI 1.6 cannot be imported with a later torch.
_PACKAGES = {"monai": ("MONAI", 'monai "torch<2.16"'), "torch": ("PyTorch", "torch")}


def require(package: str, purpose: str) -> None:
    """Raise `CatheterSegError` if `package` is missing. `purpose` begins the message."""
    if find_spec(package) is None:
        title, requirements = _PACKAGES[package]
        raise CatheterSegError(
            f"{purpose} needs {title}. Install it with: pip install {requirements}"
        )
