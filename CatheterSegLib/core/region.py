"""A box in which to look for instruments."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ..utils.errors import InputError


@dataclass(frozen=True, eq=False)
class Region:
    """A box in RAS mm, which may be oblique.

    Args:
        centre_ras: Its middle.
        half_axes_ras: Three rows, each from the centre to the middle of a face.

    Raises:
        InputError: These are not finite, have other shapes, or enclose no volume.
    """

    centre_ras: np.ndarray
    half_axes_ras: np.ndarray

    def __post_init__(self) -> None:
        centre, axes = np.array(self.centre_ras, float), np.array(self.half_axes_ras, float)
        is_box = centre.shape == (3,) and axes.shape == (3, 3) and np.isfinite(centre + axes).all()
        if not is_box or not np.linalg.det(axes):
            raise InputError("A region needs a centre and three sides that are longer than zero.")
        object.__setattr__(self, "centre_ras", centre)
        object.__setattr__(self, "half_axes_ras", axes)

    @classmethod
    def between(cls, corner_ras: ArrayLike, opposite_ras: ArrayLike) -> "Region":
        """Make a box that is square to the RAS axes.

        Args:
            corner_ras: Any corner, in mm.
            opposite_ras: The corner across the diagonal from it.

        Returns:
            The box between the two.

        Raises:
            InputError: The corners are level along some axis, or are not finite.
        """
        half_ras = (np.asarray(opposite_ras) - np.asarray(corner_ras)) / 2
        return cls(np.add(corner_ras, half_ras), np.diag(half_ras))

    def holds(self, points_ras: np.ndarray, margin_mm: float = 0) -> np.ndarray:
        """Which of the `[..., 3]` points lie inside the box, or within a margin of its faces."""
        to_local = np.linalg.inv(self.half_axes_ras)
        limits = 1 + margin_mm * np.linalg.norm(to_local, axis=0)
        return (np.abs((points_ras - self.centre_ras) @ to_local) <= limits).all(axis=-1)
