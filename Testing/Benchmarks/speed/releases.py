"""Times this checkout in turns with another, each in a process of its own that stays warm."""

import sys
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack, chdir
from functools import cache
from multiprocessing import get_context
from pathlib import Path
from statistics import median
from time import sleep

from timing import seconds

HERE = Path(__file__).resolve().parents[3]
ROUNDS = 3
# The threads of BLAS and OpenMP spin for a while after their work, on the other side's cores.
SETTLING_S = 0.25


def warm_s(other, job, paths):
    """The other's median and ours, after a first round. `job` is "segment" or "track"."""
    with ExitStack() as stack:
        pools = [
            stack.enter_context(ProcessPoolExecutor(1, get_context("spawn"), _use, (checkout,)))
            for checkout in (other, HERE)
        ]

        def turn(path):
            return [sleep(SETTLING_S) or pool.submit(_time, job, path).result() for pool in pools]

        there_and_back = [*paths, *paths[-2:0:-1]] if job == "track" else paths
        turn(paths[0])
        turns = [turn(path) for path in there_and_back * ROUNDS]
        assert not pools[1].submit(_has_loaded_torch).result()
    return [*map(median, zip(*turns, strict=True))]


def command_s(other, run, paths):
    """The same, of the whole command."""

    def time(checkout, path):
        with chdir(checkout):  # where `python -m` looks first
            return run.command("segment", path).cold_s

    turns = [[time(each, path.resolve()) for each in (other, HERE)] for path in paths]
    return [*map(median, zip(*turns, strict=True))]


def _use(checkout):
    sys.path.insert(0, str(checkout))
    import CatheterSegLib

    assert Path(CatheterSegLib.__file__).parents[1].samefile(checkout)


def _time(job, path):
    from CatheterSegLib import read_volume, segment

    return seconds(segment if job == "segment" else _tracker().update, read_volume(path))


@cache
def _tracker():
    from CatheterSegLib import Tracker

    return Tracker()


def _has_loaded_torch():
    return "torch" in sys.modules
