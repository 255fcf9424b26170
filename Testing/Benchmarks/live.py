"""Streams frames through the panel's live mode, and checks that it holds its memory and latency.

It uses the real worker and a real scene. Linux only.
"""

import argparse
import os
import sys
import tempfile
from pathlib import Path
from time import perf_counter

import numpy as np

TESTING = Path(__file__).resolve().parents[1]
sys.path += [str(TESTING / "Slicer"), str(TESTING.parent / "CatheterSeg")]

PARTS = 5
# Of the last part against the second. In the first, caches fill.
MAX_GROWTH_MB, MAX_SLOWDOWN = 30, 1.25
FRAMES_A_BEAT, SWAY_VOXELS = 20, 4


def resident_mb(process_id):
    pages = int(Path(f"/proc/{process_id}/statm").read_text().split()[1])
    return pages * os.sysconf("SC_PAGE_SIZE") / 1e6


def swaying_frames(count):
    """The sample, cropped around its catheter. Noise makes every frame new."""
    from CatheterSegLib.io.cases import read_case
    from CatheterSegLib.utils.resources import SAMPLE_PATH

    case, rng = read_case(SAMPLE_PATH), np.random.default_rng(0)
    volume = case.volume.around(case.centrelines_ras[0], 14)
    for index in range(count):
        shift = round(SWAY_VOXELS * np.sin(2 * np.pi * index / FRAMES_A_BEAT))
        moved = np.roll(volume.voxels, shift, axis=2) * rng.uniform(0.9, 1, volume.voxels.shape)
        yield volume.with_voxels(moved.astype(np.uint8))


def stream(panel, frames):
    """For each frame: ms until it shows, MB here and in the worker, and whether it was found."""
    import slicer

    from CatheterSegLib.scene.loading import add_volume
    from CatheterSegLib.worker.client import shared_worker

    session = panel.session
    session.choose_volume(node := add_volume(next(frames), "Stream"))
    panel.settle()
    panel.press("live", wait=False)
    panel.until(lambda: session.live and session.live.draft)
    print(" x ".join(map(str, node.GetImageData().GetDimensions())), "voxels")
    for frame in frames:
        shown, start = session.live.draft, perf_counter()
        slicer.util.updateVolumeFromArray(node, frame.voxels)
        panel.until(lambda shown=shown: session.live.draft is not shown)
        latency_ms = 1000 * (perf_counter() - start)
        memory_mb = map(resident_mb, (os.getpid(), shared_worker().process.child.pid))
        yield latency_ms, *memory_mb, bool(session.live.draft.instruments)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--frames", type=int, default=1000)
    parser.add_argument("--method")
    arguments = parser.parse_args()

    import headless_slicer

    headless_slicer.install()
    from driver import Driver

    with tempfile.TemporaryDirectory() as folder:
        headless_slicer.new_scene(folder)
        panel = Driver()
        panel.session.settings.method = arguments.method or panel.session.settings.method
        rows = np.array(list(stream(panel, swaying_frames(arguments.frames + 1))))
        panel.close()

    print("| Part | Found | Latency, median | 99th percentile | Scene's memory | Worker's memory |")
    parts = np.array_split(rows, PARTS)
    medians = np.array([np.median(part[:, :3], axis=0) for part in parts])
    for number, (part, (ms, scene_mb, worker_mb)) in enumerate(zip(parts, medians, strict=True), 1):
        print(
            f"| {number} | {part[:, 3].sum():.0f} of {len(part)} | {ms:.0f} ms "
            f"| {np.percentile(part[:, 0], 99):.0f} ms | {scene_mb:.0f} MB | {worker_mb:.0f} MB |"
        )
    early, late = medians[[1, -1]]
    if late[0] > MAX_SLOWDOWN * early[0] or (late - early)[1:].max() > MAX_GROWTH_MB:
        raise SystemExit(f"Missed: at most {MAX_SLOWDOWN}x slower, and {MAX_GROWTH_MB} MB more.")


if __name__ == "__main__":
    main()
