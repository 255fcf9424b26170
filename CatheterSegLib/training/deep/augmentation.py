"""Augmentation of grey levels: what another scanner's filters and display would do to an image."""

import numpy as np
import torch
from torch import Tensor

from ...utils.tensors import to_tensor


def augment_intensity(rng: np.random.Generator, images: Tensor, coarseness: int = 1) -> Tensor:
    """`images` is `[n, 1, k, j, i]`, with white near 1. Coarse voxels hide filters and noise."""
    count = len(images)

    def sometimes(fraction: float, low: float, high: float) -> np.ndarray:
        return rng.uniform(low, high, count) * (rng.random(count) < fraction)

    smoothing = sometimes(0.5, -0.15, 0.33) / coarseness**2  # below zero, it sharpens
    settings = [
        *(smoothing * rng.uniform(0.3, 1, (3, count))),
        sometimes(0.25, 0, 0.05) / coarseness,
        sometimes(0.3, 0, 0.06),
        np.exp(rng.uniform(-0.35, 0.35, count)),
        np.exp(rng.uniform(-0.35, 0.3, count)),
        rng.uniform(0.9, 1.5, count),
    ]
    settings_tensor = to_tensor(np.array(settings), images.device).view(-1, count, 1, 1, 1, 1)
    *smoothings, noise, reject, gamma, gain, brightest = settings_tensor

    is_lit = images > 0
    for axis, amount in enumerate(smoothings, start=2):
        if images.shape[axis] > 3:  # the planes of a triplet are not neighbours
            neighbours = (images.roll(1, axis) + images.roll(-1, axis)) / 2
            images = torch.lerp(images, neighbours, 2 * amount)
    generator = torch.Generator(images.device).manual_seed(int(rng.integers(2**31)))
    images = images + noise * torch.randn(images.shape, generator=generator, device=images.device)
    above_reject = (images - reject).relu() * is_lit
    return torch.minimum(gain * above_reject**gamma, brightest)
