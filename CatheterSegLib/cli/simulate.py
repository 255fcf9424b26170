"""`catheterseg simulate`: a folder of simulated cases."""

from argparse import Namespace

from ..io.cases import write_beam_case, write_case
from ..simulation import simulate
from ..simulation.beam_space import simulate_beams
from ..utils.errors import InputError
from .console import progress_bar


def run(arguments: Namespace) -> int:
    """Write one case for each seed."""
    if arguments.beam_space and (arguments.view or arguments.voxel_size):
        raise InputError("--view and --voxel-size are for Cartesian volumes, not --beam-space.")
    with progress_bar() as progress:
        for index in range(arguments.count):
            progress(index / arguments.count, "Simulating")
            _write(arguments.seed + index, arguments)
    print(f"Wrote {arguments.count} simulated case(s) to {arguments.output}")
    return 0


def _write(seed: int, arguments: Namespace) -> None:
    folder, name = arguments.output, f"simulated_{seed:04}"
    options = {"instruments": arguments.instruments, "device": arguments.device}
    if arguments.beam_space:
        write_beam_case(*simulate_beams(seed, **options), folder, name)
    else:
        case = simulate(seed, view=arguments.view, voxel_mm=arguments.voxel_size, **options)
        write_case(case, folder, name)
