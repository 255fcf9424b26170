"""One recording of a batch: where its results go, whether they are there, and making them."""

import sys
from dataclasses import replace
from hashlib import sha256
from pathlib import Path
from textwrap import indent
from typing import NamedTuple

import numpy as np

from ..core.recording import Recording
from ..core.volume import Volume
from ..inference.tracking import Tracker
from ..io import results
from ..io.atomic import remove_abandoned_drafts
from ..io.cases import frame_name
from ..io.inputs import Input
from ..utils.errors import InputError, about
from ..utils.progress import Progress, part_of
from .console import say


class Outcome(NamedTuple):
    """How it went, for the batch's table."""

    status: str
    frames: int = 0
    instruments: int = 0
    """The most in any frame."""
    reason: str = ""


class Job:
    """A recording that has been opened, and the names of its results."""

    def __init__(self, source: Input, recording: Recording, output: Path, tracker: Tracker) -> None:
        self._source, self._recording, self._tracker = source, recording, tracker
        self._folder, self._names = _choose_places(output / source.name, len(recording.frames))
        self._first = recording.frames[0]
        self._identity = {"input_sha256": _hash_voxels(self._first)}
        if recording.raw_sha256:  # another calibration gives other voxels of the same input
            self._identity = {
                "input_sha256": recording.raw_sha256,
                "reconstruction_sha256": self._identity["input_sha256"],
            }

    def run(self, progress: Progress, *, resume: bool) -> Outcome:
        """Segment the frames, unless `resume` finds them done with the same settings."""
        self._check_same_input()
        folder, names, status = self._folder, self._names, "segmented"
        if resume and all(results.is_finished(folder, name) for name in names):
            wanted = self._tracker.provenance | self._identity
            if all(results.is_made_with(folder, name, wanted, self._first) for name in names):
                say(f"{self._source.name}\n  Already done.", sys.stdout)
                counts = (len(results.read_record(folder, n).get("instruments", ())) for n in names)
                return Outcome("already done", len(names), max(counts))
            status = "redone with these settings"
        for name in names:
            results.check_replaceable(folder, name)
        self._tracker.reset()
        most = max(self._segment(n, part_of(progress, n, len(names))) for n in range(len(names)))
        if len(names) > 1:
            remove_abandoned_drafts(folder)
        return Outcome(status, len(names), most)

    def _segment(self, index: int, progress: Progress) -> int:
        """Write a frame's result, and return the number of its instruments."""
        volume, name = self._recording.frames[index], self._names[index]
        with about(self._source.path):
            result = self._tracker.update(volume, progress)
        provenance = result.provenance | self._identify(index)
        if self._recording.times_s:
            provenance["time_s"] = self._recording.times_s[index]
        results.write_result(replace(result, provenance=provenance), self._folder, name)
        title = f"{self._source.name}/{name}" if len(self._names) > 1 else self._source.name
        say(f"{title}\n{indent(result.summary(), '  ')}", sys.stdout)
        return len(result.instruments)

    def _identify(self, index: int) -> dict[str, str]:
        if len(self._names) == 1 or self._recording.raw_sha256:
            return self._identity
        return self._identity | {"frame_sha256": _hash_voxels(self._recording.frames[index])}

    def _check_same_input(self) -> None:
        for index, name in enumerate(self._names):
            if results.read_record(self._folder, name):  # or the frame need not be read yet
                results.check_same_input(self._folder, name, self._identify(index))


def _hash_voxels(volume: Volume) -> str:
    return sha256(np.ascontiguousarray(volume.voxels).data).hexdigest()


def _choose_places(stem: Path, count: int) -> tuple[Path, list[str]]:
    """The folder for the results of a recording of `count` frames, and their names."""
    if count == 1:
        return stem.parent, [stem.name]
    if stem.is_file():
        raise InputError(
            f"{stem} is a file, so it cannot hold frames. Choose another output folder."
        )
    if results.is_finished(stem, frame_name(count)):
        raise InputError(f"{stem} holds a longer recording. Choose another output folder.")
    return stem, list(map(frame_name, range(count)))
