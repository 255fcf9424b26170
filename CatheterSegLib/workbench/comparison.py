"""Runs compared methods on a volume or on a data set, and scores them."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..core.volume import Volume
from ..dataset.problems import Problems
from ..evaluation.evaluation import Evaluation, Row
from ..evaluation.metrics import has_answer
from ..evaluation.overlays import Overlay
from ..io.cases import CaseFiles
from ..utils.errors import InputError
from ..utils.progress import Progress, add_title, part_of, silent
from .compared_methods import Answer, ComparedMethod, Runner


def compare_on_volume(
    volume: Volume, runners: Sequence[Runner], progress: Progress = silent
) -> dict[str, Answer]:
    """Run several methods on one volume, which needs no truth.

    Args:
        volume: One greyscale frame.
        runners: The methods, each from `Runner.of`.
        progress: Called with the fraction that is done and the runner's name.

    Returns:
        Each runner's answer, by its name. `Answer.scores` judges one against any reference.

    Raises:
        InputError: Two runners have one name, or the volume's size or spacing cannot be used.
    """
    check_names([runner.name for runner in runners])
    answers = {}
    for index, runner in enumerate(runners):
        part = part_of(progress, index, len(runners))
        answers[runner.name] = runner.run(volume, add_title(part, runner.name, shows_step=False))
    return answers


def compare(
    cases: Sequence[CaseFiles],
    compared_methods: Sequence[ComparedMethod],
    progress: Progress = silent,
) -> Evaluation:
    """Score every method on every case. Nothing is tuned, and nothing runs until all is checked.

    Args:
        cases: Volumes with their truth, as from `read_dataset`.
        compared_methods: Each a `Runner`, `StoredResults` or `StoredProbabilities`.
        progress: Called with the fraction that is done and the name of the step.

    Returns:
        A row of scores for each case and method, ready for `write_evaluation`.

    Raises:
        InputError: Two methods have one name, a model was trained on one of the cases, or a case
            or a stored result cannot be used.
    """
    check_methods(cases, compared_methods)
    rows: list[Row] = []
    for files in cases:
        case = files.read()
        size_mm = case.volume.spacing_kji_mm * case.volume.voxels.shape
        for compared in compared_methods:
            part = part_of(progress, len(rows), len(cases) * len(compared_methods))
            part(0.0, step := f"{compared.name} on {files.name}")
            answer = compared.answer(files, case.volume, add_title(part, step, shows_step=False))
            rows.append(
                Row(
                    files.name,
                    files.group,
                    compared.name,
                    answer.scores(case),
                    diagonal_mm=float(np.linalg.norm(size_mm)),
                    is_answered=has_answer(answer.result),
                    overlay=Overlay.of(answer.result, case),
                    note=answer.note,
                    matches=answer.matches(case),
                )
            )
    return Evaluation(tuple(rows), {each.name: [each.provenance()] for each in compared_methods})


def join_folds(folds: Sequence[Evaluation]) -> Evaluation:
    """The folds of a cross-validation as one evaluation."""
    rows = [replace(row, fold=n) for n, fold in enumerate(folds, start=1) for row in fold.rows]
    provenance: dict[str, list] = {method: [] for method in folds[0].methods}
    for fold in folds:
        for method, facts in fold.provenance.items():
            provenance[method] += [fact for fact in facts if fact not in provenance[method]]
    return Evaluation(tuple(sorted(rows, key=lambda row: row.case)), provenance)


def check_methods(cases: Sequence[CaseFiles], compared_methods: Sequence[ComparedMethod]) -> None:
    """Raise one `InputError` that lists why any of the methods cannot be judged on the cases."""
    check_names([compared.name for compared in compared_methods])
    problems = Problems()
    for compared in compared_methods:
        compared.check(cases, problems)
    problems.refuse("The comparison")


def check_names(names: Sequence[str]) -> None:
    """Raise `InputError` if a name is used twice, since results are told apart by name."""
    for name, count in Counter(names).items():
        if count > 1:
            raise InputError(f"{count} entries are named '{name}'. Leave one out, or rename it.")
