"""The long tasks: comparing methods, and fine-tuning one."""

from collections.abc import Sequence
from hashlib import sha256
from pathlib import Path

from .. import workbench
from ..annotation.draft import Draft
from ..core.volume import Volume
from ..dataset import read_dataset
from ..evaluation.metrics import HEADLINE_METRICS
from ..evaluation.output import check_replaceable, write_evaluation
from ..methods.registry import find_method
from ..training.common.backgrounds import read_backgrounds
from ..training.request import Request, train
from ..utils.progress import Progress

Entry = tuple[str | None, Path | None]
"""A method with its shipped weights, or a model file with its own method.

To be compared, the method may be `module:function` that the user has typed. That runs code."""
Table = list[list[str]]
"""Headings, then a row for each entry."""


def compare_on_volume(
    volume: Volume, entries: Sequence[Entry], device: str, progress: Progress
) -> dict[str, tuple[Draft, float | None]]:
    """Each entry's result and its time in seconds, by its name."""
    answers = workbench.compare_on_volume(volume, _runners(entries, device), progress)
    return {name: (Draft.of(each.result), each.time_s) for name, each in answers.items()}


def compare_on_folder(
    folder: Path, entries: Sequence[Entry], device: str, output: Path, progress: Progress
) -> Table:
    """Score the entries on the labelled cases, write the tables, and return the means."""
    check_replaceable(output)
    cases = read_dataset(folder, skip_unlabelled=True, progress=progress)
    evaluation = workbench.compare(cases, _runners(entries, device), progress)
    write_evaluation(evaluation, output)
    return evaluation.table(HEADLINE_METRICS)


def fine_tune(
    folder: Path, entry: Entry, effort: float, device: str, runs: Path, progress: Progress
) -> tuple[Path, Table, str]:
    """Fine-tune on the labelled cases: the model, its scores before and after, and their basis."""
    (method, start), cases = entry, read_dataset(folder, skip_unlabelled=True, progress=progress)
    facts = method, effort, [(c.fingerprint, c.group) for c in cases]
    run = runs / _name_run(facts, [start, *(c.mask for c in cases), *(c.curves for c in cases)])
    tuned = workbench.fine_tune(
        cases, run, method, start=start, effort=effort, device=device, progress=progress
    )
    return tuned.model, tuned.evaluation.table(HEADLINE_METRICS), tuned.note


def learn_backgrounds(
    folder: Path, entry: Entry, effort: float, device: str, runs: Path, progress: Progress
) -> Path:
    """Fine-tune on volumes that show no instrument, and return the model."""
    method = find_method(entry[0])
    start, backgrounds = entry[1] or method.shipped_model, read_backgrounds(folder, progress)
    run = runs / _name_run((method.name, effort, backgrounds.fingerprints), [start])
    request = Request(
        method.model_name, run, (), start, effort=effort, device=device, backgrounds=backgrounds
    )
    return train(request, progress)


def _name_run(facts: tuple, files: Sequence[Path | None]) -> str:
    """After its method and all else that decides it, so that the same request resumes it."""
    digest = sha256(repr(facts).encode())
    for path in filter(None, files):
        digest.update(path.read_bytes())
    return f"{facts[0]}-{digest.hexdigest()[:8]}"


def _runners(entries: Sequence[Entry], device: str) -> list[workbench.Runner]:
    return [workbench.Runner.of(method, model, device=device) for method, model in entries]
