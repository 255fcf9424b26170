"""Names that are imported when they are used, so that `--help` and Slicer's start load no scipy."""

from dataclasses import dataclass
from importlib.util import find_spec
from pkgutil import resolve_name
from typing import Any

_LIBRARY = __name__.rsplit(".", 2)[0]


@dataclass(frozen=True)
class Lazy:
    """Stands in for a function or class of this library, given as "package.module:name"."""

    target: str

    def load(self) -> Any:  # noqa: ANN401
        """Import the module, and return the function or class itself."""
        return resolve_name(f"{_LIBRARY}.{self.target}")

    def __call__(self, *arguments: object) -> Any:  # noqa: ANN401
        return self.load()(*arguments)


def has_torch() -> bool:
    """Whether torch is installed, found out without the seconds that importing it takes."""
    return find_spec("torch") is not None
