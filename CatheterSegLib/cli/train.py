"""Train POI-FuseNet on simulated volumes. Run it again to resume."""

from argparse import ArgumentParser, Namespace
from dataclasses import replace

from ..deep.recipes import RECIPES
from .console import add_device_option, add_output_option, positive_integer, progress_bar


def add_arguments(parser: ArgumentParser) -> None:
    add_output_option(parser)
    parser.add_argument(
        "--preset", choices=RECIPES, default="compact", help="default: compact, as shipped"
    )
    parser.add_argument(
        "--simulated", metavar="N", type=positive_integer, help="volumes (default: the preset's)"
    )
    parser.add_argument(
        "--effort", type=float, default=1.0, help="multiplies the training steps (default: 1)"
    )
    parser.add_argument("--seed", type=int, default=0, help="default: 0")
    add_device_option(parser)


def run(arguments: Namespace) -> int:
    from ..deep.training import train

    recipe = RECIPES[arguments.preset].scaled(arguments.effort)
    recipe = replace(recipe, cases=arguments.simulated or recipe.cases, seed=arguments.seed)
    with progress_bar() as progress:
        path = train(recipe, arguments.output, arguments.device, progress)
    print(f"Wrote {path}")
    return 0
