"""Cases made ready for training: on the working grid, with the places worth sampling."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from .case import Case
from .grid import BRIGHTEST, to_working_grid
from .io.atomic import atomically
from .volume import Volume

WHITE = round(255 / BRIGHTEST)
_PLACES = 200


@dataclass(frozen=True, eq=False)
class Example:
    image: np.ndarray
    """uint8, with white at `WHITE`."""
    truth: np.ndarray
    """uint8: the share of each voxel that is instrument, out of 255."""
    instrument_kji: np.ndarray
    background_kji: np.ndarray

    @classmethod
    def from_case(cls, case: Case, voxel_mm: float, rng: np.random.Generator) -> "Example":
        if case.mask is None:
            raise ValueError("Training needs a mask.")
        grid = to_working_grid(case.volume, voxel_mm)
        marked = Volume(255 * (case.mask > 0).astype(np.uint8), case.volume.ijk_to_ras)
        truth = marked.resampled_like(grid).voxels.round().astype(np.uint8)
        image = (WHITE * grid.voxels).round().astype(np.uint8)

        # Tips are few voxels but matter most, so they are sampled as a quarter of the instrument.
        tips_kji = [grid.to_kji(line[0]) for line in case.centrelines_ras or ()]
        instrument_kji = np.concatenate([
            pick(rng, np.argwhere(truth > 127), _PLACES),
            pick(rng, np.reshape(tips_kji, (-1, 3)), _PLACES // 3),
        ])  # fmt: skip
        # Dark blood teaches nothing: the brighter a place, the likelier it is drawn.
        thinned = image[::4, ::4, ::4]
        bright_kji = 4 * np.argwhere(thinned >= rng.uniform(0, thinned.max(), thinned.shape))
        return cls(image, truth, instrument_kji, pick(rng, bright_kji, _PLACES))

    @classmethod
    def read(cls, path: Path) -> "Example":
        with np.load(path) as file:
            return cls(**file)

    def write(self, path: Path) -> None:
        with atomically(path) as draft:
            np.savez(draft, **vars(self))


def pick(rng: np.random.Generator, places: np.ndarray, count: int) -> np.ndarray:
    return rng.choice(places, count) if len(places) else places
