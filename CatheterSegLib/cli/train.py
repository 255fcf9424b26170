"""Train a method on simulated volumes, on your own cases, or on both. Run it again to resume."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from ..classic.classifiers import CLASSIFIERS
from ..classic.features import PAPER_SCALES, Scales
from ..corpus import case_paths
from ..deep.recipes import RECIPES
from ..errors import InputError
from ..methods import METHODS, find_method
from ..training import Request
from .console import add_device_option, add_output_option, progress_bar

DEFAULT_PRESET = "compact"


def add_arguments(parser: ArgumentParser) -> None:
    add_output_option(parser)
    parser.add_argument("--method", metavar="NAME", help="default: the preset's")
    parser.add_argument("--cases", metavar="DIR", type=Path, help="volumes with their truth")
    parser.add_argument(
        "--simulated", metavar="N", type=int, help="volumes, or 0 (default: the method's)"
    )
    parser.add_argument("--seed", type=int, default=0, help="default: 0")

    deep = parser.add_argument_group("networks")
    deep.add_argument(
        "--preset", choices=RECIPES, help=f"default: the method's, or else {DEFAULT_PRESET}"
    )
    deep.add_argument("--effort", type=float, help="multiplies the training steps (default: 1)")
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
    method = find_method(arguments.method or RECIPES[arguments.preset or DEFAULT_PRESET].method)
    if method.train is None:
        names = ", ".join(each.name for each in METHODS if each.train)
        raise InputError(f"'{method.name}' has no model of its own to train. Choose from: {names}.")
    if (arguments.simulated or 0) < 0:
        raise InputError(f"Simulate 0 volumes or more, not {arguments.simulated}.")
    choices = ("simulated", "seed", "device", "preset", "effort", "classifier")
    request = Request(
        method.name,
        arguments.output,
        case_paths(arguments.cases),
        scales=arguments.features and _scales(arguments.features),
        **{name: getattr(arguments, name) for name in choices},
    )
    with progress_bar() as progress:
        path = method.train(request, progress)
    print(f"Wrote {path}")
    return 0


def _scales(texts: list[str]) -> Scales:
    scales = {}
    for text in texts:
        family, has_scales, listed = text.partition("=")
        if has_scales and not all(scale.isdecimal() for scale in listed.split(",")):
            raise InputError(f"Give scales as whole numbers, like {family}=4,8, not '{text}'.")
        given = tuple(map(int, listed.split(","))) if has_scales else None
        scales[family] = given or PAPER_SCALES.get(family, ())
    return scales
