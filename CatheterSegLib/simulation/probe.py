"""The probe: the pyramid that it scans and how sharply it sees."""

from dataclasses import dataclass

import numpy as np

from ..curves import unit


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
        depth_share = 0.55 + rng.uniform(-0.45, 0.45, (count, 1)) * spread
        range_mm = self.near_mm + depth_share * (self.far_mm - self.near_mm)
        return range_mm * unit(np.column_stack([np.ones(count), slopes]))


def angles_rad(points_mm: np.ndarray) -> np.ndarray:
    """The steering angles of the beams through the points."""
    return np.arctan2(points_mm[..., 1:], points_mm[..., :1])


def draw_probe(rng: np.random.Generator) -> Probe:
    far_mm = rng.uniform(60, 125)
    widest_deg = np.interp(far_mm, [60, 125], [45, 31])
    beam_deg = rng.uniform(0.55, 1.65) * (90 / far_mm) ** 0.4
    return Probe(
        near_mm=rng.choice([2.0, rng.uniform(5, 20)]),
        far_mm=far_mm,
        half_angles_rad=np.radians(rng.uniform(22, widest_deg, 2)),
        beam_sigmas_rad=np.radians(beam_deg * rng.uniform(0.8, 1.25, 2)),
        pulse_sigma_mm=rng.uniform(0.22, 0.5),
        skirt_sigmas=rng.uniform(1.2, 3),
    )
