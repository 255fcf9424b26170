"""The errors of the guidance measurements against the simulator's truth, and what they cost.

It fails if views and measurements take over 30 ms a frame, or a report over 2 s a volume.
"""

import argparse
import sys
from collections import Counter, defaultdict
from itertools import count, islice
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

import numpy as np
from tracking import FIRST_SEED, FRAMES, load_loop, pair_up

from CatheterSegLib import Instrument, read_volume, segment, track_recording, write_report
from CatheterSegLib.core.curves import heading, unit
from CatheterSegLib.guidance import (
    GreyScale,
    SteadyAxes,
    Straightener,
    aim_at,
    tip_heading,
    tip_motion,
    view_ahead,
    wall_ahead_mm,
)
from CatheterSegLib.guidance.wall import REACH_MM
from CatheterSegLib.simulation import demo_case, draw_scene, render
from CatheterSegLib.utils.tensors import choose_device, to_array, to_tensor

MAX_FRAME_MS, MAX_REPORT_S = 30, 2
FIRST_HEART_SEED = 2000


def hearts(first_seed):
    """Scenes of a heart or a heart phantom in which one instrument shows its tip."""
    for seed in count(first_seed):
        scene = draw_scene(np.random.default_rng(seed), instruments=1, view="pyramid")
        if scene.anatomy.kind in ("heart", "phantom"):
            case = render(scene, choose_device("auto"))
            if case.centrelines_ras and not case.tips_out_of_view:
                yield scene, case


def true_wall_mm(scene, line_ras):
    """To the first wall, muscle or leaflet on the heading, if that is in view and in reach."""
    ahead_mm, anatomy = np.arange(0, REACH_MM, 0.1), scene.anatomy
    ray_mm = (line_ras[0] + ahead_mm[:, None] * tip_heading(line_ras))[:, ::-1].copy()
    ray = to_tensor(ray_mm)
    outline_mm, blood_mm = anatomy.wall_distances_mm(ray)
    roughness_mm = anatomy.trabeculae_mm.at(ray)
    is_solid = blood_mm + roughness_mm > 0
    for muscle in anatomy.muscles:
        is_solid |= muscle.distance_mm(ray) < roughness_mm
    for leaflet in anatomy.leaflets:
        surface_mm = leaflet.surface.distance_mm(ray) + leaflet.waves_mm.at(ray)
        is_there = (leaflet.extent.distance_mm(ray) < 0) & (leaflet.orifice.distance_mm(ray) > 0)
        is_there &= (outline_mm < 0) == leaflet.is_in_blood
        is_solid |= is_there & (surface_mm.abs() < leaflet.thickness_mm)
    is_shown = (to_array(is_solid) > 0) & np.logical_and.accumulate(scene.probe.sees(ray_mm))
    return float(ahead_mm[is_shown.argmax()]) if is_shown.any() else None


def measure_volumes(number, seed, errors, counts):
    """The target is 10 to 30 mm from the true tip, and usually within 30 degrees of its heading."""
    rng = np.random.default_rng(seed)
    for scene, case in islice(hearts(seed), number):
        for found, _ in pair_up(segment(case.volume).instruments, case.centrelines_ras):
            counts["found"] += 1
            if found.is_tip_doubtful:
                continue
            line_ras, true_ras = found.centreline_ras, case.centrelines_ras[0]
            direction = unit(heading(true_ras) + rng.normal(0, 0.3, 3))
            offset_mm = rng.uniform(10, 30) * direction
            angle_rad, distance_mm = (
                np.arccos(direction @ heading(true_ras)),
                np.linalg.norm(offset_mm),
            )
            truth = (
                distance_mm,
                np.degrees(angle_rad),
                distance_mm * np.sin(min(angle_rad, np.pi / 2)),
            )
            names = "Distance to the target (mm)", "Angle to the target (deg)", "Miss (mm)"
            for name, error in zip(
                names, np.subtract(aim_at(line_ras, true_ras[0] + offset_mm), truth), strict=True
            ):
                errors[name].append(error)
            wall_mm, true_mm = wall_ahead_mm(case.volume, line_ras), true_wall_mm(scene, line_ras)
            said, there = ("no wall" if mm is None else "a wall" for mm in (wall_mm, true_mm))
            counts[f"{said} measured, {there} there"] += 1
            if None not in (wall_mm, true_mm):
                errors["Wall ahead (mm)"].append(wall_mm - true_mm)
                counts["walls over 5 mm nearer than measured"] += wall_mm - true_mm > 5


