"""What a method is trained on: a user's cases, simulated ones, or both."""

import os
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, replace
from itertools import islice
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from .errors import InputError
from .examples import Example
from .io.cases import read_case, volumes_in

# Seeds below this are never trained on, which leaves them free for demos and tests.
FIRST_TRAINING_SEED = 1_000_000_000
FEWEST_CASES = 4
# Starting a process takes as long as making several examples.
_FEWEST_FOR_EACH_WORKER = 10


@dataclass(frozen=True)
class Corpus:
    """Numbered examples, made on demand: the user's cases, then the simulated ones."""

    voxel_mm: float
    simulated: int = 0
    volume_paths: tuple[Path, ...] = ()
    """Volumes with their truth beside them."""
    seed: int = 0
    cache: Path | None = None
    """A folder in which to keep the simulated examples, so that a resumed run can skip them."""

    def __post_init__(self) -> None:
        if len(self) < FEWEST_CASES:
            raise InputError(f"Training needs at least {FEWEST_CASES} cases, not {len(self)}.")
        if self.seed < 0:
            raise InputError(f"The seed must be 0 or more, not {self.seed}.")

    def __len__(self) -> int:
        return len(self.volume_paths) + self.simulated

    def split(self, held_out_share: float) -> tuple[list[int], list[int]]:
        """The numbers to train on, shuffled, and at least one to hold out."""
        order = np.random.default_rng(self.seed).permutation(len(self)).tolist()
        held_out_count = max(1, round(held_out_share * len(self)))
        return order[held_out_count:], order[:held_out_count]

    def example(self, number: int) -> Example:
        if number >= len(self.volume_paths):
            return self._simulated(number - len(self.volume_paths))
        path = self.volume_paths[number]
        case, rng = read_case(path), np.random.default_rng([self.seed, number])
        try:
            return Example.from_case(case, self.voxel_mm, rng)
        except InputError as error:
            raise InputError(f"{path}: {error}") from None

    def examples(self, numbers: Sequence[int]) -> Iterator[Example]:
        """In order. Spare cores simulate them ahead of need."""
        workers = min((os.cpu_count() or 1) * 3 // 4, len(numbers) // _FEWEST_FOR_EACH_WORKER)
        if workers < 2:
            yield from map(self.example, numbers)
            return
        with (
            TemporaryDirectory() as scratch,
            ProcessPoolExecutor(workers, get_context("spawn"), _use_one_thread) as pool,
        ):
            # Through files, because reading a pipe would keep interrupting the training thread.
            cached = replace(self, cache=self.cache or Path(scratch))
            jobs = (pool.submit(cached._prepare, number) for number in numbers)
            ahead = deque(islice(jobs, 6 * workers))
            for number in numbers:
                ahead.extend(islice(jobs, 1))
                ahead.popleft().result()
                yield cached.example(number)
                _cache_path(Path(scratch), number - len(self.volume_paths)).unlink(missing_ok=True)

    def _prepare(self, number: int) -> None:
        if number >= len(self.volume_paths):  # a user's images are never copied to disk
            self.example(number)

    def _simulated(self, index: int) -> Example:
        from .simulation import simulate

        path = self.cache and _cache_path(self.cache, index)
        if path and path.exists():
            return Example.read(path)
        rng = np.random.default_rng([self.seed, index])
        seed = int(rng.integers(FIRST_TRAINING_SEED, 2**62))
        case = simulate(seed, voxel_mm=rng.uniform(0.75, 1.0) * self.voxel_mm, device="cpu")
        example = Example.from_case(case, self.voxel_mm, rng)
        if path:
            example.write(path)
        return example


def case_paths(folder: Path | None) -> tuple[Path, ...]:
    """The volumes in a user's folder of cases, if there is one."""
    if folder is None:
        return ()
    if not folder.is_dir() or not (paths := volumes_in(folder)):
        raise InputError(f"{folder} is not a folder of NRRD, NIfTI or MetaImage volumes.")
    return tuple(paths)


def _cache_path(folder: Path, index: int) -> Path:
    return folder / f"{index:05}.npz"


def _use_one_thread() -> None:
    import SimpleITK as sitk
    from threadpoolctl import threadpool_limits

    os.environ["OMP_NUM_THREADS"] = "1"  # for torch, which is not imported yet
    threadpool_limits(1)
    sitk.ProcessObject.SetGlobalDefaultNumberOfThreads(1)
