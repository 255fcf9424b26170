"""The tables of the benchmark. Each also records the figures that have a target."""

from statistics import median

import releases
import tables
from run import FEW, LABELLED_CASES
from tables import TIMING, cells, duration, memory
from timing import command, in_new_process, python

from CatheterSegLib.cli.syntax import COMMANDS
from CatheterSegLib.methods.registry import DEFAULT_METHOD, METHODS

MAIN_METHODS = [method.name for method in METHODS if not method.is_baseline]
NETWORKS = [method.name for method in METHODS if not method.is_cpu_only and method.is_shipped]
TENFOLD = ["Tenfold, finer", "Tenfold, wider"]
SHORT_SEQUENCE, LONG_SEQUENCE = 25, 100
TRAINING_STEPS = 4
LIBRARIES = "scipy.spatial, scipy.ndimage, SimpleITK"
WAYS = [
    *("Python, cold", "Warm", "Peak memory"),
    *("Slicer, cold", "Warm", "Peak memory"),
    *("Command", "Peak memory"),
]


def start_up(run):
    tables.start("Start-up", "What", "Time")
    help_s = max(command(*name, "--help").cold_s for name in [[], *zip(COMMANDS)])
    turns = [
        (python("-c", f"import {LIBRARIES}").cold_s, run.command("segment", path).cold_s)
        for path in run.frames[:FEW]
    ]
    import_s, cold_s = map(median, zip(*turns, strict=True))
    warm_s = run.segmenting(DEFAULT_METHOD, "Recording").warm_s
    tables.row("The slowest `--help`", duration(help_s))
    tables.row(f'`python -c "import {LIBRARIES}"`', duration(import_s))
    tables.row("A warm `segment()`", duration(warm_s))
    tables.row("`catheterseg segment`", duration(cold_s))
    run.record("help", help_s)
    run.record("cold", cold_s - import_s - warm_s)


def methods(run):
    tables.start(f"Segmenting a frame of {run.size('Recording')}", "Method", *WAYS)
    for method in filter(lambda each: each.is_shipped, METHODS):
        name, paths = method.name, run.frames[: 2 if method.is_baseline else FEW]
        if method.is_baseline:
            in_python = in_new_process("library:segmenting", paths, name, run.device)
        else:
            in_python = run.segmenting(name, "Recording")
        tables.row(f"`{name}`", *_ways(in_python, *_in_slicer_and_command(run, name, paths)))


def inputs(run):
    """The default method in every way; the others in Python, and not on the widest volume."""
    tables.start("Other inputs", "Input", "Voxels", "Method", *WAYS)
    for name in ["Small", "Large", "Adult", *TENFOLD, "No instrument", "Cluttered"]:
        for method in [DEFAULT_METHOD] if name == TENFOLD[-1] else MAIN_METHODS:
            timings = [run.segmenting(method, name)]
            if method == DEFAULT_METHOD:
                timings += _in_slicer_and_command(run, method, run.volumes(name)[:2])
            tables.row(name, run.size(name), f"`{method}`", *_ways(*timings))
    for name in TENFOLD:
        run.record(
            name, in_new_process("library:growth", run.frames, run.volumes(name), run.device)
        )
    run.record("tenfold memory", max(run.segmenting(DEFAULT_METHOD, n).peak_gb for n in TENFOLD))


def tracking(run):
    """The mean includes the periodic full searches."""
    headings = ("Full search", "Tracked, median", "Tracked, mean", "Peak memory")
    tables.start("Tracking, a frame", "Method", "Frames", *headings)
    for method in MAIN_METHODS:
        full_s = run.segmenting(method, "Recording").warm_s
        tracked = in_new_process("library:tracking", run.frames, method, run.device)
        tables.row(f"`{method}`", len(run.frames), duration(full_s), *_tracked(tracked))
    run.record("tracked", in_new_process("library:tracking_gain", run.frames, run.device))
    paths = {count: run.sequence(count) for count in (SHORT_SEQUENCE, LONG_SEQUENCE)}
    for count, path in paths.items():
        tracked = in_new_process("library:tracking", [path], DEFAULT_METHOD, run.device)
        tables.row(f"`{DEFAULT_METHOD}`", f"{count}, in one file", "", *_tracked(tracked))

    tables.start("Tracking, a whole file", "Through", "Frames", "Cold", "Peak memory")
    short, long = (run.command("segment", path) for path in paths.values())
    tables.row("Command", SHORT_SEQUENCE, *cells(short)[::2])
    tables.row("Command", LONG_SEQUENCE, *cells(long)[::2])
    in_slicer = run.job("scene:tracking", paths[LONG_SEQUENCE])
    tables.row("Slicer", LONG_SEQUENCE, *cells(in_slicer)[::2])
    run.record("sequence memory", long.peak_gb / short.peak_gb)


def features(run):
    paths, cases, device = run.frames[:FEW], run.cases(), run.device
    tables.start("Features", "What", *WAYS)

    def row(what, *timings):
        tables.row(what, *_ways(*timings))

    def in_both(job, *arguments):
        return [run.job(f"{module}:{job}", *arguments) for module in ("library", "scene")]

    row("Read a frame", *in_both("reading", paths))
    row("Write a result (Slicer: accept a case)", *in_both("writing", paths))
    row("Correct: move a point", *in_both("correcting", paths[0]))
    simulating = run.command(
        "simulate", "--view", "pyramid", "--instruments", 1, "--voxel-size", 0.55
    )
    row("Simulate a volume", in_new_process("library:simulating", FEW, device), None, simulating)
    for method in NETWORKS:
        options = ("--fine-tune", "--method", method, "--cases", cases, "--effort", 0.001)
        steps = in_both("training", cases, method, TRAINING_STEPS)
        what = f"A fine-tuning step of `{method}` (command: the shortest run)"
        row(what, *steps, run.command("train", *options))
    evaluating = run.command("evaluate", cases)
    row(f"Evaluate {LABELLED_CASES} cases", *in_both("evaluating", cases), evaluating)


