"""The sizes of the comparison networks. They match the compact POI-FuseNet's, to be fair to it."""

from dataclasses import dataclass

from ..fusenet.architecture import COMPACT


@dataclass(frozen=True)
class ComparisonArchitecture:
    """As a model file stores it."""

    widths: tuple[int, ...]
    """Channels at each level, from the finest."""
    patch_size: int
    """The side of what the network sees at once, in voxels. 0 for whole slices."""


ARCHITECTURES = {
    "share-fcn": ComparisonArchitecture(COMPACT.encoder_widths, 0),
    "voi-convnet": ComparisonArchitecture((8, 16, 32), 25),
    "prenatal-unet": ComparisonArchitecture((8, 16, 32, 64, 128), 64),
    "acnn": ComparisonArchitecture(COMPACT.pyramid_widths, COMPACT.patch_size),
}
