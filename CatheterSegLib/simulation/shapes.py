"""Random shapes that can be evaluated at any points, `[..., 3]` in mm, on any device."""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.spatial.transform import Rotation
from torch import Tensor

from ..core.curves import unit
from ..utils.tensors import to_tensor


def draw_direction(rng: np.random.Generator) -> np.ndarray:
    """A unit vector, uniform on the sphere."""
    return unit(rng.normal(size=3))


def _draw_rotation(rng: np.random.Generator) -> np.ndarray:
    return Rotation.from_quat(rng.normal(size=4)).as_matrix()


def draw_wobble(rng: np.random.Generator, count: int, smoothness: float) -> np.ndarray:
    """`count` values of unit variance that vary over about `smoothness` samples."""
    smooth = gaussian_filter1d(rng.normal(size=count), smoothness, mode="wrap")
    return smooth * np.sqrt(2 * np.sqrt(np.pi) * smoothness)


@dataclass(frozen=True, eq=False)
class Ripples:
    """Smooth noise: a sum of plane waves."""

    wavevectors: np.ndarray
    phases: np.ndarray
    amplitude: float

    @classmethod
    def draw(cls, rng: np.random.Generator, wavelength_mm: float, amplitude: float) -> "Ripples":
        """Noise with a standard deviation of `amplitude`, coarser along some axes than others."""
        count = 16
        wavevectors = unit(rng.normal(size=(count, 3))) * rng.uniform(0.5, 1.5, (count, 1))
        grain = np.diag(rng.uniform([0.05, 0.35, 0.5], 1.3)) @ _draw_rotation(rng)
        return cls(
            wavevectors @ grain * (2 * np.pi / wavelength_mm),
            rng.uniform(0, 2 * np.pi, count),
            amplitude * np.sqrt(2 / count),
        )

    def at(self, points_mm: Tensor) -> Tensor:
        """The noise at `[..., 3]` points, as `[...]`."""
        phases = points_mm @ to_tensor(self.wavevectors.T, points_mm.device)
        phases += to_tensor(self.phases, points_mm.device)
        return phases.sin_().sum(-1) * self.amplitude


@dataclass(frozen=True, eq=False)
class Ellipsoid:
    """A solid whose principal directions are the columns of `axes`."""

    centre_mm: np.ndarray
    radii_mm: np.ndarray
    axes: np.ndarray

    @classmethod
    def ball(cls, centre_mm: np.ndarray, radius_mm: float) -> "Ellipsoid":
        """A sphere."""
        return cls(centre_mm, np.full(3, radius_mm), np.eye(3))

    @classmethod
    def draw(cls, rng: np.random.Generator, centre_mm: np.ndarray, radius_mm: float) -> "Ellipsoid":
        """One of about that radius, stretched and turned at random."""
        radii_mm = radius_mm * rng.uniform([0.7, 0.8, 1.0], [1.0, 1.2, 1.8])
        return cls(centre_mm, radii_mm, _draw_rotation(rng))

    def distance_mm(self, points_mm: Tensor) -> Tensor:
        """Signed, negative inside, and exact to first order at the surface."""
        device = points_mm.device
        offsets_mm = points_mm - to_tensor(self.centre_mm, device)
        scaled = offsets_mm @ to_tensor(self.axes / self.radii_mm, device)
        level = scaled.norm(dim=-1)
        slope = (scaled / to_tensor(self.radii_mm, device)).norm(dim=-1)
        return (level - 1) * (level + 1e-6) / (slope + 1e-7)


@dataclass(frozen=True, eq=False)
class Taper:
    """A rod with round ends, whose radius changes along it."""

    base_mm: np.ndarray
    head_mm: np.ndarray
    base_radius_mm: float
    head_radius_mm: float

    def distance_mm(self, points_mm: Tensor) -> Tensor:
        """Signed, negative inside, and exact only if the radius does not change."""
        axis_mm = to_tensor(self.head_mm - self.base_mm, points_mm.device)
        offsets_mm = points_mm - to_tensor(self.base_mm, points_mm.device)
        along = (offsets_mm @ axis_mm / (axis_mm @ axis_mm + 1e-6)).clamp(0, 1)
        radius_mm = self.base_radius_mm + along * (self.head_radius_mm - self.base_radius_mm)
        return (offsets_mm - along[..., None] * axis_mm).norm(dim=-1) - radius_mm
