"""Collects what is wrong with a folder, so that the user hears of it all at once."""

from collections.abc import Iterator
from contextlib import contextmanager

from ..utils.errors import InputError


class Problems(list[str]):
    """One message for each problem."""

    @contextmanager
    def collect(self) -> Iterator[None]:
        """Bad input ends the block, and joins the list."""
        try:
            yield
        except (InputError, OSError) as error:
            self.append(str(error))

    def refuse(self, subject: object) -> None:
        """Raise them all, if there are any."""
        if self:
            count = f"{len(self)} problem{'s' * (len(self) > 1)}"
            raise InputError("\n  - ".join([f"{subject} has {count}:", *self]))
