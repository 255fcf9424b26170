"""Jobs that go through the Python library."""

from functools import partial
from statistics import median

from timing import finished, seconds, step_seconds

from CatheterSegLib import Tracker, read_recording, read_volume, segment, workbench, write_result
from CatheterSegLib.annotation import edits
from CatheterSegLib.annotation.draft import Draft
from CatheterSegLib.dataset import read_dataset
from CatheterSegLib.evaluation.output import write_evaluation
from CatheterSegLib.methods.registry import find_method
from CatheterSegLib.training.request import Request, train

DRAG_MM = [3, 2, -2]


def reading(paths, _device, _folder):
    return finished(seconds(read_volume, path) for path in paths)


def segmenting(paths, method, device):
    return finished(seconds(segment, read_volume(path), method, device=device) for path in paths)


def tracking(paths, method, device):
    """The frames of all the files, as one stream."""
    tracker = Tracker(method, device=device)
    frames = (frame for path in paths for frame in read_recording(path).frames)
    return finished(seconds(tracker.update, frame) for frame in frames)


def tracking_gain(paths, device):
    """How many times as fast a tracked frame is as a full search."""
    tracked, full = Tracker(device=device).update, partial(segment, device=device)
    return _ratio_in_turns((full, paths), (tracked, paths))


def growth(paths, larger_paths, device):
    """How many times as long the larger volumes take."""
    full = partial(segment, device=device)
    return _ratio_in_turns((full, larger_paths), (full, paths))


def _ratio_in_turns(first, second):
    """Of two medians, without the cold calls. In turns, so that both meet the same noise."""
    turns = [
        [seconds(work, read_volume(paths[n])) for work, paths in (first, second)]
        for n in range(len(first[1]))
    ]
    first_s, second_s = map(median, zip(*turns[1:], strict=True))
    return first_s / second_s


def correcting(path, device, _folder):
    """Each control point in turn is moved, and the mask follows."""
    volume = read_volume(path)
    draft, times_s = Draft.of(segment(volume, device=device)), []
    trace = draft.trace(1)
    for index in range(len(trace.points_ras)):
        points_ras = trace.points_ras.copy()
        points_ras[index] += DRAG_MM
        times_s.append(seconds(edits.reshape, draft, volume, trace.label, points_ras))
    return finished(times_s)


def writing(paths, device, folder):
    results = (segment(read_volume(path), device=device) for path in paths)
    return finished(seconds(write_result, each, folder, str(n)) for n, each in enumerate(results))


def simulating(count, device):
    def simulate(seed):
        from CatheterSegLib.simulation import demo_case  # in the first time, since it loads torch

        demo_case(seed, device)

    return finished(seconds(simulate, seed) for seed in range(count))


def training(cases, method, steps, device, folder):
    start = find_method(method).shipped_model
    request = Request(method, folder, read_dataset(cases), start, device=device)
    return finished(step_seconds(partial(train, request), "Training", steps))


def evaluating(cases, device, folder):
    def evaluate(output):
        runners = [workbench.Runner.of(device=device)]
        write_evaluation(workbench.compare(read_dataset(cases), runners), output)

    return finished(seconds(evaluate, folder / name) for name in ("cold", "warm"))
