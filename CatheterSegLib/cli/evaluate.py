"""`catheterseg evaluate`: methods, models and stored results, scored on labelled cases."""

from argparse import Namespace
from dataclasses import replace

from ..evaluation.output import check_replaceable
from ..methods.registry import DEFAULT_METHOD, find_method
from ..training.request import Request
from ..utils.errors import InputError
from ..workbench import RetrainedMethod, Runner, StoredResults, compare, cross_validate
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
    methods = arguments.method or ([] if arguments.model or arguments.results else [DEFAULT_METHOD])
    compared_methods: list[ComparedMethod] = []
    retrained_methods = []
    for name, model in [(m, None) for m in methods] + [(None, m) for m in arguments.model]:
        runner = Runner.of(name, model, device=arguments.device)
        owner = find_method(runner.method.model_name)
        choices = {
            key: getattr(arguments, key) for key in ("simulated", "seed", "device", "effort")
        }
        request = Request(owner.name, arguments.output / "runs" / owner.name, **choices)
        if arguments.fine_tune and owner.is_trainable:
            folder = arguments.output / "runs" / f"{runner.name if model else owner.name}-tuned"
            request = replace(request, folder=folder, start=model or owner.shipped_model)
            retrained_methods.append(
                RetrainedMethod(f"{runner.name}, fine-tuned", runner.method.name, request)
            )
        elif arguments.folds and owner.is_trainable and not model:
            retrained_methods.append(
                RetrainedMethod(f"{runner.name}, retrained", runner.method.name, request)
            )
            continue
        compared_methods.append(runner)
    stored = [StoredResults(folder, labels=arguments.result_label) for folder in arguments.results]
    return [*compared_methods, *stored], retrained_methods
