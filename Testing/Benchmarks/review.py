"""Times a review from the panel: opening a large folder, and going on to the next case.

    ./dev slicer python Testing/Benchmarks/review.py [VOLUME] [--cases N]

Every case is a link to one volume, and three quarters of them have a verdict and a prediction.
"""

import argparse
import shutil
import sys
import tempfile
from pathlib import Path
from statistics import median
from time import perf_counter

TESTING = Path(__file__).resolve().parents[1]
sys.path += [str(TESTING / "Slicer"), str(TESTING.parent / "CatheterSeg")]

import headless_slicer

headless_slicer.install()
from driver import Driver

from CatheterSegLib.annotation.predictions import Rating
from CatheterSegLib.io.atomic import write_json
from CatheterSegLib.io.verdicts import ENTRY_FILE, FORMAT_VERSION, entry_path
from CatheterSegLib.utils.resources import SAMPLE_PATH

OPEN_TARGET_S, NEXT_TARGET_S = 3.0, 1.0
ACCEPTS = 5


def make_folder(volume, count, folder):
    """With only those files of a finished case that the worklist reads."""
    first = Path(shutil.copy(volume, folder / "case_0000.nrrd"))
    verdict = {"kind": "accepted", "reader": "A", "time": "2020-01-01T00:00:00+00:00"}
    for number in range(1, count):
        name = f"case_{number:04}"
        if number % 1000:  # some file systems allow a file no more links
            (folder / f"{name}.nrrd").hardlink_to(first)
        else:
            first = Path(shutil.copy(volume, folder / f"{name}.nrrd"))
        if number > max(ACCEPTS, count // 4):
            write_json(
                {"format_version": FORMAT_VERSION, **verdict},
                entry_path(folder, name, 1) / ENTRY_FILE,
            )
            write_json(
                Rating("", 0.9, 0.2)._asdict(), folder / f"review/predictions/{name}.rating.json"
            )


def seconds_to_press(panel, button):
    """Until the case is in the scene and the panel shows it. The worker then predicts ahead."""
    start_s = perf_counter()
    panel.press(button, wait=False)
    elapsed_s = perf_counter() - start_s
    panel.settle()
    assert not panel.ui.messageLabel.text, panel.ui.messageLabel.text
    return elapsed_s


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("volume", nargs="?", type=Path, default=SAMPLE_PATH, help="with a catheter")
    parser.add_argument("--cases", type=int, default=2000)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        (folder := Path(scratch, "cases")).mkdir()
        make_folder(arguments.volume, arguments.cases, folder)
        headless_slicer.new_scene(scratch)
        panel = Driver()
        panel.set("folderEdit", currentPath=str(folder))
        open_s = seconds_to_press(panel, "review")
        next_s = median(seconds_to_press(panel, "accept") for _ in range(ACCEPTS))
        panel.close()
    print(f"Opening {arguments.cases} cases: {open_s:.2f} s (target {OPEN_TARGET_S:g} s)")
    print(f"From Accept to the next case: {next_s:.2f} s (target {NEXT_TARGET_S:g} s)")
    return int(open_s > OPEN_TARGET_S or next_s > NEXT_TARGET_S)


if __name__ == "__main__":
    sys.exit(main())
