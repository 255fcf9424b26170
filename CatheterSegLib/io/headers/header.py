"""What a header says about its array, whatever the format."""

from collections.abc import Mapping, Sequence
from enum import Enum, auto
from math import prod
from typing import NamedTuple

import numpy as np

from ..source import check_is_real, check_size
from ..stored import Voxels


class Role(Enum):
    """What an axis of the array runs through."""

    SPACE = auto()
    FRAMES = auto()
    COLOURS = auto()
    COMPONENTS = auto()
    """Several values for each voxel, which may be colours or frames."""


class Header(NamedTuple):
    """Axes are listed as NumPy lists them: the slowest first."""

    shape: tuple[int, ...]
    roles: tuple[Role, ...]
    voxels: Voxels
    ijk_to_ras: np.ndarray
    """An axis whose spacing is not stated has a column of NaN or of zeros."""
    fields: Mapping[str, str]
    """Those that the format leaves to the writer."""
    spacing_fault: str = ""
    """Why the spacing cannot be believed."""
    names_its_unit: bool = False
    """Writers that fill in 1 mm for want of a spacing do not."""
    times_s: np.ndarray | None = None
    slope_and_intercept: tuple[float, float] | None = None


def count_values(shape: Sequence[int], roles: Sequence[Role], dtype: np.dtype) -> int:
    """The number of values in the array. One that is past the limits is refused."""
    sides = [size for size, role in zip(shape, roles, strict=True) if role is Role.SPACE]
    others = [size for size, role in zip(shape, roles, strict=True) if role is not Role.SPACE]
    colours = prod(size for size, role in zip(shape, roles, strict=True) if role is Role.COLOURS)
    check_is_real(dtype)
    check_size(sides[::-1] or [1], prod(others) // max(colours, 1), colours * dtype.itemsize)
    return prod(shape)
