"""The probe: the pyramid that it scans and how sharply it sees."""

from dataclasses import dataclass

import numpy as np

from ..core.curves import unit


@dataclass(frozen=True, eq=False)
class Probe:
    """Angles come in pairs, (elevation, lateral). Widths are sigmas of echo power."""

    near_mm: float
    far_mm: float
    half_angles_rad: np.ndarray
    beam_sigmas_rad: np.ndarray
    pulse_sigma_mm: float
    skirt_sigmas: float
    """About how far out a beam's Gaussian profile gives way to a slower, exponential fall."""
    is_transthoracic: bool = False
    """It looks between the ribs, so its image is deep, hazy and unevenly lit."""

    @property
    def depth_mm(self) -> float:
        """The length of a beam, from its first sample to its last."""
        return self.far_mm - self.near_mm

    @property
    def is_swept(self) -> bool:
        """A linear probe that is moved by hand or by a motor. Its beams meet far behind it."""
        return self.near_mm > self.depth_mm

    def sees(self, points_mm: np.ndarray, margin_mm: float = 0.0) -> np.ndarray:
        """Which points lie at least `margin_mm` inside the sector."""
        range_mm = np.linalg.norm(points_mm, axis=-1)
        spare_rad = self.half_angles_rad - np.abs(angles_rad(points_mm))
        from_sides_mm = spare_rad.min(axis=-1) * range_mm
        from_ends_mm = np.minimum(range_mm - self.near_mm, self.far_mm - range_mm)
        return np.minimum(from_sides_mm, from_ends_mm) > margin_mm

    def draw_points(self, rng: np.random.Generator, count: int, spread: float = 0.9) -> np.ndarray:
        """Random points in the central `spread` of the sector's angles and depth."""
        slopes = np.tan(rng.uniform(-spread, spread, (count, 2)) * self.half_angles_rad)
        depth_fraction = 0.55 + rng.uniform(-0.45, 0.45, (count, 1)) * spread
        range_mm = self.near_mm + depth_fraction * self.depth_mm
        return range_mm * unit(np.column_stack([np.ones(count), slopes]))


def angles_rad(points_mm: np.ndarray) -> np.ndarray:
    """The steering angles of the beams through the points."""
    return np.arctan2(points_mm[..., 1:], points_mm[..., :1])


def draw_probe(rng: np.random.Generator) -> Probe:
    """A swept linear array, a transthoracic probe on an adult, or one that is near the heart."""
    kind = rng.choice(["swept", "transthoracic", "close"], p=[0.27, 0.23, 0.5])
    if kind == "swept":
        near_mm = rng.uniform(150, 600)
        far_mm = near_mm + rng.uniform(35, 70)
        half_angles_rad = rng.uniform([18, 16], [40, 30]) / far_mm
        beam_sigmas_rad = rng.uniform([0.3, 0.25], [1.5, 1.2]) / far_mm
    elif kind == "transthoracic":
        near_mm, far_mm = 2.0, rng.uniform(110, 170)
        half_angles_rad = np.radians(rng.uniform(30, 50, 2))
        beam_sigmas_rad = np.radians(rng.uniform(0.7, 1.6) * rng.uniform(0.8, 1.25, 2))
    else:
        near_mm, far_mm = rng.choice([2.0, rng.uniform(5, 20)]), rng.uniform(55, 130)
        half_angles_rad = np.radians(rng.uniform(22, np.interp(far_mm, [60, 125], [45, 31]), 2))
        beam_deg = np.exp(rng.uniform(*np.log([0.48, 1.7]))) * (90 / far_mm) ** 0.4
        beam_sigmas_rad = np.radians(beam_deg * rng.uniform(0.75, 1.3, 2))
    is_transthoracic = bool(kind == "transthoracic")
    pulse_sigma_mm = rng.uniform(0.35, 0.7) if is_transthoracic else rng.uniform(0.2, 0.55)
    sharpness = beam_sigmas_rad, pulse_sigma_mm, rng.uniform(1.2, 3)
    return Probe(near_mm, far_mm, half_angles_rad, *sharpness, is_transthoracic)
