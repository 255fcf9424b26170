"""Training batches: cut from the examples, and rotated, mirrored and rescaled on the way."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import torch
from scipy.spatial.transform import Rotation
from torch import Tensor
from torch.nn import functional

from ...utils.progress import Progress
from ...utils.tensors import to_tensor
from ..common.examples import WHITE, Example
from .augmentation import augment_intensity
from .example_cache import CachedExample, ExampleCache

# Of the samples, however few the user's cases are beside the simulated ones.
OWN_FRACTION = 0.5
_CORNERS = np.array(list(np.ndindex(2, 2, 2)))


class Mix(NamedTuple):
    """Where the samples of a batch are drawn."""

    on_instruments: float
    mined: float
    """The fraction of the others that lie at false alarms, once there are any."""


USUAL_MIX = Mix(0.6, 0.55)


@dataclass(frozen=True, eq=False)
class PatchLocation:
    """Where a sample lies in an example: its first voxel, and a step along each of its axes."""

    source: CachedExample
    corner_kji: np.ndarray
    steps_kji: np.ndarray
    shows_probe: bool

    @property
    def example(self) -> Example:
        """The arrays on the host. `source` also has their voxels on the device."""
        return self.source.example

    @property
    def apex(self) -> np.ndarray:
        """The probe's place in the patch's voxels, or NaN if it is unknown or withheld."""
        return self.to_patch(self.example.apex_kji) if self.shows_probe else np.full(3, np.nan)

    def to_patch(self, points_kji: np.ndarray) -> np.ndarray:
        """Points of the example, in the sample's voxels."""
        return (points_kji - self.corner_kji) @ np.linalg.inv(self.steps_kji)

    def halve(self, margin: int) -> "PatchLocation":
        """The same place at half the resolution, starting `margin` of these voxels farther out."""
        corner_kji = self.corner_kji + (0.5 - margin) * self.steps_kji.sum(axis=0)
        return replace(self, corner_kji=corner_kji, steps_kji=2 * self.steps_kji)


