"""The frames of one acquisition, as a file holds them."""

from collections.abc import Sequence
from dataclasses import dataclass

from .volume import Volume


@dataclass(frozen=True, eq=False)
class Recording:
    frames: Sequence[Volume]
    times_s: tuple[float, ...] | None = None
    """Of each frame, if the file says."""
