"""Simulated cases to test on, kept in a folder where they can be looked at."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from ..dataset import Dataset, read_dataset
from ..io.cases import truth_paths, write_case
from ..utils.progress import Progress


def simulate_cases(
    folder: Path, wanted: Mapping[str, tuple[int, int]], step: str, progress: Progress
) -> Dataset:
    """`wanted` has each name's seed and number of instruments. Cases that are there are kept."""
    from ..simulation import simulate

    for index, (name, (seed, instruments)) in enumerate(wanted.items()):
        progress(index / len(wanted), step)
        if not (folder / f"{name}.nrrd").exists():
            case = simulate(seed, instruments=instruments, device="cpu")
            for path in truth_paths(folder, name):  # of a killed run
                path.unlink(missing_ok=True)
            write_case(case if instruments else replace(case, mask=None), folder, name)
    return tuple(case for case in read_dataset(folder) if case.name in wanted)
