"""Beam space: samples by range, elevation and lateral angle, where the blur is uniform."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from ..utils.tensors import to_array, to_tensor
from .probe import Probe, angles_rad

RANGE_STEP_MM = 0.45
DB_PER_SIGMA_SQUARED = 10 / np.log(10) / 2


def to_power(level_db: Tensor) -> Tensor:
    """Echo power, where 0 dB is 1."""
    return torch.exp(level_db * (np.log(10) / 10))


def to_db(power: Tensor) -> Tensor:
    """The level of a power. Silence is -90 dB."""
    return 10 * torch.log10(power + 1e-9)


@dataclass(frozen=True, eq=False)
class Strand:
    """A thin, line-like reflector, sampled more finely than the scanner resolves."""

    points_mm: np.ndarray
    levels_db: np.ndarray
    radius_mm: float


class BeamGrid:
    """The samples that a probe takes. Fields on it are `[..., range, elevation, lateral]`."""

    def __init__(self, probe: Probe, device: torch.device) -> None:
        self.probe = probe
        self.device = device
        self.first = np.array([probe.near_mm, *-probe.half_angles_rad])
        self.last = np.array([probe.far_mm, *probe.half_angles_rad])
        usual_steps_rad = probe.beam_sigmas_rad.clip(np.radians(0.9), np.radians(1.5))
        beam_steps_rad = np.minimum(usual_steps_rad, 1.8 * probe.beam_sigmas_rad)
        counts = np.ceil((self.last - self.first) / [RANGE_STEP_MM, *beam_steps_rad]) + 1
        self.shape = tuple(int(count) for count in counts)
        self.steps = (self.last - self.first) / (counts - 1)
        self.blur_sigmas = np.array([probe.pulse_sigma_mm, *probe.beam_sigmas_rad]) / self.steps
        self.range_mm = self._axis(0, self.shape[0])[:, None, None]

    def coarse_points_mm(self) -> Tensor:
        """Positions at half the resolution, for smooth fields that `upsample` fills in."""
        range_mm, elevation, lateral = (self._axis(a, n // 2) for a, n in enumerate(self.shape))
        slopes = torch.meshgrid(elevation.tan(), lateral.tan(), indexing="ij")
        beams = functional.normalize(torch.stack([torch.ones_like(slopes[0]), *slopes], -1), dim=-1)
        return range_mm[:, None, None, None] * beams

    def upsample(self, coarse: Tensor) -> Tensor:
        """A field on `coarse_points_mm`, interpolated linearly at every sample."""
        matrices = [
            (1 - np.abs(np.linspace(0, few - 1, many)[:, None] - np.arange(few))).clip(0)
            for many, few in zip(self.shape, coarse.shape[-3:], strict=True)
        ]
        return self.filter_axes(coarse, matrices)

    def blur(self, field: Tensor, sigmas: np.ndarray) -> Tensor:
        """Gaussian blur, with `sigmas` in samples."""
        matrices = []
        for count, sigma in zip(self.shape, np.maximum(sigmas, 0.01), strict=True):
            sigmas_away = np.abs(np.arange(count)[:, None] - np.arange(count)) / sigma
            weights = np.exp(-0.5 * sigmas_away**2) * (sigmas_away < 5)
            matrices.append(weights / weights.sum(axis=1, keepdims=True))
        return self.filter_axes(field, matrices)

    def filter_axes(self, field: Tensor, matrices: Sequence[np.ndarray]) -> Tensor:
        """Apply one matrix along each axis: on grids this small, faster than convolving."""
        by_range, by_elevation, by_lateral = (to_tensor(m, self.device) for m in matrices)
        field = by_elevation @ (field @ by_lateral.T)
        return (by_range @ field.flatten(-2)).unflatten(-1, field.shape[-2:])

    def values_at(self, field: Tensor, points_mm: np.ndarray) -> np.ndarray:
        """The field at the sample nearest to each point, even for one outside the sector."""
        nearest = self._indices(points_mm).round().clip(0, np.array(self.shape) - 1)
        return to_array(field[tuple(to_tensor(nearest.T, self.device).long())])

    def paint(self, field_db: Tensor, strand: Strand, steepness: np.ndarray | float = 1.0) -> None:
        """Raise `field_db` to the strand's blurred echo. `steepness` scales the fall-off."""
        range_mm = np.linalg.norm(strand.points_mm, axis=1, keepdims=True).clip(15)
        sample_mm = self.steps * np.where([True, False, False], 1, range_mm)
        sigmas = np.hypot(self.blur_sigmas, 0.4 * strand.radius_mm / sample_mm)
        centres = self._indices(strand.points_mm)
        db_per_square = DB_PER_SIGMA_SQUARED * np.reshape(steepness, (-1, 1))
        skirt = self.probe.skirt_sigmas

        # Each point covers a small window. In dB its fall-off is a sum over the axes.
        levels_db = to_tensor(strand.levels_db, self.device)[:, None]
        flat_index = torch.zeros_like(levels_db, dtype=torch.long)
        for axis, count in enumerate(self.shape):
            reach = int(np.ceil((4.6 if axis else 3.6) * sigmas[:, axis].max()))
            window = (centres[:, [axis]].round() + np.arange(-reach, reach + 1)).clip(0, count - 1)
            squares = ((window - centres[:, [axis]]) / sigmas[:, [axis]]) ** 2
            if axis:
                squares = 2 * skirt * (np.sqrt(skirt**2 + squares) - skirt)
            drop_db = to_tensor(db_per_square * squares, self.device)
            levels_db = (levels_db[:, :, None] - drop_db[:, None]).flatten(1)
            index = to_tensor(window, self.device).long()
            flat_index = (flat_index[:, :, None] * count + index[:, None]).flatten(1)
        field_db.view(-1).scatter_reduce_(0, flat_index.flatten(), levels_db.flatten(), "amax")

    def render_strands(self, strands: Sequence[Strand]) -> Tensor:
        """The echo power of the strands."""
        field_db = torch.full(self.shape, -90.0, device=self.device)
        for strand in strands:
            self.paint(field_db, strand)
        return to_power(field_db)

    def scan_convert(
        self, fields: Tensor, axes_mm: Sequence[np.ndarray], slips_mm: np.ndarray | None = None
    ) -> Tensor:
        """Resample `[channel, ...]` fields on a Cartesian grid, with zero outside the sector.

        `slips_mm` misplaces each elevation plane, as `[(depth, lateral), plane]`.
        """
        depth, elevation, lateral = (to_tensor(axis, self.device) for axis in axes_mm)
        depth, elevation = depth[:, None, None], elevation[:, None]
        if slips_mm is not None:
            depth_slips, lateral_slips = to_tensor(slips_mm[..., None], self.device)
            depth, lateral = depth + depth_slips, lateral + lateral_slips
        beam_coordinates = (
            (depth**2 + elevation**2 + lateral**2).sqrt(),
            torch.atan2(elevation, depth),
            torch.atan2(lateral, depth),
        )
        scaled = torch.broadcast_tensors(*(
            (coordinate - first) * (2 / (last - first)) - 1
            for coordinate, first, last in zip(beam_coordinates, self.first, self.last, strict=True)
        ))  # fmt: skip
        inside = (scaled[0].abs() <= 1) & (scaled[1].abs() <= 1) & (scaled[2].abs() <= 1)
        grid = torch.stack([coordinate[inside] for coordinate in scaled[::-1]], dim=-1)
        values = functional.grid_sample(fields[None], grid[None, None, None], align_corners=True)
        cartesian = fields.new_zeros((len(fields), *inside.shape))
        return cartesian.masked_scatter_(inside, values)

    def _axis(self, axis: int, count: int) -> Tensor:
        return torch.linspace(self.first[axis], self.last[axis], count, device=self.device)

    def _indices(self, points_mm: np.ndarray) -> np.ndarray:
        coordinates = np.column_stack([np.linalg.norm(points_mm, axis=1), angles_rad(points_mm)])
        return (coordinates - self.first) / self.steps
