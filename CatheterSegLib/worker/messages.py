"""What passes between the worker and its parent."""

import pickle
from collections.abc import Callable
from dataclasses import dataclass
from typing import IO, Any

from ..utils.progress import Progress

Task = Callable[[Progress], Any]
"""Picklable: a function of a module, or a `functools.partial` of one."""

CANCEL = None
GREETING = b"CatheterSeg worker\n"
"""Ends whatever a launcher or an import printed before the first message."""


@dataclass(frozen=True)
class Step:
    """How far a task is, from 0 to 1, and what it is doing."""

    done: float
    name: str


@dataclass(frozen=True)
class Outcome:
    """What a task returned or raised."""

    value: Any = None
    error: Exception | None = None


def send(message: object, pipe: IO[bytes]) -> None:
    """Write one message to a pipe."""
    pickle.dump(message, pipe, pickle.HIGHEST_PROTOCOL)
    pipe.flush()
