"""`catheterseg evaluate`: methods, models and stored results, scored on labelled cases."""

from argparse import Namespace
from dataclasses import replace

from ..evaluation.output import check_replaceable
from ..methods.registry import DEFAULT_METHOD, METHODS, Method, find_method
from ..training.request import Request
from ..utils.errors import InputError
from ..workbench import (
    RetrainedMethod,
    Runner,
    StoredProbabilities,
    StoredResults,
    compare,
    cross_validate,
)
from ..workbench.compared_methods import ComparedMethod
from .cases import count_folds, read_cases
from .console import progress_bar
from .publishing import publish


def run(arguments: Namespace) -> int:
    """Score every entry on the cases, and write the evaluation."""
    trains = arguments.fine_tune or (arguments.effort, arguments.simulated) != (None, None)
    if trains and not arguments.folds:
        raise InputError("--fine-tune, --effort and --simulated are for retraining. Add --folds.")
    check_replaceable(arguments.output)
    compared_methods, retrained_methods = _entries(arguments)
    with progress_bar() as progress:
        cases = read_cases(arguments, progress)
        if (count := count_folds(arguments, cases)) is None:
            evaluation = compare(cases, compared_methods, progress)
        else:
            evaluation = cross_validate(
                cases,
                count,
                retrained_methods,
                compared_methods,
                seed=arguments.seed,
                progress=progress,
            )
    publish(evaluation, arguments.output, f"Evaluation on {arguments.cases.resolve().name}")
    return 0


def _entries(arguments: Namespace) -> tuple[list[ComparedMethod], list[RetrainedMethod]]:
    """What is scored as it is, and what is trained in each fold."""
    is_given = arguments.model or arguments.results or arguments.probabilities
    methods = arguments.method or ([] if is_given else [DEFAULT_METHOD])
    compared_methods: list[ComparedMethod] = []
    retrained_methods = []
    for name, model in [(m, None) for m in methods] + [(None, m) for m in arguments.model]:
        if arguments.folds and not arguments.fine_tune and (owner := _trainable_owner(name)):
            title = f"{name}{', as published' * arguments.as_published}, retrained"
            retrained_methods.append(RetrainedMethod(title, name, _request(owner, arguments)))
            continue
        runner = Runner.of(
            name, model, device=arguments.device, as_published=arguments.as_published
        )
        compared_methods.append(runner)
        if arguments.fine_tune and (owner := _trainable_owner(runner.method.name)):
            folder = arguments.output / "runs" / f"{runner.name if model else owner.name}-tuned"
            start = model or owner.shipped_model
            request = replace(_request(owner, arguments), folder=folder, start=start)
            retrained_methods.append(
                RetrainedMethod(f"{runner.name}, fine-tuned", runner.method.name, request)
            )
    compared_methods += [StoredResults(f, labels=arguments.result_label) for f in arguments.results]
    compared_methods += map(StoredProbabilities, arguments.probabilities)
    return compared_methods, retrained_methods


def _trainable_owner(name: str | None) -> Method | None:
    """The row that trains this method's models. A function has none."""
    owners = (find_method(each.model_name) for each in METHODS if each.name == name)
    return next((owner for owner in owners if owner.is_trainable), None)


def _request(owner: Method, arguments: Namespace) -> Request:
    names = ("simulated", "seed", "device", "effort", "as_published")
    choices = {name: getattr(arguments, name) for name in names}
    return Request(owner.name, arguments.output / "runs" / owner.name, **choices)
