"""Simulates examples on the spare cores, and keeps them on disk if asked to."""

import os
from collections import deque
from collections.abc import Generator, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, replace
from itertools import islice
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from . import ranks
from .examples import Example

# Seeds below this are never trained on, which leaves them free for demos and tests.
FIRST_TRAINING_SEED = 1_000_000_000
# Starting a process takes as long as making several examples.
_MIN_FOR_EACH_WORKER = 10
_MAX_WORKERS = 61  # Windows allows no more


@dataclass(frozen=True)
class SimulatedExamples:
    """Each depends only on the seed, the voxel size and its index."""

    voxel_mm: float
    seed: int
    cache: Path | None = None
    empty: int = 0
    """The first so many have no instrument."""

    def example(self, index: int) -> Example:
        """From the cache, or else newly simulated."""
        from ...simulation import simulate

        path = self.cache and _cache_path(self.cache, index)
        if path and path.exists():
            return Example.read(path)
        rng = np.random.default_rng([self.seed, index])
        seed = int(rng.integers(FIRST_TRAINING_SEED, 2**62))
        voxel_mm, instruments = (
            rng.uniform(0.75, 1.0) * self.voxel_mm,
            0 if index < self.empty else None,
        )
        case = simulate(seed, instruments=instruments, voxel_mm=voxel_mm, device="cpu")
        example = Example.from_case(case, self.voxel_mm, rng)
        if path:
            example.write(path)
        return example

    def examples(self, indices: Sequence[int]) -> Generator[Example, None, None]:
        """In order. Spare cores simulate them ahead of need."""
        spare_cores = ranks.own_cores() * 3 // 4
        workers = min(spare_cores, len(indices) // _MIN_FOR_EACH_WORKER, _MAX_WORKERS)
        if workers < 2:
            yield from map(self.example, indices)
            return
        with (
            TemporaryDirectory() as scratch,
            ProcessPoolExecutor(workers, get_context("spawn"), _use_one_thread) as pool,
        ):
            # Through files, because reading a pipe would keep interrupting the training thread.
            cached = replace(self, cache=self.cache or Path(scratch))
            jobs = (pool.submit(cached._prepare, index) for index in indices)
            ahead = deque(islice(jobs, 6 * workers))
            for index in indices:
                ahead.extend(islice(jobs, 1))
                ahead.popleft().result()
                yield cached.example(index)
                _cache_path(Path(scratch), index).unlink(missing_ok=True)

    def _prepare(self, index: int) -> None:
        self.example(index)


def _cache_path(folder: Path, index: int) -> Path:
    return folder / f"{index:05}.npz"


def _use_one_thread() -> None:
    import SimpleITK as sitk
    from threadpoolctl import threadpool_limits

    os.environ["OMP_NUM_THREADS"] = "1"  # for torch, which is not imported yet
    threadpool_limits(1)
    sitk.ProcessObject.SetGlobalDefaultNumberOfThreads(1)
