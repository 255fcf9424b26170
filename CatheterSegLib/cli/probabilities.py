"""`catheterseg probabilities`: a method's voxel scores, saved as volumes."""

from argparse import Namespace

from ..io.cases import truth_names
from ..io.inputs import find_inputs
from ..io.volumes import read_recording
from ..utils.errors import InputError, about
from ..utils.progress import part_of
from ..workbench import Runner
from ..workbench.probability_files import SUFFIX, write_probabilities
from .console import progress_bar


def run(arguments: Namespace) -> int:
    """Write a map for each frame of each input. It replaces no file."""
    inputs, output = find_inputs(arguments.inputs).recordings, arguments.output
    if any(each.path.resolve().parent == output.resolve() for each in inputs):
        raise InputError(
            "Among the inputs, a map would pass for a recording. Choose another folder."
        )
    choices = {name: getattr(arguments, name) for name in ("device", "as_published")}
    runner, count = Runner.of(arguments.method, arguments.model, **choices), 0
    with progress_bar() as progress:
        for index, each in enumerate(inputs):
            frames = read_recording(each.path, arguments.spacing).frames
            for volume, name in zip(frames, truth_names(each.name, len(frames)), strict=True):
                if (path := output / (name + SUFFIX)).exists():
                    raise InputError(f"{path} already exists. Choose another output folder.")
                with about(each.path):
                    write_probabilities(runner, volume, path, part_of(progress, index, len(inputs)))
                count += 1
    print(f"Wrote {count} map(s) to {output}")
    return 0
