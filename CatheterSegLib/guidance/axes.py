"""Axes around a catheter that do not spin as it moves."""

import numpy as np

from ..core.curves import frame_around, unit

# A curve that leaves its chord by less than this lies in many planes.
CLEAR_BEND_MM = 1.5


class SteadyAxes:
    """The first curve chooses the plane. After it, the axes turn only as much as the chord does."""

    def __init__(self) -> None:
        self._axes: np.ndarray | None = None

    def follow(self, centreline_ras: np.ndarray) -> np.ndarray:
        """Right-handed rows: the chord towards the tip, across it in the plane, and the normal."""
        chord = unit(centreline_ras[0] - centreline_ras[-1])
        chord = chord if chord.any() else np.eye(3)[0]
        if self._axes is None:
            offsets_mm = centreline_ras - centreline_ras[0]
            offsets_mm -= np.outer(offsets_mm @ chord, chord)
            bend_mm = offsets_mm[np.linalg.norm(offsets_mm, axis=1).argmax()]
            is_bent = np.linalg.norm(bend_mm) > CLEAR_BEND_MM
            self._axes = frame_around(chord, bend_mm if is_bent else np.eye(3)[abs(chord).argmin()])
        self._axes = turn_onto(self._axes, chord)
        return self._axes


def turn_onto(axes: np.ndarray, direction: np.ndarray) -> np.ndarray:
    """The rows after the smallest turn that takes the first to each `[..., 3]` unit direction."""
    # For what lies across the first row, that turn is a reflection along the bisector.
    middle = unit(axes[0] + direction)
    across = axes[1] - 2 * (middle @ axes[1])[..., None] * middle
    return np.stack([direction, across, np.cross(direction, across)], axis=-2)
