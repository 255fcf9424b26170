"""Times methods on volumes through Python, the Slicer logic and the command. Linux only."""

import argparse
import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path
from statistics import mean, median
from time import perf_counter

TESTING = Path(__file__).resolve().parents[1]
sys.path += [str(TESTING / "Slicer"), str(TESTING.parent / "CatheterSeg")]


def seconds(work, *arguments):
    start = perf_counter()
    work(*arguments)
    return perf_counter() - start


def median_seconds(work, *arguments):
    """After one run that loads the model."""
    return median([seconds(work, *arguments) for _ in range(4)][1:])


def cold_command(path, method, folder):
    """Seconds and peak GB of a new process."""
    start = perf_counter()
    command = [sys.executable, "-m", "CatheterSegLib.cli", "segment", path, "-o", folder]
    child = subprocess.Popen([*command, "--method", method], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    if status:
        raise SystemExit(f"The command failed on {path}")
    return perf_counter() - start, usage.ru_maxrss / 1e6


def time_volumes(paths, methods, folder):
    # First, because a child's peak memory starts from its parent's.
    commands = {(m, path): cold_command(path, m, folder) for m in methods for path in paths}

    import headless_slicer
    import slicer

    headless_slicer.install()
    from CatheterSeg import CatheterSegLogic
    from CatheterSegLib import read_volume, segment

    headless_slicer.new_scene(folder)
    logic = CatheterSegLogic()
    print("| Method | Volume | Voxels | `segment()` | Slicer logic | Command, cold | Peak memory |")
    for (method, path), (cold_s, peak_gb) in commands.items():
        volume = read_volume(path)
        node = slicer.util.addVolumeFromArray(volume.voxels, volume.ijk_to_ras)
        python_s = median_seconds(segment, volume, method)
        logic_s = median_seconds(logic.segment, node, method)
        size = "x".join(map(str, volume.voxels.shape[::-1]))
        print(
            f"| `{method}` | {path.stem} | {size} | {python_s:.2f} s | {logic_s:.2f} s "
            f"| {cold_s:.1f} s | {peak_gb:.2f} GB |"
        )


def time_sequence(folder, method, device):
    """The first frame loads the model, and every later one is new."""
    from CatheterSegLib import Tracker, read_volume, segment
    from CatheterSegLib.io.cases import volumes_in

    frames = [read_volume(path) for path in volumes_in(folder)]
    for name, work in [
        ("frame by frame", partial(segment, method=method, device=device)),
        ("tracked", Tracker(method, device=device).update),
    ]:
        times_s = [seconds(work, frame) for frame in frames][1:]
        print(f"{method}, {name}: median {median(times_s):.3f} s, mean {mean(times_s):.3f} s")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("volumes", nargs="*", type=Path)
    parser.add_argument("--methods", nargs="+", default=["scout"])
    parser.add_argument("--sequence", type=Path, metavar="DIR", help="frames, timed in Python")
    parser.add_argument("--device", default="auto", help="for --sequence")
    arguments = parser.parse_args()
    if arguments.volumes:
        with tempfile.TemporaryDirectory() as folder:
            time_volumes(arguments.volumes, arguments.methods, folder)
    for method in arguments.methods if arguments.sequence else ():
        time_sequence(arguments.sequence, method, arguments.device)


if __name__ == "__main__":
    main()
