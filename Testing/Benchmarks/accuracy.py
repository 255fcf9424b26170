"""Scores a method on folders of cases, or on fresh simulated volumes."""

import argparse
from itertools import pairwise
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from perturbations import PERTURBATIONS, crop_to_truth

from CatheterSegLib import Tracker, segment
from CatheterSegLib.core.curves import distances_mm, follows
from CatheterSegLib.evaluation.metrics import found_separately, score_case
from CatheterSegLib.evaluation.pictures import write_picture
from CatheterSegLib.fitting.verifier import RIGHT_TIP_MM
from CatheterSegLib.io.cases import case_name, read_case, volumes_in
from CatheterSegLib.simulation import simulate, simulate_sequence

SEQUENCE_FRAMES = 12


def scored(named_cases, find, pictures=None):
    """Each case with its result, printed as it comes."""
    for name, case in named_cases:
        result = find(case.volume)
        scores = vars(score_case(result, case))
        shown = ("found", "false_alarm", "dice", "tip_error_mm")
        figures = {key: round(float(scores[key]), 2) for key in shown if scores[key] is not None}
        confidences = [round(each.confidence, 2) for each in result.instruments + result.rejected]
        print(f"  {name}: {figures}, confidence {confidences}")
        if pictures:
            write_picture(case.volume, result, pictures / f"{name}.png")
        yield case, result


def summary(pairs, verdicts=None):
    """`verdicts` gains the confidence of each candidate, and whether it follows an instrument."""
    rows, alone, wires, tips = [], 0, [], []
    for case, result in pairs:
        rows.append(score_case(result, case))
        alone += bool(rows[-1].found) and len(result.instruments) == 1
        if len(case.centrelines_ras or ()) > 1:
            wires.append(f"{count_traced(result, case)} among {len(result.instruments)} curves")
        if result.instruments and rows[-1].tip_error_mm is not None:
            tips.append((result.instruments[0].is_tip_doubtful, rows[-1].tip_error_mm))
        if verdicts is not None:
            verdicts += [
                (c.confidence, is_true(c, case)) for c in result.instruments + result.rejected
            ]

    def known(field):
        return [value for row in rows if (value := getattr(row, field)) is not None]

    found, alarms, dice, tips_mm = map(known, ("found", "false_alarm", "dice", "tip_error_mm"))
    parts = []
    if found:
        parts.append(f"found {sum(found)}/{len(found)}, {alone} alone")
    if wires:
        parts.append(f"traced {' and '.join(wires)}")
    if dice:
        parts.append(f"mean Dice {np.mean(dice):.3f}")
    if tips_mm:  # no answer counts as infinitely far off
        parts.append(f"median tip error {np.median(tips_mm):.2f} mm")
        parts.append(f"{sum(mm > 10 for mm in tips_mm)} tips missed or over 10 mm off")
        sure_mm = [mm for is_doubtful, mm in tips if not is_doubtful]
        wrong = sum(mm > RIGHT_TIP_MM for mm in sure_mm)
        parts.append(f"{len(sure_mm)} of {len(tips)} tips sure, {wrong} of them wrong")
    if alarms:
        parts.append(f"alarms {sum(alarms)}/{len(alarms)}")
    return ", ".join(parts)


def count_traced(result, case):
    """The true lines that have 80% of some curve within 1.5 mm."""
    curves = [each.centreline_ras for each in result.instruments]
    return sum(
        any((distances_mm(curve, line) <= 1.5).mean() >= 0.8 for curve in curves)
        for line in case.centrelines_ras
    )


def is_true(candidate, case):
    return any(follows(candidate.centreline_ras, line) for line in case.centrelines_ras)


def draw_reliability(verdicts, path):
    confidence, truth = np.array(verdicts).T
    figure = Figure(figsize=(4.6, 4.2), layout="constrained")
    axes = figure.add_subplot(xlabel="Confidence", ylabel="Share that follow an instrument")
    axes.plot([0, 1], [0, 1], color="silver")
    bins = [
        (confidence > low) & (confidence <= high)
        for low, high in pairwise([0, 0.1, 0.35, 0.65, 0.9, 1])
    ]
    points = [(confidence[b].mean(), truth[b].mean(), b.sum()) for b in bins if b.any()]
    axes.plot(*np.array(points).T[:2], "o-")
    for x, y, count in points:
        axes.annotate(f"n={count}", (x, y), xytext=(-12, 7), textcoords="offset points")
    figure.savefig(path, dpi=100)


def on_folders(arguments, options):
    def find(volume):
        return segment(volume, **options)

    for folder in arguments.folders:
        cases = [(case_name(path), read_case(path)) for path in volumes_in(folder)]
        if arguments.cropped:
            cases = [(f"{name}, cropped", crop_to_truth(case)) for name, case in cases]
        finder = Tracker(**options).update if arguments.track else find
        print(f"{folder.name}: {summary(scored(cases, finder, arguments.pictures))}")
        if arguments.perturbed:
            changed = (
                (f"{name}, {change}", perturb(case))
                for change, perturb in PERTURBATIONS.items()
                for name, case in cases
            )
            print(f"{folder.name}, perturbed: {summary(scored(changed, find))}")


def on_simulated(arguments, options):
    def find(volume):
        return segment(volume, **options)

    if count := arguments.simulated:
        seeds, verdicts = range(10_000, 10_000 + 2 * count), []
        cases = ((f"simulated_{seed}", simulate(seed, instruments=seed % 2)) for seed in seeds)
        print(f"simulated: {summary(scored(cases, find, arguments.pictures), verdicts)}")
        if arguments.pictures:
            draw_reliability(verdicts, arguments.pictures / "reliability.png")
    if count := arguments.several:
        seeds = range(20_000, 20_000 + count)
        cases = ((f"several_{seed}", simulate(seed, instruments=2 + seed % 5)) for seed in seeds)
        found = [f for case, result in scored(cases, find) for f in found_separately(result, case)]
        print(f"several: {sum(found)}/{len(found)} instruments found separately")
    if count := arguments.sequences:
        tracked, single = [], []
        for seed in range(30_000, 30_000 + count):
            tracker = Tracker(**options)
            for case in simulate_sequence(seed, SEQUENCE_FRAMES):
                tracked.append((case, tracker.update(case.volume)))
                single.append((case, find(case.volume)))
        print(f"sequences, tracked: {summary(tracked)}")
        print(f"sequences, frame by frame: {summary(single)}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="*", type=Path)
    parser.add_argument("--cropped", action="store_true", help="to 10 mm around the true curve")
    parser.add_argument("--track", action="store_true", help="each folder is one sequence")
    parser.add_argument(
        "--perturbed", action="store_true", help="also with changed grey and geometry"
    )
    parser.add_argument(
        "--simulated", type=int, metavar="N", help="N with an instrument, N without"
    )
    parser.add_argument("--several", type=int, metavar="N", help="N with 2 to 6 instruments")
    parser.add_argument("--sequences", type=int, metavar="N", help="N simulated recordings")
    parser.add_argument("--method")
    parser.add_argument("--model", type=Path)
    parser.add_argument("--device", default="auto")
    parser.add_argument("--pictures", type=Path, metavar="DIR")
    arguments = parser.parse_args()
    options = {name: getattr(arguments, name) for name in ("method", "model", "device")}
    on_folders(arguments, options)
    on_simulated(arguments, options)


if __name__ == "__main__":
    main()
