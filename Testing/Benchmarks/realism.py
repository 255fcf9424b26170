"""Real and simulated volumes side by side, with their grey levels and the size of their speckle."""

import argparse
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from scipy.ndimage import gaussian_filter, minimum_filter

from CatheterSegLib import read_volume
from CatheterSegLib.preprocessing.grid import to_working_grid
from CatheterSegLib.simulation import draw_scene, render
from CatheterSegLib.utils.tensors import choose_device

VOXEL_MM = 0.8


def speckle_mm(plane, axis):
    """The full width at which the correlation of the fine detail has fallen to a half."""
    detail = (plane - gaussian_filter(plane, 5)) * (minimum_filter(plane, 9) > 0)
    correlation = [(detail * np.roll(detail, lag, axis)).sum() for lag in range(10)]
    falling = np.minimum.accumulate(correlation) / correlation[0]
    return 2 * VOXEL_MM * np.interp(-0.5, -falling, range(10))


def simulated_hearts(count, is_transthoracic):
    rng = np.random.default_rng(0)
    while count:
        scene = draw_scene(rng, instruments=0, view="pyramid")
        if scene.anatomy.kind == "heart" and scene.probe.is_transthoracic == is_transthoracic:
            count -= 1
            yield "simulated", render(scene, choose_device("cpu")).volume


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("volumes", nargs="+", type=Path)
    parser.add_argument("--transthoracic", action="store_true", help="else probes near the heart")
    parser.add_argument("--picture", type=Path, required=True)
    arguments = parser.parse_args()
    named = [(path.stem, read_volume(path)) for path in arguments.volumes]
    named += simulated_hearts(12 - len(named), arguments.transthoracic)

    figure = Figure(figsize=(16, 10), layout="constrained")
    print("volume: grey at the quartiles and the 95th percentile; speckle along and across, in mm")
    for axes, (name, volume) in zip(figure.subplots(3, 4).flat, named, strict=True):
        voxels = to_working_grid(volume, VOXEL_MM).voxels
        plane = voxels[:, voxels.shape[1] // 2]
        greys = np.percentile(voxels[voxels > 0], [25, 50, 75, 95]).round(2)
        print(f"{name}: {greys}; {speckle_mm(plane, 0):.1f} x {speckle_mm(plane, 1):.1f}")
        axes.imshow(plane, cmap="gray", vmin=0, vmax=1)
        axes.set(title=name, xticks=[], yticks=[])
    figure.savefig(arguments.picture, dpi=80)


if __name__ == "__main__":
    main()
