import math

import pytest
import torch

from CatheterSegLib.training.deep.losses import (
    ContextEncoder,
    deep_supervision_loss,
    dice_loss,
    focal_loss,
)


def rods(count):
    masks = torch.zeros(count, 1, 16, 16, 16)
    for mask, (j, i) in zip(masks, torch.randint(0, 12, (count, 2)), strict=True):
        mask[0, :, j : j + 4, i : i + 4] = 1
    return masks


def certain(mask):
    return 60 * mask - 30


def test_dice_loss_by_hand():
    loss = dice_loss(torch.zeros(4), torch.tensor([1.0, 1, 0, 0]))
    assert loss.item() == pytest.approx(1 - 3 / 5)


def test_focal_loss_by_hand():
    # One instrument voxel in four, all scored 0.5: beta and omega are 2, and 2 / sqrt(3) otherwise.
    weighted_tp, errors = 5 * 0.5, 4 * 0.5 + 1.5
    entropy = (2 + 3 * 2 / math.sqrt(3)) * 0.25 * math.log(2)
    expected = (errors / (weighted_tp + errors + 1)) ** 0.3 + entropy
    loss = focal_loss(torch.zeros(4), torch.tensor([1.0, 0, 0, 0]))
    assert loss.item() == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize("truth", [rods(2), 0 * rods(2)], ids=["instrument", "empty"])
def test_a_perfect_score_has_a_small_loss_and_a_finite_gradient(truth):
    logits = certain(truth).requires_grad_()
    loss = ContextEncoder().hybrid_loss(logits, truth)
    loss.backward()
    assert loss < 0.02
    assert logits.grad.isfinite().all()


def test_the_contextual_encoder_does_not_collapse():
    torch.manual_seed(0)
    context = ContextEncoder()
    optimiser = torch.optim.Adam(context.parameters(), 3e-3)
    truth, wrong = rods(8), certain(rods(8))
    before = context.contextual_loss(wrong, truth).item()
    for _ in range(100):
        optimiser.zero_grad()
        (context.hybrid_loss(wrong, truth) + context.restoration_loss(truth)).backward()
        optimiser.step()
    assert context.contextual_loss(wrong, truth) > max(before, 0.1)


def test_the_contextual_loss_moves_only_the_prediction():
    context, logits = ContextEncoder(), torch.zeros(1, 1, 16, 16, 16, requires_grad=True)
    context.contextual_loss(logits, rods(1)).backward()
    assert logits.grad.any()
    assert all(weight.grad is None for weight in context.parameters())


def test_deep_supervision_weighs_outputs_at_full_size():
    outputs = [torch.ones(1, 1, 4, 4), torch.ones(1, 1, 2, 2)]
    total = deep_supervision_loss(
        lambda logits, _: logits.sum(), outputs, (1, 0.5), torch.ones(1, 1, 4, 4)
    )
    assert total == 24
