"""`catheterseg train`: one training run, with its learning curve."""

from argparse import Namespace
from pathlib import Path

from ..io.models import read_model
from ..methods.classic.features import FAMILIES, Scales
from ..methods.loading import shipped_model_of
from ..methods.registry import find_method
from ..training.common import ranks
from ..training.common.backgrounds import NO_BACKGROUNDS, read_backgrounds
from ..training.common.history import HISTORY_FILE, read_history
from ..training.common.learning_curve import draw_learning_curve
from ..training.deep.recipes import RECIPES
from ..training.request import Request, train
from ..utils.errors import InputError
from ..utils.progress import Progress, silent
from ..workbench import Runner, compare
from ..workbench.alarms import judge_alarms, simulate_empty_cases
from .cases import read_cases
from .console import progress_bar


def run(arguments: Namespace) -> int:
    """Train or resume, and say which steps were kept."""
    method, start = find_method(_method_name(arguments)), arguments.fine_tune
    choices = ("simulated", "seed", "device", "preset", "effort", "classifier", "as_published")
    folder = arguments.backgrounds
    with progress_bar() as progress:
        progress = silent if ranks.rank() else _also_drawing(progress, arguments.output)
        request = Request(
            method.name,
            arguments.output,
            read_cases(arguments, progress) if arguments.cases else (),
            shipped_model_of(method) if start is True else start,
            scales=arguments.features and _scales(arguments.features),
            backgrounds=read_backgrounds(folder, progress) if folder else NO_BACKGROUNDS,
            **{name: getattr(arguments, name) for name in choices},
        )
        path = train(request, progress)
        is_tuned = request.start and request.cases and not ranks.rank()
        alarms = _count_alarms(request, path, progress) if is_tuned else ""
        progress(1.0, "Done")
    if not ranks.rank():
        for kept in (point for point in read_history(arguments.output) if point.is_kept):
            print(
                f"{kept.stage}: kept step {kept.step}, validation loss {kept.validation_loss:.3f}"
            )
        print(f"{alarms}Wrote {path}")
    return 0


def _count_alarms(request: Request, model: Path, progress: Progress) -> str:
    cases = simulate_empty_cases(request.folder, request.effort or 1, progress)
    runners = [
        Runner.of(request.method, path, name=name, device=request.device)
        for name, path in (("before", request.start), ("after", model))
    ]
    return f"In simulated empty volumes: {judge_alarms(compare(cases, runners, progress))}\n"


def _method_name(arguments: Namespace) -> str | None:
    if arguments.method:
        return arguments.method
    if arguments.preset:
        return RECIPES[arguments.preset].method
    return read_model(arguments.fine_tune).method if isinstance(arguments.fine_tune, Path) else None


def _also_drawing(progress: Progress, folder: Path) -> Progress:
    """Keeps the learning curve up to date. The library does not, since Slicer has no matplotlib."""
    history = folder / HISTORY_FILE
    drawn_ns = history.exists() and history.stat().st_mtime_ns

    def report(done: float, step: str) -> None:
        nonlocal drawn_ns
        if history.exists() and history.stat().st_mtime_ns != drawn_ns:
            drawn_ns = history.stat().st_mtime_ns
            draw_learning_curve(folder)
        progress(done, step)

    return report


def _scales(texts: list[str]) -> Scales:
    scales = {}
    for text in texts:
        family, has_scales, listed = text.partition("=")
        if has_scales and not all(scale.isdecimal() for scale in listed.split(",")):
            raise InputError(f"Give scales as whole numbers, like {family}=4,8, not '{text}'.")
        given = tuple(map(int, listed.split(","))) if has_scales else None
        scales[family] = given or (FAMILIES[family].paper_scales if family in FAMILIES else ())
    return scales
