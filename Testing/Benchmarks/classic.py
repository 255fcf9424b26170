"""The classic method's speed against SimpleITK's Frangi filter, and what early rejection costs."""

import argparse
import resource
from pathlib import Path
from time import perf_counter

import numpy as np
import SimpleITK as sitk
from speed import median_seconds

from CatheterSegLib import read_volume, segment
from CatheterSegLib.classic.features import FeatureImage
from CatheterSegLib.examples import Example
from CatheterSegLib.fitting.sparse import FAINT_SCORE
from CatheterSegLib.io.cases import read_case, volumes_in
from CatheterSegLib.loading import load_method

FRANGI_SIGMAS_MM = (0.8, 1.2, 1.8, 2.7)
LEAST_SPEED_UP = 2
MOST_GB = 2
MOST_LOST = 0.01


def frangi(volume):
    image = sitk.GetImageFromArray(volume.voxels.astype(np.float32))
    image.SetSpacing(volume.spacing_kji_mm[::-1].tolist())
    smoothed = (sitk.SmoothingRecursiveGaussian(image, sigma) for sigma in FRANGI_SIGMAS_MM)
    return sitk.NaryMaximum([sitk.ObjectnessMeasure(each, objectDimension=1) for each in smoothed])


def is_fast(path, model):
    volume = read_volume(path)
    classic_s = median_seconds(lambda: segment(volume, "classic", model=model))
    peak_gb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6  # on Linux
    start = perf_counter()
    frangi(volume)
    frangi_s = perf_counter() - start
    print(
        f"{path.name}: classic {classic_s:.2f} s in {peak_gb:.2f} GB, "
        f"Frangi filter {frangi_s:.2f} s: {frangi_s / classic_s:.1f} times as fast"
    )
    return frangi_s >= LEAST_SPEED_UP * classic_s and peak_gb < MOST_GB


def loses_little(title, cases, model):
    """Of the instrument voxels that pass when all their features are measured."""
    loaded = load_method("classic", model, "cpu")
    cascade, odds, voxel_mm = loaded.scorer.cascade, loaded.scorer.odds, loaded.model.voxel_mm
    full, early = [], []
    for case in cases:
        example = Example.from_case(case, voxel_mm, np.random.default_rng(0))
        image, truth = FeatureImage(example.grid(voxel_mm).voxels), example.truth > 127
        full.append(cascade.classifier.margins(image.measure(cascade.features, np.argwhere(truth))))
        early.append(odds.scores(cascade.margins(image), truth.shape)[truth])
    full, is_dropped = np.concatenate(full), np.concatenate(early) == 0
    accepted, faint = (is_dropped[full > odds.margin_for(score)] for score in (0.5, FAINT_SCORE))
    print(
        f"{title}: early rejection drops {accepted.mean():.2%} of {len(accepted)} accepted voxels, "
        f"and {faint.mean():.2%} of the {len(faint)} that score above {FAINT_SCORE}"
    )
    return accepted.mean() <= MOST_LOST


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--time", type=Path, metavar="VOLUME")
    parser.add_argument("--cases", type=Path, metavar="DIR", nargs="+", default=[])
    parser.add_argument("--simulated", type=int, metavar="N")
    parser.add_argument("--model", type=Path)
    arguments = parser.parse_args()
    passes = [is_fast(arguments.time, arguments.model)] if arguments.time else []
    sets = {folder.name: map(read_case, volumes_in(folder)) for folder in arguments.cases}
    if count := arguments.simulated:
        from CatheterSegLib.simulation import simulate

        sets["simulated"] = (simulate(10_000 + n, instruments=1) for n in range(count))
    passes += [loses_little(title, cases, arguments.model) for title, cases in sets.items()]
    if not passes:
        parser.error("give --time, --cases or --simulated")
    if not all(passes):
        raise SystemExit("A target was missed.")


if __name__ == "__main__":
    main()
