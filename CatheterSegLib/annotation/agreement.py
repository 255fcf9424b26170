"""How far the readers of a folder agree: on presence, on the mask and on the tip."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations, takewhile
from pathlib import Path

import numpy as np
from scipy.optimize import linear_sum_assignment

from ..core.case import Case
from ..core.curves import move_mm, resample
from ..evaluation.metrics import dice
from ..io.cases import (
    CaseFiles,
    case_name,
    open_case_recording,
    truth_names,
    truth_paths,
    volumes_in,
)
from ..io.verdicts import Entry, entry_path, in_force, read_entries
from ..utils.errors import InputError
from ..utils.progress import Progress, silent

UNNAMED = "(unnamed)"


@dataclass(frozen=True)
class Pair:
    """Two readers on one frame. A figure is `None` unless both saw what it needs."""

    case: str
    frame: int
    reader_a: str
    reader_b: str
    is_independent: bool
    """The later of the two read blind."""
    instruments_a: int
    instruments_b: int
    dice: float | None
    tip_distance_mm: float | None
    """The largest, over the instruments that they share."""

    @property
    def agrees_on_presence(self) -> bool:
        """Whether both saw an instrument, or neither did."""
        return bool(self.instruments_a) == bool(self.instruments_b)


@dataclass(frozen=True)
class Summary:
    """Two readers, over all the frames that both have read."""

    reader_a: str
    reader_b: str
    cases: int
    frames: int
    independent_frames: int
    presence_agreement: float
    presence_kappa: float | None
    """Cohen's. It has no value if both always gave the same one answer."""
    mean_dice: float | None
    median_tip_distance_mm: float | None


def choose_readings(entries: Sequence[Entry]) -> dict[str, Entry]:
    """Each reader's last verdict that was blind or came before any other's, or else their last.

    So settling a case does not flatter the readers.
    """
    verdicts = [entry for entry in in_force(entries) if entry.is_verdict]
    leading = list(
        takewhile(lambda e: e.reader.casefold() == verdicts[0].reader.casefold(), verdicts)
    )
    verdicts.sort(key=lambda entry: (entry.is_blind, entry in leading))
    chosen = {entry.reader.casefold(): entry for entry in verdicts}
    return {chosen[key].reader or UNNAMED: chosen[key] for key in sorted(chosen)}


def compare_readers(folder: Path, progress: Progress = silent) -> list[Pair]:
    """Compare every two readers of each case of a reviewed folder.

    Args:
        folder: Of the cases. Nothing in it is changed.
        progress: Called with the fraction that is done, and the name of the step.

    Returns:
        The pairs, worst first: by presence, then by number, by tip distance and by Dice.

    Raises:
        InputError: No case has verdicts of two readers, or a file cannot be read.
    """
    if not folder.is_dir():
        raise InputError(f"There is no folder {folder}.")
    paths = volumes_in(folder)
    pairs: list[Pair] = []
    for index, path in enumerate(paths):
        progress(index / len(paths), "Comparing the readers")
        if len(readings := choose_readings(read_entries(folder, case_name(path)))) > 1:
            pairs += _compare_on_case(path, readings)
    if not pairs:
        raise InputError(f"No case in {folder} has verdicts of two readers.")
    return sorted(pairs, key=_badness, reverse=True)


def summarise(pairs: Sequence[Pair]) -> list[Summary]:
    """One summary for every two readers."""
    by_readers: dict[tuple[str, str], list[Pair]] = {}
    for pair in pairs:
        by_readers.setdefault((pair.reader_a.casefold(), pair.reader_b.casefold()), []).append(pair)
    return [_summary(by_readers[readers]) for readers in sorted(by_readers)]


def _compare_on_case(path: Path, readings: dict[str, Entry]) -> Iterator[Pair]:
    name, frames = case_name(path), open_case_recording(path).frames
    for frame, (volume, own) in enumerate(zip(frames, truth_names(name, len(frames)), strict=True)):
        cases = {}
        for reader, entry in readings.items():
            paths = truth_paths(entry_path(path.parent, name, entry.number), own)
            mask, curves = (each if each.exists() else None for each in paths)
            cases[reader] = CaseFiles(own, path, mask, curves).on(volume)
        for (first, a), (second, b) in combinations(cases.items(), 2):
            later = max(readings[first], readings[second], key=lambda entry: entry.number)
            counts = len(a.centrelines_ras or ()), len(b.centrelines_ras or ())
            figures = (_dice(a, b), _tip_distance_mm(a, b)) if all(counts) else (None, None)
            yield Pair(name, frame, first, second, later.is_blind, *counts, *figures)


def _dice(a: Case, b: Case) -> float | None:
    if a.mask is None or b.mask is None:
        return None
    return dice(*(a.without_unseen(b.without_unseen(mask)) for mask in (a.mask, b.mask)))


def _tip_distance_mm(a: Case, b: Case) -> float | None:
    firsts, seconds = (
        [resample(each, 1.0) for each in case.centrelines_ras or ()] for case in (a, b)
    )
    matches = linear_sum_assignment([[move_mm(one, other) for other in seconds] for one in firsts])
    distances_mm = [
        float(np.linalg.norm(firsts[m][0] - seconds[n][0]))
        for m, n in zip(*matches, strict=True)
        if a.shows_ends(m)[0] and b.shows_ends(n)[0]
    ]
    return max(distances_mm, default=None)


def _badness(pair: Pair) -> tuple[bool, bool, float, float]:
    differs_in_number = pair.instruments_a != pair.instruments_b
    overlap = 1.0 if pair.dice is None else pair.dice
    return (
        not pair.agrees_on_presence,
        differs_in_number,
        round(pair.tip_distance_mm or 0),
        -overlap,
    )


def _summary(pairs: list[Pair]) -> Summary:
    observed = float(np.mean([pair.agrees_on_presence for pair in pairs]))
    says_a, says_b = np.mean([(p.instruments_a > 0, p.instruments_b > 0) for p in pairs], axis=0)
    by_chance = float(says_a * says_b + (1 - says_a) * (1 - says_b))
    dices = [pair.dice for pair in pairs if pair.dice is not None]
    tips_mm = [pair.tip_distance_mm for pair in pairs if pair.tip_distance_mm is not None]
    return Summary(
        pairs[0].reader_a,
        pairs[0].reader_b,
        cases=len({pair.case for pair in pairs}),
        frames=len(pairs),
        independent_frames=sum(pair.is_independent for pair in pairs),
        presence_agreement=observed,
        presence_kappa=(observed - by_chance) / (1 - by_chance) if by_chance < 1 else None,
        mean_dice=float(np.mean(dices)) if dices else None,
        median_tip_distance_mm=float(np.median(tips_mm)) if tips_mm else None,
    )
