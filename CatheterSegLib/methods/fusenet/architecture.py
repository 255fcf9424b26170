"""The sizes that tell one POI-FuseNet from another."""

from dataclasses import asdict, dataclass
from typing import Any, Literal


@dataclass(frozen=True)
class Architecture:
    """Channel widths, slice gaps and patch sizes, as a model file stores them."""

    encoder_widths: tuple[int, ...]
    """The five blocks of VGG16, in both 2D networks."""
    bottleneck_widths: tuple[int, ...]
    """The three convolutions after the last pooling."""
    slice_decoder_widths: tuple[int, ...]
    direction_decoder_widths: tuple[int, ...]
    pyramid_widths: tuple[int, ...]
    fusion_widths: tuple[int, ...]
    normalise_encoder: bool
    """Batch norm helps training from scratch; ImageNet's weights were made without it."""
    slice_gap: int = 2
    """d1, in voxels."""
    direction_gap: int = 3
    """d2, in voxels."""
    slice_stride: int = 2
    """1 / K."""
    patch_core: int = 32
    """D, in voxels."""
    patch_margin: int = 16
    """S, in voxels: both sides together."""

    # The rest are for the paper's studies.
    fuses_directions: bool = True
    """Otherwise the DF-UNet slices a patch along one axis only."""
    is_pyramid: bool = True
    """Otherwise the 3D UNet has one input and one output: the paper's Compact-UNet."""
    is_exhaustive: bool = False
    """Every patch is segmented, and the Slice UNet is not used."""
    answer: Literal["fusion", "slices", "direction", "pyramid", "ensemble"] = "fusion"
    """Whose scores count. The ensemble is the mean of the two branches."""

    # Fields only of a `Variant`. A run resumes only if its recipe has just the same fields.
    atrous = ""
    is_as_published = False

    def vary(self, **changes: Any) -> "Architecture":  # noqa: ANN401
        """With these fields changed, which may be those of a `Variant`."""
        return architecture_of(**asdict(self) | changes)

    @property
    def patch_size(self) -> int:
        """The side of a patch with its margin, in voxels: D + S."""
        return self.patch_core + self.patch_margin


@dataclass(frozen=True)
class Variant(Architecture):
    """An architecture with the choices that no preset makes."""

    atrous: str = ""
    """If "v1" or "v2", that ASPP network takes the Pyramid-UNet's place."""
    is_as_published: bool = False
    """The fusion head answers alone, and training neither mines false alarms nor verifies."""


def architecture_of(**fields: Any) -> Architecture:  # noqa: ANN401
    """The architecture that a model file describes."""
    is_variant = fields.keys() & {"atrous", "is_as_published"}
    return (Variant if is_variant else Architecture)(**fields)


PAPER = Architecture(
    encoder_widths=(64, 128, 256, 512, 512),
    bottleneck_widths=(1024, 1024, 2),
    slice_decoder_widths=(128, 128, 64, 32),
    direction_decoder_widths=(128, 64, 32, 16),
    pyramid_widths=(32, 64, 128, 256),
    fusion_widths=(24, 12),
    normalise_encoder=False,
)

COMPACT = Architecture(
    encoder_widths=(8, 16, 32, 48, 48),
    bottleneck_widths=(48, 48, 16),
    slice_decoder_widths=(32, 32, 24, 16),
    direction_decoder_widths=(32, 32, 16, 8),
    pyramid_widths=(8, 16, 32, 64),
    fusion_widths=(8, 8),
    normalise_encoder=True,
)
