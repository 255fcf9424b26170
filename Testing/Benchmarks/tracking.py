"""Counts the simulated loops in which a tracker mixes up two instruments, or the ends of one.

In each loop one instrument stays, one enters and one leaves, and two of them cross. It fails if
more than 1 loop in 50 has an identity switch, or a swap of tip and tail, when tracked as a file.
"""

import argparse
import pickle
import sys
from collections import Counter, defaultdict
from itertools import product
from pathlib import Path

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial import KDTree

from CatheterSegLib import Tracker, track_recording
from CatheterSegLib.core.curves import FOUND_WITHIN_MM, tangents
from CatheterSegLib.simulation.traffic import simulate_traffic

FRAMES, FIRST_SEED = 12, 70_000
WAYS = {
    "file": track_recording,
    "live": lambda volumes: map(Tracker().update, volumes),
}


def load_loop(seed, cache):
    """For each frame: its volume, its true centrelines, and which instruments those are."""
    path = cache and cache / f"{seed}.pkl"
    if path and path.exists():
        return pickle.loads(path.read_bytes())
    loop = [(c.volume, c.centrelines_ras, ids) for c, ids in simulate_traffic(seed, FRAMES)]
    if path:
        cache.mkdir(parents=True, exist_ok=True)
        path.write_bytes(pickle.dumps(loop))
    return loop


def pair_up(instruments, lines_ras, last_labels=()):
    """Each reported curve with the true one that it lies on, one to one.

    As in CLEAR MOT, a true curve keeps the label that it had for as long as that still lies on it.
    """
    away_mm = np.array(
        [[np.median(KDTree(t).query(i.centreline_ras)[0]) for t in lines_ras] for i in instruments]
    ).reshape(len(instruments), len(lines_ras))
    costs = away_mm.clip(max=2 * FOUND_WITHIN_MM)
    for (n, each), (m, label) in product(enumerate(instruments), enumerate(last_labels)):
        costs[n, m] -= 100 * (each.label == label and away_mm[n, m] <= FOUND_WITHIN_MM)
    pairs = zip(*linear_sum_assignment(costs), strict=True)
    return [(instruments[n], m) for n, m in pairs if away_mm[n, m] <= FOUND_WITHIN_MM]


def is_reversed(line_ras, true_ras):
    nearest = KDTree(true_ras).query(line_ras)[1]
    return (tangents(line_ras) * tangents(true_ras)[nearest]).sum() < 0


def score(frames, truths):
    """The counts of one loop, and its tip errors."""
    counts, errors_mm, ways = Counter(), [], defaultdict(set)
    first_shown, first_found, last_labels = {}, {}, {}
    for frame, (instruments, (lines_ras, identities)) in enumerate(
        zip(frames, truths, strict=True)
    ):
        pairs = pair_up(instruments, lines_ras, list(map(last_labels.get, identities)))
        counts.update(shown=len(lines_ras), found=len(pairs), false=len(instruments) - len(pairs))
        first_shown = dict.fromkeys(identities, frame) | first_shown
        for each, index in pairs:
            last_labels[identities[index]] = each.label
            first_found.setdefault(identities[index], frame)
            ways[identities[index], each.label].add(
                is_reversed(each.centreline_ras, lines_ras[index])
            )
            errors_mm.append(np.linalg.norm(each.tip_ras - lines_ras[index][0]))
    identities, labels = ({pair[n] for pair in ways} for n in range(2))
    entered = [n for n, frame in first_shown.items() if frame]
    counts.update(
        switch=int(len(ways) > len(identities) or len(ways) > len(labels)),
        shared=int(len(ways) > len(labels)),
        swap=int(any(len(each) > 1 for each in ways.values())),
        reversed=int(any(True in each for each in ways.values())),
        entered=len(entered),
        at_once=sum(first_found.get(n, np.inf) <= first_shown[n] for n in entered),
        within_3=sum(first_found.get(n, np.inf) < first_shown[n] + 3 for n in entered),
    )
    return counts, errors_mm


def describe(counts, errors_mm, loops):
    return (
        f"loops with an identity switch {counts['switch']}/{loops} (one label on two instruments "
        f"{counts['shared']}), a swap within a track {counts['swap']}, the wrong end in any frame "
        f"{counts['reversed']}; found {counts['found']}/{counts['shown']}, other curves "
        f"{counts['false']}; of {counts['entered']} that enter, {counts['at_once']} found at once "
        f"and {counts['within_3']} within 3 frames; median tip error {np.median(errors_mm):.2f} "
        f"mm, over 5 mm in {np.mean(np.array(errors_mm) > 5):.0%}"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--loops", type=int, default=50)
    parser.add_argument("--seed", type=int, default=FIRST_SEED, help="of the first loop")
    parser.add_argument("--ways", nargs="+", choices=WAYS, default=["file", "live"])
    parser.add_argument("--cache", type=Path, help="a folder that keeps the simulated loops")
    arguments = parser.parse_args()
    totals, errors_mm = defaultdict(Counter), defaultdict(list)
    for seed in range(arguments.seed, arguments.seed + arguments.loops):
        loop = load_loop(seed, arguments.cache)
        for way in arguments.ways:
            results = WAYS[way]([volume for volume, *_ in loop])
            counts, own_mm = score([r.instruments for r in results], [f[1:] for f in loop])
            totals[way].update(counts)
            errors_mm[way] += own_mm
            if faults := [name for name in ("switch", "swap", "reversed") if counts[name]]:
                print(f"Seed {seed}, {way}: {', '.join(faults)}", flush=True)
    for way in arguments.ways:
        print(f"{way}: {describe(totals[way], errors_mm[way], arguments.loops)}")
    allowed = np.ceil(arguments.loops / 50)
    return int(max(totals["file"]["switch"], totals["file"]["swap"]) > allowed)


if __name__ == "__main__":
    sys.exit(main())
