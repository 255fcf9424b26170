"""A volume with its truth."""

from dataclasses import dataclass

import numpy as np

from .volume import Volume

# An annotator outlines an echo where it has fallen to this fraction of its ridge's grey level.
OUTLINE_FRACTION = 0.65


@dataclass(frozen=True, eq=False)
class Case:
    """What is known about the instruments in `volume`. `None` means "not annotated"."""

    volume: Volume
    mask: np.ndarray | None
    """On the volume's grid: 0 background, n the nth instrument."""
    centrelines_ras: tuple[np.ndarray, ...] | None
    """One (n, 3) array for each instrument, tip first."""
    tips_out_of_view: frozenset[int] = frozenset()
    """The indices of the centrelines whose first point is only where they come into view."""
