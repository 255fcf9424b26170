"""Find the instruments in volumes, and write a mask, curves and measurements for each."""

import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path
from textwrap import indent

from ..errors import InputError
from ..io.cases import case_name, is_mask_file, volumes_in
from ..io.results import check_replaceable, write_result
from ..io.volumes import read_volume
from ..methods import DEFAULT_METHOD, find_method
from ..pipeline import segment
from ..progress import Progress, part_of
from .console import (
    BAD_INPUT,
    add_device_option,
    add_output_option,
    positive_integer,
    progress_bar,
    report,
    say,
)


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "inputs", metavar="INPUT", nargs="+", type=Path, help="volumes, or folders of them"
    )
    add_output_option(parser)
    parser.add_argument("--method", metavar="NAME", help=f"default: {DEFAULT_METHOD}")
    parser.add_argument("--model", metavar="FILE", type=Path, help="instead of the shipped weights")
    add_device_option(parser)
    parser.add_argument(
        "--max-instruments", metavar="N", type=positive_integer, help="keep the best N"
    )
    parser.add_argument(
        "--spacing",
        metavar=("X", "Y", "Z"),
        nargs=3,
        type=float,
        help="voxel size in mm, instead of the file's",
    )


def run(arguments: Namespace) -> int:
    find_method(arguments.method)
    paths = _volume_paths(arguments.inputs)
    status = 0
    with progress_bar() as progress:
        for index, path in enumerate(paths):
            try:
                _segment_file(path, arguments, part_of(progress, index, len(paths)))
            except InputError as error:
                report(error)
                status = BAD_INPUT
    return status


def _segment_file(path: Path, arguments: Namespace, progress: Progress) -> None:
    name = case_name(path)
    check_replaceable(arguments.output, name)
    volume = read_volume(path, arguments.spacing)
    try:
        result = segment(
            volume,
            arguments.method,
            model=arguments.model,
            device=arguments.device,
            max_instruments=arguments.max_instruments,
            progress=progress,
        )
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    write_result(result, arguments.output, name)
    say(f"{name}\n{indent(result.summary(), '  ')}", sys.stdout)


def _volume_paths(inputs: list[Path]) -> list[Path]:
    """The volumes among `inputs`. A pattern such as `*.nrrd` also matches masks, which are not."""
    by_name: dict[str, Path] = {}
    for given in inputs:
        paths = volumes_in(given) if given.is_dir() else [given]
        if not paths:
            raise InputError(f"{given} holds no NRRD, NIfTI or MetaImage volume.")
        for path in paths:
            # Without regard to case, as on Windows and macOS.
            if not is_mask_file(path) and by_name.setdefault(case_name(path).lower(), path) != path:
                other = by_name[case_name(path).lower()]
                raise InputError(
                    f"{other} and {path} would write the same files. Use two output folders."
                )
    if not by_name:
        raise InputError(f"{inputs[0]} is a segmentation. Give the echo volume.")
    return list(by_name.values())
