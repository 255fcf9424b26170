"""Runs contenders on a volume or on a data set, and scores them."""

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
from ..utils.progress import Progress, part_of, silent
from .contenders import Answer, Contender, Runner


def compare_on_volume(
    volume: Volume, runners: Sequence[Runner], progress: Progress = silent
) -> dict[str, Answer]:
    """Each runner's answer, by its name. `Answer.scores` judges one against any reference."""
    check_names([runner.name for runner in runners])
    return {
        runner.name: runner.run(volume, _named(part_of(progress, index, len(runners)), runner.name))
        for index, runner in enumerate(runners)
    }


def compare(
    cases: Sequence[CaseFiles], contenders: Sequence[Contender], progress: Progress = silent
) -> Evaluation:
    """Every contender on every case. Nothing is tuned, and nothing runs until all is checked."""
    check_contenders(cases, contenders)
    rows: list[Row] = []
    for files in cases:
        case = files.read()
        size_mm = case.volume.spacing_kji_mm * case.volume.voxels.shape
        for contender in contenders:
            part = part_of(progress, len(rows), len(cases) * len(contenders))
            part(0.0, step := f"{contender.name} on {files.name}")
            answer = contender.answer(files, case.volume, _named(part, step))
            rows.append(
                Row(
                    files.name,
                    files.group,
                    contender.name,
                    answer.scores(case),
                    diagonal_mm=float(np.linalg.norm(size_mm)),
                    is_answered=has_answer(answer.result),
                    overlay=Overlay.of(answer.result, case),
                    note=answer.note,
                )
            )
    return Evaluation(tuple(rows), {each.name: [each.provenance()] for each in contenders})


def joined(folds: Sequence[Evaluation]) -> Evaluation:
    """The folds of a cross-validation as one evaluation."""
    rows = [replace(row, fold=n) for n, fold in enumerate(folds, start=1) for row in fold.rows]
    provenance: dict[str, list] = {method: [] for method in folds[0].methods}
    for fold in folds:
        for method, facts in fold.provenance.items():
            provenance[method] += [fact for fact in facts if fact not in provenance[method]]
    return Evaluation(tuple(sorted(rows, key=lambda row: row.case)), provenance)


def check_contenders(cases: Sequence[CaseFiles], contenders: Sequence[Contender]) -> None:
    check_names([contender.name for contender in contenders])
    problems = Problems()
    for contender in contenders:
        contender.check(cases, problems)
    problems.refuse("The comparison")


def check_names(names: Sequence[str]) -> None:
    for name, count in Counter(names).items():
        if count > 1:
            raise InputError(f"{count} entries are named '{name}'. Leave one out, or rename it.")


def _named(progress: Progress, step: str) -> Progress:
    return lambda done, _step: progress(done, step)
