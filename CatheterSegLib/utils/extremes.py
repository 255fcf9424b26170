"""Maximum and minimum filters, several times as fast as scipy's."""

import numpy as np
from numpy.typing import ArrayLike


def box_extremes(pick: np.ufunc, values: np.ndarray, sides: ArrayLike) -> np.ndarray:
    """`np.maximum` or `np.minimum` over the box around each voxel."""
    sides_kji = np.broadcast_to(sides, 3).tolist()
    values = np.pad(values, [(side // 2, (side - 1) // 2) for side in sides_kji], mode="edge")
    for axis, side in enumerate(sides_kji):
        # Each pass doubles the run that a value stands for.
        values, run = values.swapaxes(0, axis), 1
        while shift := min(run, side - run):
            values, run = pick(values[:-shift], values[shift:]), run + shift
        values = values.swapaxes(0, axis)
    return values
