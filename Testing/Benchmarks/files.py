"""Times a long tracked sweep, and the listing of a large archive, against their targets.

    python Testing/Benchmarks/files.py

It writes its inputs, about 400 MB, to a temporary folder. Linux only, for the peak memory.
"""

import sys
import zlib
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter, process_time

import numpy as np

sys.path.append(str(Path(__file__).parents[1]))

import dicom_files
import sweep_files
from speed.timing import peak_gb

from CatheterSegLib import read_volume
from CatheterSegLib.io.inputs import find_inputs

FRAMES, WIDTH, HEIGHT, INPUTS = 1000, 640, 480, 10_000
SWEEP_TARGET, LISTING_TARGET = "15 s, 2 GB", "5 s"


def write_sweep(folder):
    """Compressed speckle, of 128 x 96 mm, swept over 150 mm."""
    poses = [
        sweep_files.rigid([10 * np.sin(n / 90), 5 * np.cos(n / 70), n / 100], [0, 0, 0.15 * n])
        @ np.diag([sweep_files.PIXEL_MM] * 3 + [1])
        for n in range(FRAMES)
    ]
    lines = ["NDims = 3", f"DimSize = {WIDTH} {HEIGHT} {FRAMES}", "CompressedData = True"]
    for index, fields in enumerate(sweep_files.tracked_fields(poses)):
        lines += [f"Seq_Frame{index:04}_{name} = {value}" for name, value in fields.items()]
    lines += ["ElementType = MET_UCHAR", "ElementDataFile = LOCAL\n"]
    speckle = np.random.default_rng(0).rayleigh(40, (HEIGHT, WIDTH)).clip(1, 255).astype(np.uint8)
    packer = zlib.compressobj(1, strategy=zlib.Z_HUFFMAN_ONLY)
    with (folder / "sweep.igs.mha").open("wb") as file:
        file.write("\n".join(lines).encode())
        for index in range(FRAMES):
            file.write(packer.compress(np.roll(speckle, index).tobytes()))
        file.write(packer.flush())
    sweep_files.write_settings(folder / "plus.xml")


def write_archive(folder, name, content):
    for index in range(INPUTS):
        (visit := folder / f"visit_{index % 100}").mkdir(parents=True, exist_ok=True)
        (visit / name.format(index)).write_bytes(content)


def compound(folder):
    read_volume(folder / "sweep.igs.mha", calibration=folder / "plus.xml")


def list_and_shard(folder):
    found = find_inputs([folder], recursive=True)
    if len(found.recordings) != INPUTS or not found.shard(1, 8):
        raise SystemExit(f"{len(found.recordings)} inputs were found, not {INPUTS}.")


def measure(work, folder):
    start_s, start_cpu_s = perf_counter(), process_time()
    work(folder)
    return perf_counter() - start_s, process_time() - start_cpu_s, peak_gb()


def report(title, target, work, folder):
    """In a new process, so that it starts cold and its peak memory is its own."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        wall_s, cpu_s, memory_gb = pool.submit(measure, work, folder).result()
    print(f"| {title} | {wall_s:.1f} | {cpu_s:.1f} | {memory_gb:.2f} | {target} |", flush=True)


def main():
    print("| Work | Seconds | CPU seconds | Peak GB | Target |\n|---|---|---|---|---|")
    with TemporaryDirectory() as name:
        write_sweep(folder := Path(name))
        report(f"Compound {FRAMES} frames of {WIDTH} x {HEIGHT}", SWEEP_TARGET, compound, folder)
        dicom_files.write_philips(folder / "one", np.zeros((1, 4, 4, 4), np.uint8), (1, 1, 1))
        for kind, pattern, content in (
            ("NRRD", "{}.nrrd", b""),  # which are listed by name alone
            ("DICOM", "IM_{}", (folder / "one").read_bytes()),
        ):
            write_archive(folder / kind, pattern, content)
            report(
                f"List and shard {INPUTS} {kind} inputs",
                LISTING_TARGET,
                list_and_shard,
                folder / kind,
            )


if __name__ == "__main__":
    main()
