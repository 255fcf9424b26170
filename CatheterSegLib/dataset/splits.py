"""Splits of a data set. None divides a group, or has one image on both sides."""

from collections.abc import Sequence

import numpy as np

from ..io.cases import CaseFiles
from ..utils.errors import InputError
from .checks import Dataset
from .problems import Problems

Split = tuple[Dataset, Dataset]
"""The cases to learn from, and those that are held out."""


def count_groups(cases: Sequence[CaseFiles]) -> int:
    """The number of subjects."""
    return len({case.group for case in cases})


def hold_out(cases: Sequence[CaseFiles], fraction: float, seed: int) -> Split:
    """Holds out this fraction of the groups, and at least one. A single group cannot be split."""
    groups = _shuffle_groups(cases, seed)
    count = min(max(1, round(fraction * len(groups))), len(groups) - 1)
    return _split(cases, [groups[n * len(groups) // count] for n in range(count)])


def folds(cases: Sequence[CaseFiles], count: int, seed: int) -> list[Split]:
    """Each case is held out once. As many folds as groups is leave-one-out."""
    groups = _shuffle_groups(cases, seed)
    if not 2 <= count <= len(groups):
        raise InputError(
            f"{count} folds cannot be made of {len(groups)} group(s) of cases: "
            "there must be two folds or more, and a group for each."
        )
    return [_split(cases, groups[fold::count]) for fold in range(count)]


def _split(cases: Sequence[CaseFiles], held_out: list[str]) -> Split:
    return (
        tuple(case for case in cases if case.group not in held_out),
        tuple(case for case in cases if case.group in held_out),
    )


def _shuffle_groups(cases: Sequence[CaseFiles], seed: int) -> list[str]:
    """Those with an instrument come first, so that picking at even steps takes both kinds."""
    if seed < 0:
        raise InputError(f"The seed must be 0 or more, not {seed}.")
    first_with: dict[str, CaseFiles] = {}
    Problems(
        f"'{first.name}' and '{case.name}' are the same image. Remove one, or give them one group."
        for case in cases
        if (first := first_with.setdefault(case.fingerprint, case)).group != case.group
    ).refuse("The split")
    groups = sorted({case.group for case in cases})
    shuffled = [groups[index] for index in np.random.default_rng(seed).permutation(len(groups))]
    with_instrument = {case.group for case in cases if case.has_instrument}
    return sorted(shuffled, key=lambda group: group not in with_instrument)
