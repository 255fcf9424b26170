"""The subcommands and their arguments. It imports nothing slow, so `--help` answers at once."""

from argparse import ArgumentParser, RawDescriptionHelpFormatter
from pathlib import Path

from ..methods.registry import DEFAULT_METHOD
from ..studies.table import STUDIES
from ..training.deep.recipes import RECIPES
from ..utils.version import __version__
from .options import (
    add_budget_options,
    add_case_options,
    add_device_option,
    add_folds_option,
    add_label_option,
    add_output_option,
    add_published_option,
    parse_shard,
    positive_integer,
)


def command_parser() -> ArgumentParser:
    """Build the parser of all subcommands."""
    parser = ArgumentParser(
        prog="catheterseg",
        description="Find catheters and guidewires in 3D ultrasound. Not a medical device.",
    )
    parser.add_argument("--version", action="version", version=__version__)
    subparsers = parser.add_subparsers(dest="command", required=True)
    for name, (summary, add_arguments) in COMMANDS.items():
        add_arguments(subparsers.add_parser(name, help=summary, description=summary))
    return parser


def _demo(parser: ArgumentParser) -> None:
    add_output_option(parser, default=Path("catheterseg-demo"))
    parser.add_argument("--seed", type=int, help="simulate another volume, which needs PyTorch")
    add_device_option(parser)


def _inputs_and_method(parser: ArgumentParser) -> None:
    parser.add_argument(
        "inputs", metavar="INPUT", nargs="+", type=Path, help="recordings, or folders of them"
    )
    add_output_option(parser)
    parser.add_argument(
        "--method",
        metavar="NAME",
        help=f"or your own module:function (default: the model's, or {DEFAULT_METHOD})",
    )
    parser.add_argument("--model", metavar="FILE", type=Path, help="instead of the shipped weights")
    add_published_option(parser)
    add_device_option(parser)
    parser.add_argument(
        "--spacing",
        metavar=("X", "Y", "Z"),
        nargs=3,
        type=float,
        help="voxel size in mm, instead of the file's",
    )


def _segment(parser: ArgumentParser) -> None:
    _inputs_and_method(parser)
    parser.add_argument(
        "--max-instruments", metavar="N", type=positive_integer, help="keep the best N"
    )
    parser.add_argument(
        "--sensitivity", type=float, default=0.5, help="0 to 1; higher finds more (default: 0.5)"
    )
    parser.add_argument(
        "--calibration",
        metavar="FILE",
        type=Path,
        help="for tracked sweeps: PLUS's XML, or the 4 x 4 image-to-probe matrix",
    )
    parser.add_argument(
        "--report", action="store_true", help="also write NAME.html, and one measurements.csv"
    )
    parser.add_argument(
        "--target",
        metavar=("R", "A", "S"),
        nargs=3,
        type=float,
        help="report on this point, in mm (default: that in NAME.target.mrk.json beside an input)",
    )
    batch = parser.add_argument_group("archives")
    batch.add_argument(
        "--recursive", action="store_true", help="search subfolders too, and mirror them in DIR"
    )
    batch.add_argument(
        "--shard",
        metavar="I/N",
        type=parse_shard,
        default=(1, 1),
        help="do only part I of N, from 1. All parts can share DIR",
    )
    batch.add_argument(
        "--resume", action="store_true", help="keep the results in DIR that have these settings"
    )


def _simulate(parser: ArgumentParser) -> None:
    add_output_option(parser)
    parser.add_argument(
        "-n", "--count", type=positive_integer, default=1, help="how many (default: 1)"
    )
    parser.add_argument(
        "--seed", type=int, default=0, help="of the first; the rest count up (default: 0)"
    )
    parser.add_argument("--instruments", metavar="N", type=int, help="0 to 6 (default: at random)")
    parser.add_argument("--view", help="pyramid, cropped or sectorless (default: at random)")
    parser.add_argument(
        "--voxel-size", metavar="MM", type=float, help="default: 0.45 to 1, at random"
    )
    parser.add_argument(
        "--beam-space", action="store_true", help="write the samples before scan conversion"
    )
    add_device_option(parser)


def _train(parser: ArgumentParser) -> None:
    add_output_option(parser)
    parser.add_argument(
        "--method", metavar="NAME", help=f"default: the preset's, the model's, or {DEFAULT_METHOD}"
    )
    parser.add_argument("--cases", metavar="DIR", type=Path, help="volumes with their truth")
    parser.add_argument(
        "--fine-tune",
        metavar="FILE",
        nargs="?",
        type=Path,
        const=True,
        help=f"start from this model, or else from the shipped one (default: {DEFAULT_METHOD}'s)",
    )
    parser.add_argument(
        "--backgrounds",
        metavar="FOLDER",
        type=Path,
        help="recordings with no instrument, to lay simulated ones into. They need no labels",
    )
    add_published_option(parser)
    add_budget_options(parser)
    add_case_options(parser)

    deep = parser.add_argument_group("networks")
    deep.add_argument("--preset", choices=RECIPES, help="default: the method's first")
    add_device_option(parser)

    classic = parser.add_argument_group("classic")
    classic.add_argument(
        "--classifier", metavar="NAME", help="adaboost (the default), forest, lda or svm"
    )
    classic.add_argument(
        "--features",
        metavar="FAMILY[=SCALE,...]",
        nargs="+",
        help="of objectness, hessian, statistics and log-gabor "
        "(default: these, at the paper's scales in voxels), frangi and gabor",
    )


