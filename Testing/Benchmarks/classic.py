"""What the classic method's early rejection costs."""

import argparse
from pathlib import Path

import numpy as np

from CatheterSegLib.fitting.sparse import FAINT_SCORE
from CatheterSegLib.io.cases import read_case, volumes_in
from CatheterSegLib.methods.classic.features import FeatureImage
from CatheterSegLib.methods.loading import load_method
from CatheterSegLib.simulation import simulate
from CatheterSegLib.training.common.examples import Example

MAX_LOST = 0.01


def loses_little(title, cases, model):
    """Of the instrument voxels that pass when all their features are measured."""
    loaded = load_method("classic", model, "cpu")
    cascade, scaling, voxel_mm = (
        loaded.predictor.cascade,
        loaded.predictor.scaling,
        loaded.model.voxel_mm,
    )
    full, early = [], []
    for case in cases:
        example = Example.from_case(case, voxel_mm, np.random.default_rng(0))
        image, truth = FeatureImage(example.grid(voxel_mm).voxels), example.mask
        full.append(cascade.classifier.margins(image.measure(cascade.features, np.argwhere(truth))))
        early.append(scaling.scores(cascade.margins(image), truth.shape)[truth])
    full, is_dropped = np.concatenate(full), np.concatenate(early) == 0
    accepted, faint = (is_dropped[full > scaling.margin_for(score)] for score in (0.5, FAINT_SCORE))
    print(
        f"{title}: early rejection drops {accepted.mean():.2%} of {len(accepted)} accepted voxels, "
        f"and {faint.mean():.2%} of the {len(faint)} that score above {FAINT_SCORE}"
    )
    return accepted.mean() <= MAX_LOST


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", type=Path, metavar="DIR", nargs="+", default=[])
    parser.add_argument("--simulated", type=int, metavar="N")
    parser.add_argument("--model", type=Path)
    arguments = parser.parse_args()
    sets = {folder.name: map(read_case, volumes_in(folder)) for folder in arguments.cases}
    if count := arguments.simulated:
        sets["simulated"] = (simulate(10_000 + n, instruments=1) for n in range(count))
    passes = [loses_little(title, cases, arguments.model) for title, cases in sets.items()]
    if not passes:
        parser.error("give --cases or --simulated")
    if not all(passes):
        raise SystemExit("A target was missed.")


if __name__ == "__main__":
    main()
