"""Scoring a volume: coarsely everywhere, then finely in the patches of interest."""

import numpy as np
import torch
from scipy.special import logit
from torch import Tensor
from torch.nn import functional

from ...evidence import Evidence
from ...io.models import Model
from ...progress import Progress, silent
from ...tensors import choose_device, to_array, to_tensor
from ...volume import Volume
from ..layers import slice_triplets
from ..weights import ready_to_run
from .architecture import Architecture
from .networks import PoiFuseNet, SliceUNet
from .poi import Patch, continuations, select_patches

# Ours: the Slice UNet keeps a vote. It sees more context, and walls fool it less.
COARSE_SHARE = 0.3
# Voxels a batch. On a CPU, small batches stay in the cache.
_BATCH_VOXELS = {"cpu": 240_000, "cuda": 1_000_000}


class PoiFuseNetScorer:
    def __init__(
        self, model: Model, device: str = "auto", coarse_share: float = COARSE_SHARE
    ) -> None:
        self.device = str(choose_device(device))
        self._coarse_share = coarse_share
        self._network = ready_to_run(PoiFuseNet, Architecture, model, self.device)
        self._threshold_logit, self._sharpness = float(logit(model.threshold)), model.sharpness

    def score(self, grid: Volume, progress: Progress = silent) -> Evidence:
        return Evidence(self.echo_scores(grid.voxels, progress))

    @torch.inference_mode()
    def echo_scores(self, voxels: np.ndarray, progress: Progress = silent) -> np.ndarray:
        """Scores from 0 to 1 for a working grid; 0 outside the patches of interest."""
        architecture = self._network.architecture
        core, trim = architecture.patch_core, architecture.patch_margin // 2
        image = to_tensor(voxels, self.device)
        progress(0.1, "Scanning slices")
        coarse = None
        if not architecture.is_exhaustive:
            coarse = coarse_scores(self._network.coarse, image, architecture)
            if architecture.answer == "slices":
                return self._calibrated(to_tensor(_doubled(coarse, voxels.shape)).logit(1e-7))

        # Padded with black, so that patches tile it: `[patch k, patch j, patch i, k, j, i]`.
        padding = [side for n in voxels.shape[::-1] for side in (trim, trim + -n % core)]
        patches = functional.pad(image, padding)
        for axis in range(3):
            patches = patches.unfold(axis, architecture.patch_size, core)
        unseen = set(np.ndindex(patches.shape[:3]))
        waiting = set(unseen) if coarse is None else select_patches(coarse, core)
        scores = np.zeros(core * np.array(patches.shape[:3]), np.float32)
        done = 0
        while waiting := waiting & unseen:
            progress(0.35 + 0.55 * done / (done + len(waiting)), "Segmenting patches")
            batch = sorted(waiting)[: _batch_size(image, architecture.patch_size**3)]
            cubes = self._fine_scores(torch.stack([patches[patch] for patch in batch]), trim)
            for patch, cube in zip(batch, cubes, strict=True):
                scores[_core_of(patch, core)] = cube
                waiting |= continuations(patch, cube)
            unseen -= set(batch)
            done += len(batch)
        fine = scores[tuple(map(slice, voxels.shape))]
        if coarse is None:
            return fine
        votes = _doubled(coarse, fine.shape)
        return np.where(fine > 0, fine + self._coarse_share * (votes - fine), fine)

    def _fine_scores(self, patches: Tensor, trim: int) -> np.ndarray:
        return self._calibrated(self._network.patch_logits(patches[:, None], trim)[:, 0])

    def _calibrated(self, logits: Tensor) -> np.ndarray:
        return to_array((self._sharpness * (logits - self._threshold_logit)).sigmoid())


@torch.inference_mode()
def coarse_scores(network: SliceUNet, image: Tensor, architecture: Architecture) -> np.ndarray:
    """Half-resolution scores, averaged over slices across elevation and across the lateral axis."""
    half_shape = [(n + 1) // 2 for n in image.shape]
    directions = []
    for axis in (1, 2):
        triplets = slice_triplets(
            image[None], axis, architecture.slice_gap, architecture.slice_stride
        )
        batches = triplets.split(_batch_size(image, triplets[0, 0].numel()))
        scores = torch.cat([network(batch)[0][:, 0] for batch in batches]).sigmoid()
        directions.append(
            functional.interpolate(scores.movedim(0, axis)[None, None], half_shape, mode="area")
        )
    return to_array(torch.cat(directions).mean(0)[0])


def _doubled(coarse: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    doubled = functional.interpolate(
        to_tensor(coarse)[None, None], scale_factor=2, mode="trilinear"
    )
    return to_array(doubled)[0, 0][tuple(map(slice, shape))]


def _batch_size(image: Tensor, voxels_each: int) -> int:
    return max(1, _BATCH_VOXELS["cuda" if image.is_cuda else "cpu"] // voxels_each)


def _core_of(patch: Patch, core: int) -> tuple[slice, ...]:
    return tuple(slice(index * core, (index + 1) * core) for index in patch)
