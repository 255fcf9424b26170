"""`catheterseg simulate`: a folder of simulated cases."""

from argparse import Namespace

from ..io.cases import write_case
from ..simulation import simulate
from .console import progress_bar


def run(arguments: Namespace) -> int:
    """Write one case for each seed."""
    with progress_bar() as progress:
        for index in range(arguments.count):
            progress(index / arguments.count, "Simulating")
            seed = arguments.seed + index
            case = simulate(
                seed,
                instruments=arguments.instruments,
                view=arguments.view,
                voxel_mm=arguments.voxel_size,
                device=arguments.device,
            )
            write_case(case, arguments.output, f"simulated_{seed:04}")
    print(f"Wrote {arguments.count} simulated case(s) to {arguments.output}")
    return 0