def measure_loops(number, seed, cache, errors):
    """For each track of at least four frames, over the frames in which it is found."""
    for loop in (load_loop(seed + n, cache) for n in range(number)):
        tracks = defaultdict(lambda: [[None] * FRAMES, [None] * FRAMES])
        results = track_recording([volume for volume, *_ in loop])
        for frame, (result, (_, lines_ras, _)) in enumerate(zip(results, loop, strict=True)):
            for each, index in pair_up(result.instruments, lines_ras):
                if not each.is_bridged:
                    found, true = tracks[each.label]
                    found[frame], true[frame] = each, Instrument(lines_ras[index], 1.0, 1.0)
        for found, true in tracks.values():
            if len(seen := list(filter(None, found))) >= 4:
                kind = "some tips in doubt" if any(i.is_tip_doubtful for i in seen) else "sure tips"
                measured, truth = tip_motion(found), tip_motion(true)
                errors[f"Excursion, {kind} (mm)"].append(measured.excursion_mm - truth.excursion_mm)
                misses = measured.speeds - truth.speeds
                errors[f"Speed, {kind} (mm/frame)"] += misses[~np.isnan(misses)].tolist()


def measure_cost(volume):
    """Prints the medians, and returns whether both meet their targets."""
    result = segment(volume)
    line_ras, straightener, axes = (
        result.instruments[0].centreline_ras,
        Straightener(),
        SteadyAxes(),
    )

    def guide(_):
        grey_scale = GreyScale.of(volume)
        aim_at(line_ras, line_ras[0] + 10)
        wall_ahead_mm(volume, line_ras, grey_scale)
        straightener.update(volume, line_ras, grey_scale)
        view_ahead(volume, line_ras, axes, grey_scale)

    with TemporaryDirectory() as folder:
        frame_ms = 1000 * median_s(guide, 21)
        report_s = median_s(lambda n: write_report(volume, result, folder, str(n)), 5)
    print(f"Views and measurements: {frame_ms:.0f} ms a frame (at most {MAX_FRAME_MS})")
    print(f"A report: {report_s:.2f} s a volume (at most {MAX_REPORT_S})")
    return frame_ms <= MAX_FRAME_MS and report_s <= MAX_REPORT_S


def median_s(work, repeats):
    times_s = []
    for number in range(repeats):
        start_s = perf_counter()
        work(number)
        times_s.append(perf_counter() - start_s)
    return np.median(times_s)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--volumes", type=int, default=120)
    parser.add_argument("--loops", type=int, default=50)
    parser.add_argument("--cache", type=Path, help="as for tracking.py")
    parser.add_argument("--time", metavar="VOLUME", type=Path, help="only time it, on this volume")
    arguments, errors, counts = parser.parse_args(), defaultdict(list), Counter()
    if arguments.time:
        return int(not measure_cost(read_volume(arguments.time)))
    measure_volumes(arguments.volumes, FIRST_HEART_SEED, errors, counts)
    measure_loops(arguments.loops, FIRST_SEED, arguments.cache, errors)
    print("| Measurement | Count | Median error | 90th percentile |\n|---|---|---|---|")
    for name, values in errors.items():
        median, high = np.percentile(np.abs(values), [50, 90])
        print(f"| {name} | {len(values)} | {median:.1f} | {high:.1f} |")
    print(*(f"{name}: {number}" for name, number in sorted(counts.items())), sep="\n")
    return int(not measure_cost(demo_case().volume))


if __name__ == "__main__":
    sys.exit(main())
