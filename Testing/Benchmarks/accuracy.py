"""Scores the default method on folders of cases, or on fresh simulated volumes."""

import argparse
from pathlib import Path

import numpy as np

from CatheterSegLib import segment
from CatheterSegLib.evaluation.metrics import score_case
from CatheterSegLib.evaluation.pictures import write_picture
from CatheterSegLib.io.cases import case_name, read_case, volumes_in
from CatheterSegLib.simulation import simulate


def report(title, named_cases, model, pictures):
    rows = []
    for name, case in named_cases:
        result = segment(case.volume, model=model)
        rows.append(score_case(result, case))
        figures = {
            key: round(float(value), 2)
            for key, value in vars(rows[-1]).items()
            if value is not None
        }
        confidences = [round(instrument.confidence, 2) for instrument in result.instruments]
        print(f"  {name}: {figures}, confidence {confidences}")
        if pictures:
            write_picture(case.volume, result, pictures / f"{name}.png")
    print(f"{title}: {summary(rows)}")


def summary(rows):
    def known(field):
        return [value for row in rows if (value := getattr(row, field)) is not None]

    found, alarms, dice, tips_mm = map(known, ("found", "false_alarm", "dice", "tip_error_mm"))
    parts = []
    if found:
        parts.append(f"found {sum(found)}/{len(found)}")
    if dice:
        parts.append(f"mean Dice {np.mean(dice):.2f}")
    if tips_mm:  # no answer counts as infinitely far off
        parts.append(
            f"median tip error {np.median(tips_mm + [np.inf] * (len(found) - len(tips_mm))):.1f} mm"
        )
    if alarms:
        parts.append(f"alarms {sum(alarms)}/{len(alarms)}")
    return ", ".join(parts)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="*", type=Path)
    parser.add_argument(
        "--simulated", type=int, metavar="N", help="N with an instrument, N without"
    )
    parser.add_argument("--model", type=Path)
    parser.add_argument("--pictures", type=Path, metavar="DIR")
    arguments = parser.parse_args()
    for folder in arguments.folders:
        cases = ((case_name(path), read_case(path)) for path in volumes_in(folder))
        report(folder.name, cases, arguments.model, arguments.pictures)
    if count := arguments.simulated:
        seeds = range(10_000, 10_000 + 2 * count)
        cases = ((f"simulated_{seed}", simulate(seed, instruments=seed % 2)) for seed in seeds)
        report("simulated", cases, arguments.model, arguments.pictures)


if __name__ == "__main__":
    main()
