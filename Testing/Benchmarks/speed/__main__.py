"""Times every method and feature, and the peers, and prints Markdown tables. Linux only.

Cold is the first call in a new process, which loads the model; for the command, it is the
whole process. Warm is the median of the later calls, each on a volume not seen before.
"""

import argparse
import tempfile
from pathlib import Path

import targets
from run import Run
from sections import SECTIONS
from timing import in_new_process

ON_A_GPU = ["gpu", "networks"]


def main():
    parser = argparse.ArgumentParser(
        prog="speed", description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument(
        "frames",
        metavar="FOLDER",
        nargs="?",
        type=Path,
        help="3 or more frames of one recording that shows a catheter (default: simulated ones)",
    )
    parser.add_argument(
        "--adults", metavar="FOLDER", type=Path, help="wide sectors (default: simulated ones)"
    )
    parser.add_argument(
        "--against",
        metavar="CHECKOUT",
        type=lambda text: Path(text).resolve(),
        help="of release 0.3.0, for the section `earlier`",
    )
    parser.add_argument("--device", default="cpu", help="default: cpu")
    parser.add_argument(
        "--sections",
        nargs="+",
        choices=SECTIONS,
        help=f"default: all but gpu, or on a GPU {' and '.join(ON_A_GPU)}",
    )
    arguments = parser.parse_args()
    usual = [name for name in SECTIONS if name != "gpu"] if arguments.device == "cpu" else ON_A_GPU

    print(in_new_process("networks:hardware", arguments.device))
    with tempfile.TemporaryDirectory() as folder:
        run = Run(
            arguments.frames, Path(folder), arguments.device, arguments.adults, arguments.against
        )
        for name in arguments.sections or usual:
            SECTIONS[name](run)
    if not targets.report(run.figures):
        raise SystemExit("A target was missed.")


if __name__ == "__main__":
    main()
