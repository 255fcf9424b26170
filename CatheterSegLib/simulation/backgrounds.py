"""Blocks of real echo for simulated instruments to lie in. Real volumes are few, so each block is
turned, rescaled, warped and mixed until it is a new one."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from ..core.curves import frame_around
from ..utils.tensors import to_tensor
from .framing import Framing
from .shapes import Ellipsoid, Ripples, draw_direction

BLOCK_VOXELS = 104
# Fields that vary slowly are worked out at so many points a side, and interpolated.
_SMOOTH_POINTS = 26


@dataclass(frozen=True, eq=False)
class Background:
    """A real volume with no instrument, on a working grid. Points are mm from its first voxel."""

    grey: np.ndarray
    """With white at 1."""
    voxel_mm: float
    apex_mm: np.ndarray | None
    depth_inside_mm: Callable[[np.ndarray], np.ndarray]
    """How far points are inside its sector."""


class Block(NamedTuple):
    """A cube of echo on the middle beam of an imagined probe, whose frame it is in."""

    grey: Tensor
    inside_mm: Tensor
    """How far each voxel is inside what was scanned."""
    framing: Framing

    def sample(self, field: Tensor, points_mm: Tensor) -> Tensor:
        """A field on the block's voxels, at any points. It is 0 outside the block."""
        low_mm = to_tensor(self.framing.low_mm)
        return _interpolate(field, (points_mm - low_mm) / self.framing.voxel_mm)


def draw_block(rng: np.random.Generator, background: Background, other: Background) -> Block:
    """A block of `background`, parts of which may come from `other` or be hollowed out."""
    block = _cut_block(rng, background)
    grey = block.grey
    if rng.random() < 0.3:
        blend = _smooth_field(Ripples.draw(rng, 60, 4).at, block)
        grey = torch.lerp(grey, _cut_block(rng, other).grey, blend.sigmoid())
    if rng.random() < 0.6:  # a chamber, with a ghost of the tissue for its haze
        centre_mm = rng.uniform(block.framing.low_mm + 20, block.framing.high_mm - 20)
        chamber = Ellipsoid.draw(rng, centre_mm, rng.uniform(12, 30))
        bulges_mm = Ripples.draw(rng, 25, rng.uniform(1, 3))
        outside_mm = _smooth_field(lambda p: chamber.distance_mm(p) + bulges_mm.at(p), block)
        grey = grey * (1 - rng.uniform(0.4, 0.9) * (-outside_mm / rng.uniform(0.8, 3)).sigmoid())
    haze = rng.choice([0, rng.uniform(0, 0.25)])
    grey = haze + (1 - haze) * grey * np.exp(rng.uniform(-0.35, 0.2))
    return block._replace(grey=grey.clamp(0, 1) * (block.inside_mm > 0))


def _cut_block(rng: np.random.Generator, background: Background) -> Block:
    centre_mm = _draw_bright_point(rng, background) + rng.normal(0, 7, 3)
    # A small volume is more often enlarged, or it would leave most of the block black.
    smallest = np.clip(np.log(BLOCK_VOXELS / np.median(background.grey.shape)) - 0.3, -0.4, 0.1)
    scales = np.exp(smallest + rng.uniform(0, 0.7) + rng.normal(0, 0.12, 3))
    if background.apex_mm is None:  # then the beams may run any way, though often along an axis
        beam = rng.normal(0, 0.15, 3) + rng.choice([-1, 1]) * np.eye(3)[rng.integers(3)]
        range_mm = rng.uniform(45, 130)
    else:
        beam = centre_mm - background.apex_mm
        range_mm = np.clip(np.linalg.norm(beam) * scales[0], 45, 150)
    axes = frame_around(beam, draw_direction(rng)) * [[1], [1], [rng.choice([-1, 1])]]

    half_mm = BLOCK_VOXELS * background.voxel_mm / 2
    offsets_mm = _lattice(np.full(3, -half_mm), np.full(3, half_mm))
    warp_mm = rng.uniform(0, 3)
    offsets_mm += torch.stack([Ripples.draw(rng, 55, warp_mm).at(offsets_mm) for _ in range(3)], -1)
    points_mm = offsets_mm @ to_tensor(axes / scales[:, None]) + to_tensor(centre_mm)
    inside_mm = background.depth_inside_mm(np.from_dlpack(points_mm).reshape(-1, 3))
    fields = torch.cat([points_mm, to_tensor(inside_mm).view(*points_mm.shape[:3], 1)], dim=-1)
    fields = _upsample(fields.movedim(-1, 0))
    grey = _interpolate(to_tensor(background.grey), fields[:3].movedim(0, -1) / background.voxel_mm)

    low_mm = np.array([range_mm, 0, 0]) - half_mm
    high_mm = low_mm + (BLOCK_VOXELS - 0.5) * background.voxel_mm
    framing = Framing(low_mm, high_mm, background.voxel_mm, np.arange(3), np.zeros(3, bool))
    return Block(grey, fields[3], framing)


def _draw_bright_point(rng: np.random.Generator, background: Background) -> np.ndarray:
    weights = background.grey[::4, ::4, ::4].astype(float) + 1e-9
    index = rng.choice(weights.size, p=weights.ravel() / weights.sum())
    return 4 * background.voxel_mm * np.array(np.unravel_index(index, weights.shape))


def _smooth_field(field_at: Callable[[Tensor], Tensor], block: Block) -> Tensor:
    return _upsample(field_at(_lattice(block.framing.low_mm, block.framing.high_mm))[None])[0]


def _lattice(low_mm: np.ndarray, high_mm: np.ndarray) -> Tensor:
    axes_mm = to_tensor(np.linspace(low_mm, high_mm, _SMOOTH_POINTS).T)
    return torch.stack(torch.meshgrid(*axes_mm, indexing="ij"), dim=-1)


def _upsample(fields: Tensor) -> Tensor:
    size = (BLOCK_VOXELS,) * 3
    return functional.interpolate(fields[None], size, mode="trilinear", align_corners=True)[0]


def _interpolate(field: Tensor, index_kji: Tensor) -> Tensor:
    # grid_sample wants (i, j, k), each from -1 to 1 across its input.
    grid = (index_kji * to_tensor(2 / (np.array(field.shape) - 1)) - 1).flip(-1)
    values = functional.grid_sample(
        field[None, None], grid.reshape(1, 1, 1, -1, 3), align_corners=True
    )
    return values.view(index_kji.shape[:-1])
