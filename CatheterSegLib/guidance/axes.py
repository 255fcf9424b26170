"""Axes around a catheter that do not spin as it moves."""

import numpy as np

from ..core.curves import frame_around, unit

# A curve that leaves its chord by less than this lies in many planes.
CLEAR_BEND_MM = 1.5
# So does one that runs this nearly along the preferred direction.
_MIN_SINE = 0.1


class SteadyAxes:
    """The first curve chooses the plane. After it, the axes turn only as much as the chord does.

    A straight catheter's plane is the one that holds the direction `preferred`, if one is given.
    """

    def __init__(self, preferred: np.ndarray | None = None) -> None:
        self._preferred = np.zeros(3) if preferred is None else preferred
        self._axes: np.ndarray | None = None

    def follow(self, centreline_ras: np.ndarray) -> np.ndarray:
        """Right-handed rows: the chord towards the tip, across it in the plane, and the normal."""
        chord = unit(centreline_ras[0] - centreline_ras[-1])
        chord = chord if chord.any() else np.eye(3)[0]
        if self._axes is None:
            offsets_mm = centreline_ras - centreline_ras[0]
            offsets_mm -= np.outer(offsets_mm @ chord, chord)
            bend_mm = offsets_mm[np.linalg.norm(offsets_mm, axis=1).argmax()]
            hints = bend_mm / CLEAR_BEND_MM, unit(self._preferred) / _MIN_SINE, *(2 * np.eye(3))
            hint = next(each for each in hints if np.linalg.norm(np.cross(chord, each)) > 1)
            self._axes = frame_around(chord, hint)
        self._axes = turn_onto(self._axes, chord)
        return self._axes


def turn_onto(axes: np.ndarray, direction: np.ndarray) -> np.ndarray:
    """The rows after the smallest turn that takes the first to each `[..., 3]` unit direction."""
    # For what lies across the first row, that turn is a reflection along the bisector.
    middle = unit(axes[0] + direction)
    across = axes[1] - 2 * (middle @ axes[1])[..., None] * middle
    return np.stack([direction, across, np.cross(direction, across)], axis=-2)
