"""Clocks and peak memory. Each job gets a new process, so that it starts cold.

Jobs are named as "module:function", because a child's peak memory starts from its parent's: the
parent must import nothing large.
"""

import os
import re
import sys
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from itertools import pairwise
from multiprocessing import get_context
from pathlib import Path
from pkgutil import resolve_name
from statistics import mean, median
from subprocess import PIPE, STDOUT, Popen
from time import perf_counter

_GB_PER_KIB = 1024 / 1e9


@dataclass(frozen=True)
class Timing:
    times_s: list[float]
    """Of each call, in order."""
    peak_gb: float

    @property
    def cold_s(self):
        return self.times_s[0]

    @property
    def warm_s(self):
        return median(self.times_s[1:]) if self.times_s[1:] else None

    @property
    def warm_mean_s(self):
        return mean(self.times_s[1:]) if self.times_s[1:] else None


def seconds(work, *arguments, **options):
    start_s = perf_counter()
    work(*arguments, **options)
    return perf_counter() - start_s


def step_seconds(work, step_name, count):
    """The times of the first `count` steps of that name that `work(progress)` reports."""
    ends_s, seen = [perf_counter()], set()

    def progress(done, step):
        if step.startswith(step_name) and done not in seen:
            seen.add(done)
            ends_s.append(perf_counter())
        if len(seen) == count:
            raise _EnoughError

    with suppress(_EnoughError):
        work(progress)
        raise SystemExit(f"The work ended before {count} steps named '{step_name}'.")
    return [end_s - start_s for start_s, end_s in pairwise(ends_s)]


def peak_gb(process_id="self"):
    status = Path(f"/proc/{process_id}/status").read_text()
    return int(re.search(r"VmHWM:\s*(\d+)", status)[1]) * _GB_PER_KIB


def finished(times_s):
    """The timing of this process."""
    return Timing(list(times_s), peak_gb())


def in_new_process(job, *arguments):
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(_call, job, *arguments).result()


def python(*arguments):
    """The timing of a whole process."""
    start_s = perf_counter()
    child = Popen([sys.executable, *map(str, arguments)], stdout=PIPE, stderr=STDOUT, text=True)
    output = child.stdout.read()
    _, status, usage = os.wait4(child.pid, 0)
    if status:
        raise SystemExit(f"This failed: {' '.join(child.args)}\n{output}")
    return Timing([perf_counter() - start_s], usage.ru_maxrss * _GB_PER_KIB)


def command(*arguments):
    return python("-m", "CatheterSegLib.cli", *arguments)


def _call(job, *arguments):
    return resolve_name(job)(*arguments)


class _EnoughError(Exception):
    pass
