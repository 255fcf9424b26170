"""What the comparison networks have in common."""

from abc import ABC, abstractmethod

from torch import Tensor, nn

from .architecture import ComparisonArchitecture


class ComparisonNetwork(nn.Module, ABC):
    """`forward` takes a training batch, and `volume_logits` a working grid."""

    def __init__(self, architecture: ComparisonArchitecture) -> None:
        super().__init__()
        self.architecture = architecture

    @abstractmethod
    def volume_logits(self, image: Tensor, batch_voxels: int) -> Tensor:
        """For each voxel of `[k, j, i]`, taking about `batch_voxels` of input at a time."""
