"""Write simulated echo volumes, with their true masks and centrelines."""

from argparse import ArgumentParser, Namespace

from ..io.cases import write_case
from .console import add_device_option, add_output_option, positive_integer, progress_bar


def add_arguments(parser: ArgumentParser) -> None:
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
        "--voxel-size", metavar="MM", type=float, help="default: 0.45 to 0.7, at random"
    )
    add_device_option(parser)


def run(arguments: Namespace) -> int:
    from ..simulation import simulate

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