class PatchSampler:
    """Cuts samples around instrument voxels, and around background that could pass for one."""

    def __init__(self, cache: ExampleCache) -> None:
        self._cache, self._mix = cache, USUAL_MIX
        self._false_alarms: list[tuple[CachedExample, np.ndarray]] = []

    @property
    def examples(self) -> list[Example]:
        """Those that are in memory now, the user's first."""
        return [cached.example for cached in (*self._cache.own, *self._cache.simulated)]

    @property
    def own_count(self) -> int:
        """How many of `examples`, from the first, are the user's."""
        return len(self._cache.own)

    def choose_to_mine(self, count: int, seed: int) -> list[int]:
        """Indices of `examples`: some of the user's, and the newest, which are the least known."""
        own, total = self.own_count, len(self.examples)
        drawn = np.random.default_rng(seed).permutation(own)[: count // 2].tolist()
        return [*drawn, *range(max(own, total - count + len(drawn)), total)]

    def advance(self, fraction: float, progress: Progress) -> None:
        """Bring in the examples that are due by this fraction of the first stage."""
        self._cache.advance(fraction, progress)

    def set_false_alarms(
        self, false_alarms_kji: Sequence[np.ndarray], indices: Iterable[int], mix: Mix = USUAL_MIX
    ) -> None:
        """Favour these places as background: an array for each of these `examples`."""
        self._mix, examples = mix, (*self._cache.own, *self._cache.simulated)
        pairs = zip((examples[n] for n in indices), false_alarms_kji, strict=True)
        self._false_alarms = [(cached, place) for cached, places in pairs for place in places]

    def draw_locations(
        self, rng: np.random.Generator, count: int, size: int, roam: tuple[float, ...] = (0.35,) * 3
    ) -> list[PatchLocation]:
        """Cubes, each up to `roam` times its size off the place that it was drawn for."""
        locations = []
        for index in range(count):
            # The kind of place follows the position in the batch, so every batch has the same mix.
            source, place_kji = self._draw_place(
                rng, on_instrument=index < self._mix.on_instruments * count
            )
            has_apex = not np.isnan(source.example.apex_kji).any()
            shows_probe = has_apex and rng.random() < 0.88
            steps_kji = _draw_steps(rng, is_upright=shows_probe)
            # Leaning towards the middle of the example keeps the empty fraction of a cube small.
            to_middle_kji = np.divide(source.example.image.shape, 2) - place_kji
            inward = to_middle_kji @ np.linalg.inv(steps_kji) / size
            offset = (rng.uniform(-1, 1, 3) * roam + 0.6 * inward).clip(np.negative(roam), roam)
            corner_kji = place_kji + (offset - 0.5) * size @ steps_kji
            locations.append(PatchLocation(source, corner_kji.round(), steps_kji, shows_probe))
        return locations

    def extract_patches(
        self,
        rng: np.random.Generator,
        locations: Sequence[PatchLocation],
        shape: tuple[int, ...],
        coarseness: int = 1,
    ) -> tuple[Tensor, Tensor]:
        """Images and their truth, each `[n, 1, *shape]`, in voxels of `coarseness` usual ones."""
        images, truth = _resample(locations, shape).split(1, dim=1)
        return augment_intensity(rng, images / WHITE, coarseness), truth / 255

    def slices(
        self, rng: np.random.Generator, count: int, size: int, gap: int
    ) -> tuple[Tensor, Tensor]:
        """Triplets of planes along the depth axis, and the middle one's truth at half size."""
        triplets = [
            replace(
                location,
                corner_kji=location.corner_kji + (size // 2 - gap) * location.steps_kji[1],
                steps_kji=location.steps_kji[[1, 0, 2]] * [[gap], [1], [1]],
            )
            for location in self.draw_locations(rng, count, size, roam=(0.4, 2 / size, 0.4))
        ]
        images, truth = self.extract_patches(rng, triplets, (3, size, size))
        return images[:, 0], functional.avg_pool2d(truth[:, :, 1], 2)

    def _draw_place(
        self, rng: np.random.Generator, on_instrument: bool
    ) -> tuple[CachedExample, np.ndarray]:
        if not on_instrument and self._false_alarms and rng.random() < self._mix.mined:
            return self._false_alarms[rng.integers(len(self._false_alarms))]
        own, simulated = self._cache.own, self._cache.simulated
        source = own if own and (not simulated or rng.random() < OWN_FRACTION) else simulated
        for index in rng.integers(len(source), size=10):
            cached = source[index]
            if on_instrument and len(cached.example.instrument_kji):
                return cached, rng.choice(cached.example.instrument_kji)
        return cached, rng.choice(cached.example.background_kji)


def _draw_steps(rng: np.random.Generator, is_upright: bool) -> np.ndarray:
    """A sample's axes in the example. Without a sector, any axis of a grid may be the beam's."""
    steps = np.eye(3)[[0, 1, 2] if rng.random() < 0.5 else [0, 2, 1]] * np.sign(rng.random(3) - 0.5)
    if is_upright:
        steps[0, 0] = 1
    elif rng.random() < 0.5:
        steps = steps[rng.permutation(3)]
    if rng.random() < 0.35:
        return steps  # no interpolation, so the speckle stays sharp
    turn_rad, tilt = rng.uniform(0, np.pi), 0.07 if is_upright or rng.random() < 0.5 else 0.4
    quaternion = [np.sin(turn_rad), *rng.normal(0, tilt, 2), np.cos(turn_rad)]
    rotation = Rotation.from_quat(quaternion).as_matrix()
    return steps @ rotation * np.exp(rng.uniform(-0.25, 0.25) + rng.normal(0, 0.06, 3))


def _resample(locations: Sequence[PatchLocation], shape: tuple[int, ...]) -> Tensor:
    """`[n, 2, *shape]`: the images and the truth."""
    corners_kji = np.array([location.corner_kji for location in locations])
    steps_kji = np.array([location.steps_kji for location in locations])
    sizes = np.array([location.example.image.shape for location in locations])
    reached_kji = corners_kji[:, None] + _CORNERS * shape @ steps_kji
    starts_kji = np.floor(reached_kji.min(axis=1)).clip(0, sizes - 2).astype(int)
    stops_kji = (reached_kji.max(axis=1) + 2).clip(starts_kji + 2, sizes).astype(int)

    # grid_sample wants (i, j, k), each from -1 to 1 across its input.
    halves = (stops_kji - starts_kji - 1)[:, None] / 2
    by_axis = [np.arange(n)[:, None] * steps_kji[:, [axis]] for axis, n in enumerate(shape)]
    by_axis[0] += (corners_kji - starts_kji)[:, None] - halves
    scaled = (np.concatenate(by_axis, axis=1) / halves)[..., ::-1]
    by_k, by_j, by_i = to_tensor(scaled, locations[0].source.voxels.device).split(shape, dim=1)
    grids = by_k[:, :, None, None] + (by_j[:, :, None] + by_i[:, None])[:, None]
    boxes = zip(locations, starts_kji.tolist(), stops_kji.tolist(), grids.split(1), strict=True)
    return torch.cat(
        [
            functional.grid_sample(
                location.source.voxels[None, :, *map(slice, start, stop)].float(),
                grid,
                align_corners=True,
            )
            for location, start, stop, grid in boxes
        ]
    )
