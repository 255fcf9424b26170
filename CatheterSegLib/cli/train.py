"""Train or fine-tune a method on simulated volumes, your cases, or both. Run again to resume."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from .. import launch
from ..classic.classifiers import CLASSIFIERS
from ..classic.features import PAPER_SCALES, Scales
from ..deep.recipes import RECIPES
from ..errors import InputError
from ..io.history import HISTORY_FILE, read_history
from ..io.models import read_model
from ..methods import DEFAULT_METHOD, find_method
from ..progress import Progress, silent
from ..training import Request
from ..workbench import train
from .cases import add_budget_options, add_case_options, read_cases
from .console import add_device_option, add_output_option, progress_bar

DEFAULT_PRESET = "compact"


def add_arguments(parser: ArgumentParser) -> None:
    add_output_option(parser)
    parser.add_argument("--method", metavar="NAME", help="default: the preset's, or the model's")
    parser.add_argument("--cases", metavar="DIR", type=Path, help="volumes with their truth")
    parser.add_argument(
        "--fine-tune",
        metavar="FILE",
        nargs="?",
        type=Path,
        const=True,
        help=f"start from this model, or else from the shipped one (default: {DEFAULT_METHOD}'s)",
    )
    add_budget_options(parser)
    add_case_options(parser)

    deep = parser.add_argument_group("networks")
    deep.add_argument(
        "--preset", choices=RECIPES, help=f"default: the method's, or else {DEFAULT_PRESET}"
    )
    add_device_option(parser)

    classic = parser.add_argument_group("classic")
    classic.add_argument("--classifier", choices=CLASSIFIERS, help="default: adaboost")
    classic.add_argument(
        "--features",
        metavar="FAMILY[=SCALE,...]",
        nargs="+",
        help=f"of {', '.join(PAPER_SCALES)} (default: all, at the paper's scales in voxels)",
    )


def run(arguments: Namespace) -> int:
    method, start = find_method(_method_name(arguments)), arguments.fine_tune
    choices = ("simulated", "seed", "device", "preset", "effort", "classifier")
    with progress_bar() as progress:
        progress = silent if launch.rank() else _also_drawing(progress, arguments.output)
        request = Request(
            method.name,
            arguments.output,
            read_cases(arguments, progress) if arguments.cases else (),
            method.shipped_model if start is True else start,
            scales=arguments.features and _scales(arguments.features),
            **{name: getattr(arguments, name) for name in choices},
        )
        path = train(request, progress)
        progress(1.0, "Done")
    if not launch.rank():
        for kept in (point for point in read_history(arguments.output) if point.is_kept):
            print(
                f"{kept.stage}: kept step {kept.step}, validation loss {kept.validation_loss:.3f}"
            )
        print(f"Wrote {path}")
    return 0


def _method_name(arguments: Namespace) -> str | None:
    if arguments.method:
        return arguments.method
    if arguments.preset or not arguments.fine_tune:
        return RECIPES[arguments.preset or DEFAULT_PRESET].method
    return None if arguments.fine_tune is True else read_model(arguments.fine_tune).method


def _also_drawing(progress: Progress, folder: Path) -> Progress:
    """Keeps the learning curve up to date. The library does not, since Slicer has no matplotlib."""
    from ..evaluation.learning_curve import draw_learning_curve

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
        scales[family] = given or PAPER_SCALES.get(family, ())
    return scales
