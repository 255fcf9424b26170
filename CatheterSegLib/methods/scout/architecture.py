"""The sizes of a Scout network."""

from dataclasses import dataclass


@dataclass(frozen=True)
class ScoutArchitecture:
    """Channel widths, as a model file stores them."""

    widths: tuple[int, ...] = (16, 32, 64, 96)
    """The survey's channels, in cells of 2, 4, 8 and 16 voxels."""
    tracer_width: int = 32
    has_overview: bool = False
    """Without one, the survey covers the whole volume. Model formats up to 3 have none."""
