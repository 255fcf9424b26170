"""The box that a scanner exports: the whole pyramid, a crop of it, or a block inside it."""

from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np

from .probe import Probe

View = Literal["pyramid", "cropped", "sectorless"]
VIEWS: tuple[View, ...] = get_args(View)


@dataclass(frozen=True, eq=False)
class Framing:
    """A box in the probe's frame, and how its axes are stored."""

    low_mm: np.ndarray
    high_mm: np.ndarray
    voxel_mm: float
    axes: np.ndarray
    flipped: np.ndarray

    def axes_mm(self) -> list[np.ndarray]:
        """The voxels' coordinates along depth, elevation and lateral."""
        ends = zip(self.low_mm, self.high_mm, strict=True)
        return [np.arange(low, high, self.voxel_mm) for low, high in ends]

    def holds(self, points_mm: np.ndarray) -> np.ndarray:
        """Which points lie in the box, short of the last voxel on each axis."""
        return ((points_mm >= self.low_mm) & (points_mm <= self.high_mm - self.voxel_mm)).all(-1)


def draw_framing(
    rng: np.random.Generator, probe: Probe, subject_mm: np.ndarray, view: View, voxel_mm: float
) -> Framing:
    """Frame the sector. The two closer views keep `subject_mm` near their middle."""
    half_widths_mm = probe.far_mm * np.sin(probe.half_angles_rad)
    top_mm = max(0, probe.near_mm - 8)
    low_mm = np.array([top_mm, *-half_widths_mm])
    high_mm = np.array([probe.far_mm, *half_widths_mm])
    if view != "pyramid":
        centre_mm, half_mm = subject_mm + rng.normal(0, 3, 3), rng.uniform(16, 38, 3)
        if view == "sectorless":
            centre_mm, half_mm = _block_inside(probe, centre_mm, half_mm)
        low_mm = np.maximum(low_mm, centre_mm - half_mm)
        high_mm = np.minimum(high_mm, centre_mm + half_mm)
    return Framing(low_mm, high_mm, voxel_mm, rng.permutation(3), rng.random(3) < 0.5)


def _block_inside(
    probe: Probe, centre_mm: np.ndarray, half_mm: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Shrink the box, and draw it towards the sector's roomiest spot, until it fits inside."""
    corners = np.array(list(np.ndindex(2, 2, 2))) * 2 - 1
    roomiest_mm = np.array([probe.near_mm + 0.68 * probe.depth_mm, 0, 0])
    while not probe.sees(centre_mm + corners * half_mm).all():
        centre_mm = centre_mm + 0.15 * (roomiest_mm - centre_mm)
        half_mm = half_mm * 0.96
    return centre_mm, half_mm
