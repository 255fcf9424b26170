"""Augmented training batches (section 3.2): rotated, mirrored, rescaled and changed in contrast."""

from collections.abc import Sequence

import numpy as np
from scipy.ndimage import affine_transform
from scipy.spatial.transform import Rotation

from ..examples import WHITE, Example

Batch = tuple[np.ndarray, np.ndarray]
"""Images and their truth, each `[n, channel, ...]`."""


class Sampler:
    """Cuts samples around instrument voxels, and around background that could pass for one."""

    def __init__(self, examples: Sequence[Example]) -> None:
        self._examples = examples
        self._instruments = _places([example.instrument_kji for example in examples])
        self._background = _places([example.background_kji for example in examples])
        self._false_alarms = self._background

    def set_false_alarms(self, false_alarms_kji: Sequence[np.ndarray]) -> None:
        """Favour these places, one array for each example, when sampling background."""
        places = _places(false_alarms_kji)
        self._false_alarms = places if len(places) else self._background

    def patches(self, rng: np.random.Generator, count: int, size: int) -> Batch:
        images, truths = [], []
        for index in range(count):
            example, centre = self._draw_place(rng, index / count)
            steps = _draw_steps(rng)
            centre = centre + rng.uniform(-0.35, 0.35, 3) * size @ steps
            shape = (size, size, size)
            corner = _corner(centre, steps, shape)
            images.append(_with_new_contrast(rng, _cut(example.image, corner, steps, shape))[None])
            truths.append(_cut(example.truth, corner, steps, shape)[None] / 255)
        return np.stack(images), np.stack(truths)

    def slices(self, rng: np.random.Generator, count: int, size: int, gap: int) -> Batch:
        """Triplets of planes along the depth axis, and the middle one's truth at half size."""
        images, truths = [], []
        for index in range(count):
            example, centre = self._draw_place(rng, index / count)
            steps = _draw_steps(rng)[[1, 0, 2]]
            centre = centre + rng.uniform(-1, 1, 3) * [2, 0.4 * size, 0.4 * size] @ steps
            triplet_steps, shape = steps * [[gap], [1], [1]], (3, size, size)
            corner = _corner(centre, triplet_steps, shape)
            images.append(
                _with_new_contrast(rng, _cut(example.image, corner, triplet_steps, shape))
            )
            half_corner, half_shape = corner + [gap, 0.5, 0.5] @ steps, (1, size // 2, size // 2)
            truths.append(_cut(example.truth, half_corner, 2 * steps, half_shape) / 255)
        return np.stack(images), np.stack(truths)

    def _draw_place(self, rng: np.random.Generator, position: float) -> tuple[Example, np.ndarray]:
        """The kind of place follows the position in the batch, so every batch has the same mix."""
        if position < 0.6:
            places = self._instruments
        else:
            places = self._false_alarms if rng.random() < 0.7 else self._background
        place = places[rng.integers(len(places))]
        return self._examples[int(place[0])], place[1:]


def _places(points_kji: Sequence[np.ndarray]) -> np.ndarray:
    """Rows of (example, k, j, i)."""
    return np.concatenate([np.insert(p, 0, index, axis=1) for index, p in enumerate(points_kji)])


def _draw_steps(rng: np.random.Generator) -> np.ndarray:
    """A sample's axes in the example. Depth mostly stays along k, as on the working grid."""
    steps = np.eye(3)[[0, *rng.permutation([1, 2])]] * rng.choice([-1, 1], 3)
    steps[0, 0] = -1 if rng.random() < 0.06 else 1  # without a sector, up and down are unknown
    if rng.random() < 0.4:
        return steps  # no interpolation, so the speckle stays sharp
    tilt_rad = rng.normal(0, 1.5 if rng.random() < 0.05 else 0.15, 2)
    rotation = Rotation.from_euler("xyz", [rng.uniform(0, 2 * np.pi), *tilt_rad]).as_matrix()
    return steps @ rotation * np.exp(rng.uniform(-0.2, 0.2) + rng.normal(0, 0.04, 3))


def _corner(centre: np.ndarray, steps: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    return (centre - np.array(shape) // 2 @ steps).round()


def _cut(
    voxels: np.ndarray, corner: np.ndarray, steps: np.ndarray, shape: tuple[int, ...]
) -> np.ndarray:
    on_whole_voxels = not (steps % 1).any() and not (corner % 1).any()
    order = 0 if on_whole_voxels else 1
    return affine_transform(voxels, steps.T, corner, shape, output=np.float32, order=order)


def _with_new_contrast(rng: np.random.Generator, voxels: np.ndarray) -> np.ndarray:
    gamma, gain = np.exp(rng.uniform([-0.3, -0.25], [0.35, 0.25])).tolist()
    return (gain * (voxels / WHITE) ** gamma).clip(max=rng.uniform(0.95, 1.5))
