"""Scoring a volume: coarsely everywhere, then finely in the patches of interest."""

from collections.abc import Collection, Iterator
from copy import copy

import numpy as np
import torch
from scipy.special import logit
from torch import Tensor
from torch.nn import functional

from ...core.probability_maps import ProbabilityMaps
from ...io.models import Model
from ...preprocessing.grid import Grid
from ...utils.progress import Progress
from ...utils.tensors import to_array, to_tensor
from ..nn.layers import slice_triplets
from ..nn.predictor import NetworkPredictor
from .architecture import architecture_of
from .networks import PoiFuseNet
from .poi import Patch, continuations, select_patches

# Ours: the Slice UNet keeps a vote. It sees more context, and walls fool it less.
COARSE_FRACTION = 0.3
# On a CPU, small batches stay in the cache.
CPU_BATCH_VOXELS, GPU_BATCH_VOXELS = 120_000, 1_000_000


class PoiFuseNetPredictor(NetworkPredictor[PoiFuseNet]):
    """Its scores are 0 outside the patches of interest."""

    cpu_batch_voxels = CPU_BATCH_VOXELS
    gpu_batch_voxels = (GPU_BATCH_VOXELS, GPU_BATCH_VOXELS // 8)

    def __init__(
        self, model: Model, device: str = "auto", coarse_fraction: float = COARSE_FRACTION
    ) -> None:
        super().__init__(PoiFuseNet, architecture_of, model, device)
        self._coarse_fraction, self._selects_as_published = coarse_fraction, False
        self._threshold_logit, self._sharpness = float(logit(model.threshold)), model.sharpness

    def without(self, additions: Collection[str]) -> "PoiFuseNetPredictor":
        """The same, without our wider choice of "patches", the Slice UNet's "vote", or both."""
        other = copy(self)
        other._selects_as_published = "patches" in additions
        other._coarse_fraction = 0 if "vote" in additions else self._coarse_fraction
        return other

    def _predict_maps(
        self, network: PoiFuseNet, grid: Grid, batch_voxels: int, progress: Progress
    ) -> ProbabilityMaps:
        architecture, shape = network.architecture, grid.voxels.shape
        image, core = to_tensor(grid.voxels, self.device), architecture.patch_core
        progress(0.1, "Scanning slices")
        if architecture.is_exhaustive:
            chosen, votes = None, None
        else:
            coarse = coarse_scores(network, image, batch_voxels)
            chosen = select_patches(coarse, core, self._selects_as_published)
            votes = _upsample(coarse, shape)
            if architecture.answer == "slices":
                return ProbabilityMaps(self._calibrate(to_tensor(votes).logit(1e-7)))

        scores = np.zeros(shape, np.float32)
        for patch, cube in self._fine_scores(network, image, chosen, batch_voxels, progress):
            place = tuple(slice(index * core, (index + 1) * core) for index in patch)
            fine = cube[tuple(map(slice, scores[place].shape))]
            towards_coarse = 0 if votes is None else self._coarse_fraction * (votes[place] - fine)
            scores[place] = fine + towards_coarse
        return ProbabilityMaps(scores)

    def _fine_scores(
        self,
        network: PoiFuseNet,
        image: Tensor,
        chosen: set[Patch] | None,
        batch_voxels: int,
        progress: Progress,
    ) -> Iterator[tuple[Patch, np.ndarray]]:
        """Of the chosen patches, or else all, and of those into which an instrument runs on."""
        size, core = network.architecture.patch_size, network.architecture.patch_core
        trim = (size - core) // 2
        # Padded with black, so that patches tile it: `[patch k, patch j, patch i, k, j, i]`.
        padding = [side for n in image.shape[::-1] for side in (trim, trim + -n % core)]
        patches = functional.pad(image, padding)
        for axis in range(3):
            patches = patches.unfold(axis, size, core)
        unseen = set(np.ndindex(patches.shape[:3]))
        waiting, done = unseen if chosen is None else chosen, 0
        while waiting := waiting & unseen:
            progress(0.35 + 0.55 * done / (done + len(waiting)), "Segmenting patches")
            batch = sorted(waiting)[: max(1, batch_voxels // size**3)]
            logits = network.patch_logits(torch.stack([patches[p] for p in batch])[:, None], trim)
            for patch, cube in zip(batch, self._calibrate(logits[:, 0]), strict=True):
                if not self._selects_as_published:
                    waiting |= continuations(patch, cube)
                yield patch, cube
            unseen -= set(batch)
            done += len(batch)

    def _calibrate(self, logits: Tensor) -> np.ndarray:
        return to_array((self._sharpness * (logits.float() - self._threshold_logit)).sigmoid())


@torch.inference_mode()
def coarse_scores(network: PoiFuseNet, image: Tensor, batch_voxels: int) -> np.ndarray:
    """Half-resolution scores, averaged over slices across elevation and across the lateral axis."""
    gap, chosen = network.architecture.slice_gap, np.s_[:: network.architecture.slice_stride]
    half_shape = [(n + 1) // 2 for n in image.shape]
    directions = []
    for axis in (1, 2):
        triplets = slice_triplets(image[None], axis, gap, chosen)
        batches = triplets.split(max(1, batch_voxels // triplets[0, 0].numel()))
        scores = torch.cat([network.coarse(batch)[0][:, 0] for batch in batches]).float().sigmoid()
        directions.append(
            functional.interpolate(scores.movedim(0, axis)[None, None], half_shape, mode="area")
        )
    return to_array(torch.cat(directions).mean(0)[0])


def _upsample(coarse: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    doubled = functional.interpolate(
        to_tensor(coarse)[None, None], scale_factor=2, mode="trilinear"
    )
    return to_array(doubled)[0, 0][tuple(map(slice, shape))]
