"""Times each volume through Python, the Slicer logic and the command. Linux only."""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median
from time import perf_counter

TESTING = Path(__file__).resolve().parents[1]
sys.path += [str(TESTING / "Slicer"), str(TESTING.parent / "CatheterSeg")]


def median_seconds(work, *arguments):
    """After one run that loads the model."""
    times = []
    for _ in range(4):
        start = perf_counter()
        work(*arguments)
        times.append(perf_counter() - start)
    return median(times[1:])


def cold_command(path, folder):
    """Seconds and peak GB of a new process."""
    start = perf_counter()
    command = [sys.executable, "-m", "CatheterSegLib.cli", "segment", path, "-o", folder]
    _, status, usage = os.wait4(subprocess.Popen(command, stdout=subprocess.DEVNULL).pid, 0)
    if status:
        raise SystemExit(f"The command failed on {path}")
    return perf_counter() - start, usage.ru_maxrss / 1e6


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("volumes", nargs="+", type=Path)
    paths = parser.parse_args().volumes
    with tempfile.TemporaryDirectory() as folder:
        # First, because a child's peak memory starts from its parent's.
        commands = [cold_command(path, folder) for path in paths]

        import headless_slicer
        import slicer

        headless_slicer.install()
        from CatheterSeg import CatheterSegLogic
        from CatheterSegLib import read_volume, segment

        headless_slicer.new_scene(folder)
        print("| Volume | Voxels | `segment()` | Slicer logic | Command, cold | Peak memory |")
        for path, (cold_s, peak_gb) in zip(paths, commands, strict=True):
            volume = read_volume(path)
            node = slicer.util.addVolumeFromArray(volume.voxels, volume.ijk_to_ras)
            python_s = median_seconds(segment, volume)
            logic_s = median_seconds(CatheterSegLogic().segment, node)
            size = "x".join(map(str, volume.voxels.shape[::-1]))
            print(
                f"| {path.stem} | {size} | {python_s:.2f} s | {logic_s:.2f} s "
                f"| {cold_s:.1f} s | {peak_gb:.2f} GB |"
            )


if __name__ == "__main__":
    main()
