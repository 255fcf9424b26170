"""Judging what training achieves, always on cases that took no part in it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from ..dataset import Dataset
from ..dataset.splits import count_groups, folds, hold_out
from ..evaluation.evaluation import Evaluation
from ..methods.registry import find_method
from ..training.request import Request, train
from ..utils.errors import InputError
from ..utils.lazy import has_torch
from ..utils.progress import Progress, add_title, silent
from .alarms import judge_alarms, simulate_empty_cases
from .compared_methods import ComparedMethod, Runner
from .comparison import check_methods, check_names, compare, join_folds

TEST_FRACTION = 0.2
MIN_GROUPS = 3


@dataclass(frozen=True)
class RetrainedMethod:
    """A method that is trained anew in each fold. The fold fills in the request's cases."""

    name: str
    method: str
    request: Request


@dataclass(frozen=True)
class FineTuning:
    """The tuned model's file, and what the tuning gained."""

    model: Path
    evaluation: Evaluation
    """Of "before" and "after", on the held-out cases."""
    note: str = ""
    """What the reader of those scores should know."""


def cross_validate(
    cases: Dataset,
    count: int,
    retrained_methods: Sequence[RetrainedMethod],
    others: Sequence[ComparedMethod] = (),
    *,
    seed: int = 0,
    progress: Progress = silent,
) -> Evaluation:
    """`others` are scored as they are. Thresholds are set within each fold's training cases."""
    splits, evaluations = folds(cases, count, seed), []
    check_names([each.name for each in others] + [each.name for each in retrained_methods])
    check_methods(cases, others)
    for index, (training, test) in enumerate(splits):
        compared_methods = list(others)
        for retrained in retrained_methods:
            request = retrained.request
            folder = request.folder / f"fold-{index + 1}"
            model = train(
                replace(request, folder=folder, cases=training),
                add_title(progress, f"Fold {index + 1} of {count}, {retrained.name}"),
            )
            runner = Runner.of(
                retrained.method,
                model,
                name=retrained.name,
                device=request.device,
                as_published=request.as_published,
            )
            compared_methods.append(runner)
        evaluations.append(compare(test, compared_methods, progress))
    return join_folds(evaluations)


def fine_tune(
    cases: Dataset,
    folder: Path,
    method: str | None = None,
    *,
    start: Path | None = None,
    effort: float = 1.0,
    simulated: int | None = None,
    device: str = "auto",
    seed: int = 0,
    progress: Progress = silent,
) -> FineTuning:
    """Fine-tune a model, and score it before and after on a fifth of the groups, held out.

    If no empty case is held out, the false alarms are counted in simulated empty volumes.

    Args:
        cases: Volumes with their truth, as from `read_dataset`. Of fewer than three groups, none
            is held out.
        folder: For the run's files. A run with the same settings that is there is resumed.
        method: Its name. By default the method of `start`, or else the default one.
        start: The model file to go on from, in place of the shipped one.
        effort: Multiplies the length of training.
        simulated: How many simulated volumes to mix in. By default some, if few cases are empty.
        device: "auto" or a torch device name.
        seed: Decides the split and the training.
        progress: Called with the fraction of a step that is done, and its name.

    Returns:
        The new model's file as `model`, and the scores as `evaluation`.

    Raises:
        InputError: There are too few groups or instruments, the model has seen a held-out case,
            the method cannot be trained, or the folder holds another run.
        ModelError: `start` is missing, damaged or made for another method.
        CatheterSegError: The method needs PyTorch and it is missing, or the device does not work.
    """
    if (groups := count_groups(cases)) < MIN_GROUPS and not has_torch():
        raise InputError(
            f"Without PyTorch, fine-tuning needs labelled cases of 3 groups or more, not {groups}: "
            "to learn from, to validate on, and to test on."
        )
    method = method and find_method(method).name  # it may be from a scene, and must import nothing
    before = Runner.of(method, start, name="before", device=device)
    training, test = hold_out(cases, TEST_FRACTION, seed) if groups >= MIN_GROUPS else (cases, ())
    check_methods(test, [before])
    found = before.method
    start = start or found.shipped_model
    request = Request(
        found.model_name,
        folder,
        training,
        start,
        simulated=simulated,
        seed=seed,
        device=device,
        effort=effort,
    )
    model = train(request, progress)
    after = Runner.of(found.name, model, name="after", device=device)
    too_few = f"No case was held out, since {groups} recording(s) are too few."
    notes = ["On held-out cases." if test else too_few]
    if all(case.has_instrument for case in test) and has_torch():
        test += simulate_empty_cases(folder, effort, progress)
        notes.append("The false alarms are in simulated empty volumes.")
    evaluation = compare(test, [before, after], progress)
    return FineTuning(model, evaluation, " ".join([*notes, judge_alarms(evaluation)]))
