"""Muon (Jordan et al. 2024): momentum, with each kernel's update made orthogonal.

Torch's own is newer than the torch that we support, and takes no convolution kernels.
"""

from collections.abc import Iterable

import torch
from torch import Tensor

MOMENTUM = 0.95


class Muon(torch.optim.Optimizer):
    """Steps are scaled to be as large as Adam's, so the two can share a learning rate."""

    def __init__(self, kernels: Iterable[Tensor], lr: Tensor, weight_decay: float) -> None:
        super().__init__(kernels, {"lr": lr, "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        """Update each kernel that has a gradient, with Nesterov momentum and decoupled decay."""
        (group,) = self.param_groups
        for kernel in group["params"]:
            if kernel.grad is not None:
                if not self.state[kernel]:
                    self.state[kernel]["velocity"] = torch.zeros_like(kernel)
                velocity = self.state[kernel]["velocity"]
                velocity.lerp_(kernel.grad, 1 - MOMENTUM)
                matrix = kernel.grad.lerp(velocity, MOMENTUM).flatten(1)
                update = orthogonalise(matrix).view_as(kernel) * (0.2 * max(matrix.shape) ** 0.5)
                kernel.addcmul_(update.add_(kernel, alpha=group["weight_decay"]), -group["lr"])


def orthogonalise(matrix: Tensor) -> Tensor:
    """The same singular vectors, with all singular values near 1, by Newton-Schulz iteration."""
    if len(matrix) > matrix.shape[1]:
        return orthogonalise(matrix.T).T.contiguous()
    result = matrix / (matrix.norm() + 1e-12)
    if result.is_cuda:
        result = result.half()
    for _ in range(5):
        gram = result @ result.T
        polynomial = gram.addmm(gram, gram, beta=-4.775, alpha=2.0315)
        result = result.addmm(polynomial, result, beta=3.4445)
    return result.float()
