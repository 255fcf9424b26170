"""`catheterseg segment`: a batch of recordings, each to its result files."""

import sys
from argparse import Namespace
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from hashlib import sha256
from itertools import chain, pairwise
from pathlib import Path
from textwrap import indent

import numpy as np

from ..core.recording import Recording
from ..core.volume import Volume
from ..inference.tracking import Tracker
from ..io.atomic import remove_abandoned_drafts
from ..io.inputs import name_recordings
from ..io.results import check_replaceable, is_finished, read_record, write_result
from ..io.volumes import read_recording
from ..utils.errors import InputError, about
from ..utils.progress import Progress, part_of
from .console import BAD_INPUT, progress_bar, report, say


def run(arguments: Namespace) -> int:
    """Segment every input, going on past those that fail."""
    inputs, status = name_recordings(arguments.inputs), 0
    choices = ("model", "device", "max_instruments", "sensitivity")
    tracker = Tracker(arguments.method, **{name: getattr(arguments, name) for name in choices})
    with progress_bar() as progress, ThreadPoolExecutor(1) as reader:
        readings = (reader.submit(read_recording, p, arguments.spacing) for p in inputs.values())
        for index, ((name, path), reading) in enumerate(
            zip(inputs.items(), _one_ahead(readings), strict=True)
        ):
            part = part_of(progress, index, len(inputs))
            try:
                _segment(reading.result(), path, name, tracker, arguments, part)
            except (InputError, OSError) as error:
                report(error)
                status = BAD_INPUT
    remove_abandoned_drafts(arguments.output)
    return status


def _one_ahead(readings: Iterable[Future[Recording]]) -> Iterator[Future[Recording]]:
    """Starts to read the next file while this one is segmented."""
    return (current for current, _ in pairwise(chain(readings, [Future()])))


def _segment(
    recording: Recording,
    path: Path,
    name: str,
    tracker: Tracker,
    arguments: Namespace,
    progress: Progress,
) -> None:
    count = len(recording.frames)
    folder, names = _places(arguments.output, name, count)
    input_digest = _digest(recording.frames[0])
    _check_same_input(folder, names, recording.frames, input_digest)
    if arguments.resume and all(is_finished(folder, each) for each in names):
        say(f"{name}\n  Already done.", sys.stdout)
        return
    for each in names:
        check_replaceable(folder, each)

    tracker.reset()
    for index, (each, volume) in enumerate(zip(names, recording.frames, strict=True)):
        with about(path):
            result = tracker.update(volume, part_of(progress, index, count))
        source: dict[str, object] = {"input_sha256": input_digest}
        if count > 1:
            source["frame_sha256"] = _digest(volume)
        if recording.times_s:
            source["time_s"] = recording.times_s[index]
        write_result(replace(result, provenance=result.provenance | source), folder, each)
        title = name if count == 1 else f"{name}/{each}"
        say(f"{title}\n{indent(result.summary(), '  ')}", sys.stdout)
    if count > 1:
        remove_abandoned_drafts(folder)


def _digest(volume: Volume) -> str:
    return sha256(np.ascontiguousarray(volume.voxels).data).hexdigest()


def _check_same_input(
    folder: Path, names: list[str], frames: Sequence[Volume], input_digest: str
) -> None:
    """Scanners reuse names, so results of these names may be another recording's."""
    for index, name in enumerate(names):
        record = read_record(folder, name)
        if record.get("input_sha256", input_digest) != input_digest or (
            "frame_sha256" in record and record["frame_sha256"] != _digest(frames[index])
        ):
            raise InputError(
                f"{folder} holds results of another '{name}'. "
                "Choose another output folder, or delete them."
            )


def _places(output: Path, name: str, count: int) -> tuple[Path, list[str]]:
    """The folder for the results of a recording of `count` frames, and their names."""
    if count == 1:
        return output, [name]
    folder = output / name
    *names, one_too_many = (f"frame_{index:04}" for index in range(count + 1))
    if folder.is_file():
        raise InputError(
            f"{folder} is a file, so it cannot hold frames. Choose another output folder."
        )
    if is_finished(folder, one_too_many):
        raise InputError(f"{folder} holds a longer recording. Choose another output folder.")
    return folder, names
