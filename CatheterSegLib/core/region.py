"""A box in which to look for instruments."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ..utils.errors import InputError


@dataclass(frozen=True, eq=False)
class Region:
    centre_ras: np.ndarray
    half_axes_ras: np.ndarray
    """Three rows, each from the centre to the middle of a face."""

    def __post_init__(self) -> None:
        centre, axes = np.array(self.centre_ras, float), np.array(self.half_axes_ras, float)
        is_box = centre.shape == (3,) and axes.shape == (3, 3) and np.isfinite(centre + axes).all()
        if not is_box or not np.linalg.det(axes):
            raise InputError("A region needs a centre and three sides that are longer than zero.")
        object.__setattr__(self, "centre_ras", centre)
        object.__setattr__(self, "half_axes_ras", axes)

    @classmethod
    def between(cls, corner_ras: ArrayLike, opposite_ras: ArrayLike) -> "Region":
        """The box between two corners, square to the RAS axes."""
        half_ras = np.subtract(opposite_ras, corner_ras) / 2
        return cls(np.add(corner_ras, half_ras), np.diag(half_ras))

    def holds(self, points_ras: np.ndarray) -> np.ndarray:
        local = (points_ras - self.centre_ras) @ np.linalg.inv(self.half_axes_ras)
        return (np.abs(local) <= 1).all(axis=-1)
