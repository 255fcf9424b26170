"""How long work reports on itself."""

from collections.abc import Callable

Progress = Callable[[float, str], None]
"""Called with the fraction of the work that is done (0 to 1) and the name of the current step."""


def silent(_done: float, _step: str) -> None:
    """Report nothing."""


def part_of(progress: Progress, index: int, count: int) -> Progress:
    """Progress for the `index`th of `count` equal parts of the work."""
    return lambda done, step: progress((index + done) / count, step)


def add_title(progress: Progress, title: str, *, shows_step: bool = True) -> Progress:
    """Progress that reports `title` before each step's name, or else in its place."""
    return lambda done, step: progress(done, f"{title}: {step}" if shows_step else title)
