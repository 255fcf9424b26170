"""Names that are imported when they are used, so that `--help` and Slicer's start load no scipy."""

from dataclasses import dataclass
from pkgutil import resolve_name
from typing import Any

_LIBRARY = __name__.rsplit(".", 2)[0]


@dataclass(frozen=True)
class Lazy:
    """Stands in for a function or class of this library, given as "package.module:name"."""

    target: str

    def load(self) -> Any:  # noqa: ANN401
        return resolve_name(f"{_LIBRARY}.{self.target}")

    def __call__(self, *arguments: object) -> Any:  # noqa: ANN401
        return self.load()(*arguments)