def _evaluate(parser: ArgumentParser) -> None:
    parser.add_argument("cases", metavar="CASES", type=Path, help="volumes with their truth")
    add_output_option(parser)
    entries = parser.add_argument_group(
        f"what to score, each repeatable (default: {DEFAULT_METHOD})"
    )
    for option, metavar, kind, help_text in (
        ("--method", "NAME", str, "a method with its shipped model, or your own module:function"),
        ("--model", "FILE", Path, "a trained model"),
        ("--results", "DIR", Path, "masks or curves made earlier, or by another tool"),
        ("--probabilities", "DIR", Path, "probability maps, to which our curves are fitted"),
    ):
        entries.add_argument(
            option, metavar=metavar, type=kind, action="append", default=[], help=help_text
        )
    add_label_option(entries, "--result-label", "an instrument's value in the masks of --results")
    add_published_option(parser)
    add_folds_option(parser, "retrain each method")
    parser.add_argument(
        "--fine-tune",
        action="store_true",
        help="with --folds: start from each method's or --model's weights, and score both",
    )
    add_budget_options(parser)
    add_case_options(parser)
    add_device_option(parser)


def _rank(parser: ArgumentParser) -> None:
    parser.add_argument("sets", metavar="CASES", nargs="*", type=Path, help="folders of real cases")
    add_output_option(parser)
    parser.add_argument(
        "--simulated", metavar="N", type=int, default=30, help="cases to simulate (default: 30)"
    )
    for option, metavar, kind, help_text in (
        ("--method", "NAME", str, "or module:function (default: all that need no training)"),
        ("--model", "FILE", Path, "trained models to rank too"),
    ):
        parser.add_argument(
            option,
            metavar=metavar,
            type=kind,
            nargs="+",
            action="extend",
            default=[],
            help=help_text,
        )
    add_case_options(parser)
    add_device_option(parser)


def _agreement(parser: ArgumentParser) -> None:
    parser.add_argument(
        "folder", metavar="FOLDER", type=Path, help="cases that two people reviewed"
    )
    add_output_option(parser)


def _export(parser: ArgumentParser) -> None:
    parser.add_argument("cases", metavar="CASES", type=Path, help="volumes with their truth")
    add_output_option(parser)
    parser.add_argument("--format", required=True, choices=("nnunet", "nifti", "dicom-seg"))
    add_case_options(parser)


def _study(parser: ArgumentParser) -> None:
    parser.formatter_class = RawDescriptionHelpFormatter
    parser.epilog = "\n".join(f"{name:18}{study.description}" for name, study in STUDIES.items())
    parser.add_argument(
        "studies", metavar="STUDY", nargs="+", choices=[*STUDIES, "all"], help="see below, or all"
    )
    parser.add_argument("cases", metavar="CASES", type=Path, help="volumes with their truth")
    add_output_option(parser)
    add_folds_option(parser, "also learn from the cases")
    add_budget_options(parser)
    parser.add_argument("--preset", choices=("compact", "paper"), help="default: compact")
    parser.add_argument(
        "--model", metavar="FILE", type=Path, help="for the studies that run a shipped model"
    )
    add_case_options(parser)
    add_device_option(parser)


COMMANDS = {
    "demo": ("Segment a simulated volume, print the measurements, and draw the result.", _demo),
    "segment": (
        "Find the instruments in volumes, and write a mask, curves and measurements for each.",
        _segment,
    ),
    "probabilities": ("Write a method's voxel scores, on each input's grid.", _inputs_and_method),
    "simulate": ("Write simulated echo volumes, with their true masks and centrelines.", _simulate),
    "train": (
        "Train or fine-tune on simulated volumes, your cases, or both. Run it again to resume.",
        _train,
    ),
    "evaluate": (
        "Score methods, models or stored results on labelled cases, and write tables and a report.",
        _evaluate,
    ),
    "rank": ("Rank all methods on real and simulated cases, with intervals and times.", _rank),
    "agreement": (
        "Report how far the readers of a reviewed folder agree, worst cases first.",
        _agreement,
    ),
    "export": ("Write labelled cases for nnU-Net, as NIfTI, or as DICOM SEG.", _export),
    "study": ("Rerun experiments of the papers on labelled cases. Run it again to resume.", _study),
    "methods": ("List the methods.", lambda _parser: None),
}
