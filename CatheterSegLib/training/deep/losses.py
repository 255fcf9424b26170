"""The losses of section 2.3. Each takes logits and a 0-to-1 truth, both `[n, 1, ...]`.

Sums run over the whole batch, so that a patch without an instrument still has a class ratio.
"""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor, nn
from torch.func import functional_call
from torch.nn import functional

Loss = Callable[[Tensor, Tensor], Tensor]

GAMMA = 0.3
SIGMA = 2
# The fraction of instrument voxels in the paper's patches.
PAPER_FRACTION = 0.01


def dice_loss(logits: Tensor, truth: Tensor) -> Tensor:
    """One less the soft Dice, smoothed by one voxel so that an empty truth has a loss too."""
    scores = logits.sigmoid()
    return 1 - (2 * (scores * truth).sum() + 1) / (scores.sum() + truth.sum() + 1)


def dice_and_entropy_loss(logits: Tensor, truth: Tensor) -> Tensor:
    """For training from scratch: Dice alone gives no gradient where a network is sure and wrong."""
    dice = dice_loss(logits, truth)
    entropy = functional.binary_cross_entropy_with_logits(logits, truth)
    return dice + 10 * entropy


def focal_loss(logits: Tensor, truth: Tensor, rarest_share: float = PAPER_FRACTION) -> Tensor:
    """The class-balanced focal loss, Eq. 3. Class weights assume at least `rarest_share`."""
    fraction = truth.mean().clamp(rarest_share, 1 - rarest_share)
    instrument_weight, background_weight = fraction.rsqrt(), (1 - fraction).rsqrt()
    scores, background = logits.sigmoid(), 1 - truth

    beta_squared = instrument_weight**2
    weighted_tp = (1 + beta_squared) * (truth * scores).sum()
    errors = beta_squared * (truth * (1 - scores)).sum() + (background * scores).sum()
    # The small constant bounds the gradient of the power at a perfect score.
    f_term = (errors / (weighted_tp + errors + 1) + 1e-6) ** GAMMA

    fn_term = instrument_weight * truth * (1 - scores) ** SIGMA * functional.logsigmoid(logits)
    fp_term = background_weight * background * scores**SIGMA * functional.logsigmoid(-logits)
    # Per instrument voxel: the paper's plain sum would drown the other terms.
    return f_term - (fn_term + fp_term).mean() / fraction


class ContextEncoder(nn.Module):
    """Describes the shape in a mask, for the contextual loss (Eq. 2).

    Trained on Eq. 2, it would learn to ignore its input. So it learns only to let a decoder
    restore true masks, and Eq. 2 moves only the segmentation network.
    """

    def __init__(self) -> None:
        super().__init__()
        self.encoder = nn.Sequential(
            nn.Conv3d(1, 16, 4, 4), nn.ELU(),
            nn.Conv3d(16, 32, 3, 2, padding=1), nn.ELU(),
            nn.Conv3d(32, 32, 3, 2, padding=1), nn.Tanh(),
        )  # fmt: skip
        self.decoder = nn.Sequential(
            nn.ConvTranspose3d(32, 32, 2, 2), nn.ELU(),
            nn.ConvTranspose3d(32, 16, 2, 2), nn.ELU(),
            nn.ConvTranspose3d(16, 1, 4, 4),
        )  # fmt: skip

    def restoration_loss(self, truth: Tensor) -> Tensor:
        """How badly true masks come back through the encoder and the decoder."""
        return dice_and_entropy_loss(self.decoder(self.encoder(truth)) - 3, truth)

    def contextual_loss(self, logits: Tensor, truth: Tensor) -> Tensor:
        """The L2 distance between the two codes, scaled so that patch size does not matter."""
        frozen = {name: weight.detach() for name, weight in self.encoder.named_parameters()}
        predicted, true = (
            functional_call(self.encoder, frozen, mask).flatten(1)
            for mask in (logits.sigmoid(), truth)
        )
        return torch.linalg.vector_norm(predicted - true, dim=1).mean() / true.shape[1] ** 0.5

    def hybrid_loss(
        self, logits: Tensor, truth: Tensor, rarest_share: float = PAPER_FRACTION
    ) -> Tensor:
        """Eq. 1."""
        return focal_loss(logits, truth, rarest_share) + self.contextual_loss(logits, truth)


def deep_supervision_loss(
    loss: Loss, outputs: Sequence[Tensor], weights: Sequence[float], truth: Tensor
) -> Tensor:
    """The weighted sum of `loss` over a network's outputs, each enlarged to the truth's size."""
    losses = [
        weight * loss(functional.interpolate(logits, truth.shape[2:]), truth)
        for logits, weight in zip(outputs, weights, strict=True)
    ]
    return torch.stack(losses).sum()