def panel(run):
    headings = ("`segment()`", "Click to scene", "Extra", "Drag, median", "Drag, slowest")
    tables.start("The panel", "Input", "Voxels", *headings)
    extras_s, slowest_s = [], []
    for name in ("Recording", "Large"):
        library_s, click_s, drag_s = run.job("scene:clicking", run.volumes(name))
        extras_s.append(median(click_s) - median(library_s))
        slowest_s.append(max(drag_s))
        times_s = (median(library_s), median(click_s), extras_s[-1], median(drag_s), max(drag_s))
        tables.row(name, run.size(name), *map(duration, times_s))
    run.record("click", max(extras_s))
    run.record("drag", max(slowest_s))


def screen(run):
    headings = ("Plain views", "Screen and measurements", "Extra", "Greatest step of a plane")
    tables.start("A frame of playback", "Voxels", *headings)
    plain_s, screen_s, turn_deg, shift_mm = run.job("scene:playing", run.frames)
    plain_s, screen_s = median(plain_s), median(screen_s)
    times = map(duration, (plain_s, screen_s, screen_s - plain_s))
    tables.row(run.size("Recording"), *times, f"{turn_deg:.1f} degrees, {shift_mm:.1f} mm")
    run.record("screen", 1000 * (screen_s - plain_s))


def peers(run):
    tables.start("Peers, on one frame", "Peer", "Time", "Peak memory")
    frangi = in_new_process("frangi:filtering", run.frames[1])
    tables.row("SimpleITK's Frangi filter, four scales", *cells(frangi)[::2])
    unet, gflop = in_new_process("unet:segmenting", run.frames[1], run.device)
    run.unet = gflop, unet.cold_s
    tables.row("U-Net: MONAI's DynUNet in nnU-Net's layout", *cells(unet)[::2])
    classic = run.segmenting("classic", "Recording")
    run.record("classic", frangi.cold_s / classic.warm_s)
    run.record("classic memory", classic.peak_gb)
    for target, method in (("default", DEFAULT_METHOD), ("poi-fusenet", "poi-fusenet")):
        run.record(target, unet.cold_s / run.segmenting(method, "Recording").warm_s)


def fair_peer(run):
    tables.start("The U-Net peer on our working grid, in one pass", *TIMING)
    unet = in_new_process("unet:on_working_grid", run.frames[1], run.device)
    tables.row(*cells(unet))
    run.record("fair", unet.warm_s / run.segmenting(DEFAULT_METHOD, "Recording").warm_s)


def earlier(run):
    """Our side never loads torch."""
    if not (other := run.other_checkout):
        return
    tables.start(f"In turns with {other.name}", "What", "Then", "Now", "Ratio")
    pairs_s = {
        "warm": releases.warm_s(other, "segment", run.frames),
        "adult": releases.warm_s(other, "segment", run.volumes("Adult")),
        "no instrument": releases.warm_s(other, "segment", run.volumes("No instrument")),
        "track": releases.warm_s(other, "track", run.frames),
        "command": releases.command_s(other, run, run.frames[:5]),
    }
    for name, (then_s, now_s) in pairs_s.items():
        tables.row(name, duration(then_s), duration(now_s), f"{then_s / now_s:.2f}")
        run.record(f"earlier {name}", then_s / now_s)
    run.record("earlier without torch", pairs_s["warm"][1] / pairs_s["warm"][0])


def networks(run):
    ceiling = in_new_process("networks:ceiling", run.device)
    title = f"Networks, against a ceiling of {ceiling:.0f} GFLOP/s"
    tables.start(title, "Network", "GFLOP a frame", "Scoring", "GFLOP/s", "Of the ceiling")

    def row(name, gflop, time_s):
        rate = gflop / time_s
        tables.row(name, f"{gflop:.1f}", duration(time_s), f"{rate:.0f}", f"{rate / ceiling:.1%}")

    for method in NETWORKS:
        row(f"`{method}`", *in_new_process("networks:scoring", run.frames[:4], method, run.device))
    if run.unet:
        row("U-Net peer", *run.unet)


def gpu(run):
    tables.start(f"From a volume in memory to the result, on {run.device}", "Method", *TIMING)
    timings = {method: run.segmenting(method, "Recording") for method in NETWORKS}
    for method, timing in timings.items():
        tables.row(f"`{method}`", *cells(timing))
    run.record("gpu default", 1000 * timings[DEFAULT_METHOD].warm_s)
    paper = run.job("networks:paper_preset", run.frames)
    tables.row("`paper` preset, untrained, five patches", *cells(paper))
    run.record("gpu paper", 1000 * paper.warm_s)


def _in_slicer_and_command(run, method, paths):
    in_slicer = run.job("scene:segmenting", paths, method)
    return in_slicer, run.command("segment", paths[0], "--method", method)


def _ways(in_python, in_slicer=None, by_command=None):
    """The cells under `WAYS`."""
    first, second, third = (cells(t) if t else [""] * 3 for t in (in_python, in_slicer, by_command))
    return [*first, *second, *third[::2]]


def _tracked(timing):
    return duration(timing.warm_s), duration(timing.warm_mean_s), memory(timing.peak_gb)


SECTIONS = {
    section.__name__.replace("_", "-"): section
    for section in (
        *(start_up, methods, inputs, tracking, features, panel, screen),
        *(peers, fair_peer, earlier, networks, gpu),
    )
}
