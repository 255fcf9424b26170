"""Times the panel against its two targets, with the real worker and a real scene."""

import argparse
import sys
import tempfile
from pathlib import Path
from statistics import median
from time import perf_counter

TESTING = Path(__file__).resolve().parents[1]
sys.path += [str(TESTING / "Slicer"), str(TESTING.parent / "CatheterSeg")]

CLICK_OVERHEAD_S, DRAG_S = 0.15, 0.1


def seconds(work):
    start = perf_counter()
    work()
    return perf_counter() - start


def measure(panel, path, runs):
    """Each time runs from the user's act until the panel has shown its outcome and is idle."""
    import user

    from CatheterSegLib import read_volume, segment
    from CatheterSegLib.scene.loading import add_volume

    volume, session = read_volume(path), panel.session
    library_s, click_s = [], []
    for _ in range(runs + 1):  # in turns, so that both meet the same noise
        session.choose_volume(add_volume(volume, path.stem))
        panel.settle()
        library_s.append(seconds(lambda: segment(volume, session.settings.method)))
        click_s.append(seconds(lambda: panel.press("apply")))
    if not session.draft.traces:
        raise SystemExit(f"Nothing was found in {path}, so there is nothing to drag.")

    curve, drag_s = session.nodes.part("Curve1"), []
    for index in range(curve.GetNumberOfControlPoints()):
        before = session.draft.traces[0].voxels_kji.tobytes()
        start = perf_counter()
        user.move_point(curve, index, [3, 2, -2])
        panel.settle()
        drag_s.append(perf_counter() - start)
        assert session.draft.traces[0].voxels_kji.tobytes() != before
        panel.press("undo")
    return median(library_s[1:]), median(click_s[1:]), median(drag_s), max(drag_s)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("volumes", nargs="+", type=Path)
    parser.add_argument("--method")
    parser.add_argument("--output", default="segmentation")
    parser.add_argument("--runs", type=int, default=5)
    arguments = parser.parse_args()

    import headless_slicer

    headless_slicer.install()
    from driver import Driver

    is_met = True
    with tempfile.TemporaryDirectory() as folder:
        headless_slicer.new_scene(folder)
        panel = Driver()
        settings = panel.session.settings
        settings.method, settings.output = arguments.method or settings.method, arguments.output
        print("| Volume | `segment()` | Click to scene | Extra | Drag, median | Drag, slowest |")
        for path in arguments.volumes:
            library_s, click_s, drag_s, slowest_s = measure(panel, path, arguments.runs)
            times = (library_s, click_s, click_s - library_s, drag_s, slowest_s)
            print(f"| {path.stem} |", *(f"{each:.3f} s |" for each in times))
            is_met &= click_s - library_s <= CLICK_OVERHEAD_S and slowest_s <= DRAG_S
        panel.close()
    if not is_met:
        raise SystemExit(f"Missed: at most {CLICK_OVERHEAD_S} s extra, and {DRAG_S} s for a drag.")


if __name__ == "__main__":
    main()
