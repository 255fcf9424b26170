"""Scout's layers, described once. Training and inference each run this with their own `Layers`.

Features lie in cells: those of level 0 are 2 voxels wide, and each further level doubles that.
"""

from collections.abc import Sequence
from itertools import product
from typing import Any, NamedTuple, Protocol

import numpy as np

from .architecture import ScoutArchitecture

CELL_VOXELS = 4
"""The side of the cells of level 1, which are the ones that get rated."""
BLOCK_VOXELS = 2 * CELL_VOXELS
"""The overview sees the image at half the resolution, so its cells cover this much."""
LOGITS = 2
"""For each such cell: that it holds part of an instrument, and that it holds a tip."""
OUTPUTS = ("echo", "axis", "tip")
CORNERS = np.array(list(product((0, 1), repeat=3)))
OVERVIEW = "overview."
"""The start of the names of its weights."""
OVERVIEW_LEVELS = 3

Features = Any
"""An array of whatever kind and layout the `Layers` use. It can be added to another."""


class Layers(Protocol):
    """Named weights, and the cells to apply them in. In all other cells, features are zero.

    Each layer gives `width` channels in the cells of `level`.
    """

    def conv(self, name: str, features: Features, level: int, width: int, stride: int) -> Features:
        """A 3x3x3 convolution, batch norm and ReLU. With stride 2 it reads the level below."""

    def up(self, name: str, features: Features, level: int, width: int) -> Features:
        """A transposed 2x2x2 convolution of the level above."""

    def linear(
        self, name: str, features: Features, level: int, width: int, prior: float | None
    ) -> Features:
        """A 1x1x1 convolution. `prior` is its bias before training, if it has one."""

    def join(self, *features: Features) -> Features:
        """The channels of all of them."""


class Survey(NamedTuple):
    """What one of the two UNets makes of an image."""

    voxels: Features
    """The image, with the 8 voxels of a cell as channels: one channel would waste a processor."""
    detail: Features
    """Level 0."""
    context: Features
    """Level 1."""
    logits: Features
    """Level 1."""


def overview(
    layers: Layers, architecture: ScoutArchitecture, voxels: Features, beams: Features
) -> Survey:
    """A first look at the image at half its resolution, which says where to survey."""
    return _unet(layers, OVERVIEW, architecture.widths[:OVERVIEW_LEVELS], voxels, beams)


def survey(
    layers: Layers, architecture: ScoutArchitecture, voxels: Features, beams: Features
) -> Survey:
    """A look at full resolution, which says where to trace."""
    return _unet(layers, "", architecture.widths, voxels, beams)


def trace(layers: Layers, architecture: ScoutArchitecture, surveyed: Survey) -> Features:
    """Logits at level 0: for each of `OUTPUTS`, one for each of `CORNERS`."""
    widths, width = architecture.widths, architecture.tracer_width
    context = layers.up(f"ups.{len(widths) - 2}", surveyed.context, 0, widths[0])
    features = layers.join(surveyed.voxels, surveyed.detail, context)
    features = _residual(
        layers, "tracer.1", layers.conv("tracer.0", features, 0, width, 1), 0, width
    )
    return layers.linear("tracer.2", features, 0, len(OUTPUTS) * len(CORNERS), -7.0)


def beam_directions(cells_kji: np.ndarray, apex_kji: np.ndarray) -> np.ndarray:
    """For cells of level 1, with the probe at a voxel. They are zero if that is NaN."""
    offsets = CELL_VOXELS * cells_kji + (CELL_VOXELS - 1) / 2 - apex_kji
    lengths = np.sqrt(np.einsum("...x,...x", offsets, offsets))[..., None]
    return np.nan_to_num(offsets / np.maximum(lengths, 1e-9)).astype(np.float32)


def _unet(
    layers: Layers, prefix: str, widths: Sequence[int], voxels: Features, beams: Features
) -> Survey:
    detail = layers.conv(f"{prefix}stem.0", voxels, 0, widths[0], 1)
    skips = [layers.conv(f"{prefix}stem.1", detail, 0, widths[0], 1)]
    for level, width in enumerate(widths[1:], start=1):
        features = layers.conv(f"{prefix}downs.{level - 1}", skips[-1], level, width, 2)
        if level == 1:
            features = features + layers.linear(f"{prefix}beam", beams, level, width, None)
        skips.append(_residual(layers, f"{prefix}levels.{level - 1}", features, level, width))

    context = skips[-1]
    for step, level in enumerate(range(len(widths) - 2, 0, -1)):
        width, merge = widths[level], f"{prefix}merges.{step}"
        context = layers.up(f"{prefix}ups.{step}", context, level, width) + skips[level]
        if level == 1:
            context = layers.conv(merge, context, level, width, 1)
        else:
            context = layers.conv(f"{merge}.0", context, level, width, 1)
            context = _residual(layers, f"{merge}.1", context, level, width)
    return Survey(
        voxels, skips[0], context, layers.linear(f"{prefix}interest", context, 1, LOGITS, -5.0)
    )


def _residual(layers: Layers, name: str, features: Features, level: int, width: int) -> Features:
    inner = layers.conv(f"{name}.convs.0", features, level, width, 1)
    return features + layers.conv(f"{name}.convs.1", inner, level, width, 1)
