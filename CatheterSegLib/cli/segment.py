"""`catheterseg segment`: a batch of recordings, and a table of how each went."""

import sys
from argparse import Namespace
from collections import Counter
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import chain, pairwise
from textwrap import shorten

from ..core.recording import Recording
from ..guidance.aim import as_target
from ..inference.recordings import RecordingTracker
from ..io.atomic import remove_abandoned_drafts
from ..io.calibration import read_calibration
from ..io.inputs import Input, find_inputs
from ..io.volumes import read_recording
from ..methods.own_function import resolve_method
from ..utils.errors import InputError
from ..utils.lazy import Lazy
from ..utils.progress import part_of
from .console import BAD_INPUT, format_table, progress_bar, report, say
from .segment_job import Job, Outcome

_FAILED = "failed"
_REASON_WIDTH = 70
_Report = Lazy("cli.segment_report:Report")


def run(arguments: Namespace) -> int:
    """Segment every input, going on past those that fail."""
    found = find_inputs(arguments.inputs, recursive=arguments.recursive, output=arguments.output)
    if left_out := found.describe_left_out():
        hint = " To search folders, add --recursive." * bool(found.left_out_folders)
        say(left_out if arguments.recursive else left_out + hint, sys.stderr)
    if arguments.calibration:
        read_calibration(arguments.calibration)  # to refuse a bad one once, not for each sweep
    if arguments.target:
        as_target(arguments.target)
    inputs = found.shard(*arguments.shard)
    outcomes = list(_segment_all(inputs, arguments))
    for folder in {(arguments.output / each.name).parent for each in inputs}:
        remove_abandoned_drafts(folder)
    if len(found.recordings) > 1 or not inputs:
        print(_summarise(inputs, outcomes))
    return BAD_INPUT if any(outcome.status == _FAILED for outcome in outcomes) else 0


def _segment_all(inputs: list[Input], arguments: Namespace) -> Iterator[Outcome]:
    choices = ("model", "device", "max_instruments", "sensitivity", "as_published")
    method = resolve_method(arguments.method)
    tracker = RecordingTracker(method, **{name: getattr(arguments, name) for name in choices})
    reports = arguments.report or arguments.target
    with progress_bar() as progress, ThreadPoolExecutor(1) as reader:
        readings = _one_ahead(reader.submit(_read, each, arguments) for each in inputs)
        for index, (each, reading) in enumerate(zip(inputs, readings, strict=True)):
            try:
                recording, own_progress = reading.result(), part_of(progress, index, len(inputs))
                job = Job(each, recording, arguments.output, tracker)
                page = _Report(each, arguments.output, arguments.target) if reports else None
                outcome = job.run(own_progress, resume=arguments.resume)
                if page:
                    page.write(recording, job.folder, job.names, own_progress)
                yield outcome
            except (InputError, OSError) as error:
                report(error)
                reason = str(error).removeprefix(str(each.path)).lstrip(": ")
                yield Outcome(_FAILED, reason=shorten(reason.partition(". ")[0], _REASON_WIDTH))


def _read(each: Input, arguments: Namespace) -> Recording:
    if each.namesake:
        raise InputError(
            f"{each.path} and {each.namesake} would write the same files. Use two output folders."
        )
    return read_recording(each.path, arguments.spacing, calibration=arguments.calibration)


def _one_ahead(readings: Iterable[Future[Recording]]) -> Iterator[Future[Recording]]:
    """Starts to read the next file while this one is segmented."""
    return (current for current, _ in pairwise(chain(readings, [Future()])))


def _summarise(inputs: list[Input], outcomes: list[Outcome]) -> str:
    """Failures come last, where they stay on the screen."""
    if not inputs:
        return "No input falls in this shard."
    rows = [["Input", "Frames", "Instruments", "Outcome"]]
    pairs = zip(inputs, outcomes, strict=True)
    for each, outcome in sorted(pairs, key=lambda pair: pair[1].status == _FAILED):
        if outcome.status == _FAILED:
            rows.append([each.name, "", "", f"{_FAILED}: {outcome.reason}"])
        else:
            rows.append([each.name, str(outcome.frames), str(outcome.instruments), outcome.status])
    counts = Counter(outcome.status for outcome in outcomes)
    totals = ", ".join(f"{count} {status}" for status, count in sorted(counts.items()))
    return f"\n{format_table(rows)}\n{len(inputs)} input(s): {totals}."
