"""One recording of a batch: where its results go, whether they are there, and making them."""

import sys
from collections.abc import Mapping, Sequence
from dataclasses import replace
from hashlib import sha256
from itertools import count
from pathlib import Path
from textwrap import indent
from typing import NamedTuple

import numpy as np

from ..core.recording import Recording
from ..core.result import Result
from ..core.volume import Volume
from ..inference.recordings import RecordingTracker
from ..io import results
from ..io.atomic import remove_abandoned_drafts
from ..io.cases import frame_name
from ..io.inputs import Input
from ..utils.errors import InputError, about
from ..utils.progress import Progress, add_title, part_of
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

    def __init__(
        self, source: Input, recording: Recording, output: Path, tracker: RecordingTracker
    ) -> None:
        self._source, self._recording, self._tracker = source, recording, tracker
        self.folder, self.names = _choose_places(output / source.name, len(recording.frames))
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
        folder, names, status = self.folder, self.names, "segmented"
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
        identities: list[Mapping[str, object]] = []
        try:
            for index, volume in enumerate(self._recording.frames):
                own = part_of(progress, index, len(names))
                identities.append(self._identify(volume))
                with about(self._source.path):
                    self._tracker.add(volume, add_title(own, names[index]))
        except (KeyboardInterrupt, InputError):
            # Without the later frames they are second best, so they replace no finished run's.
            if not results.read_record(folder, names[-1]):
                self._write_all(identities)
            raise
        return Outcome(status, len(names), self._write_all(identities))

    def _write_all(self, identities: Sequence[Mapping[str, object]]) -> int:
        """Write the frames that have been searched, and return the most instruments in any."""
        counts = list(map(self._write, count(), self._tracker.results(), identities))
        if len(self.names) > 1:
            remove_abandoned_drafts(self.folder)
        return max(counts, default=0)

    def _write(self, index: int, result: Result, identity: Mapping[str, object]) -> int:
        provenance, name = {**result.provenance, **identity}, self.names[index]
        if self._recording.times_s:
            provenance["time_s"] = self._recording.times_s[index]
        results.write_result(replace(result, provenance=provenance), self.folder, name)
        title = f"{self._source.name}/{name}" if len(self.names) > 1 else self._source.name
        say(f"{title}\n{indent(result.summary(), '  ')}", sys.stdout)
        return len(result.instruments)

    def _identify(self, volume: Volume) -> dict[str, str]:
        if len(self.names) == 1 or self._recording.raw_sha256:
            return self._identity
        return self._identity | {"frame_sha256": _hash_voxels(volume)}

    def _check_same_input(self) -> None:
        for index, name in enumerate(self.names):
            if results.read_record(self.folder, name):  # or the frame need not be read yet
                volume = self._recording.frames[index] if index else self._first
                results.check_same_input(self.folder, name, self._identify(volume))


def _hash_voxels(volume: Volume) -> str:
    return sha256(np.ascontiguousarray(volume.voxels).data).hexdigest()


def _choose_places(stem: Path, frames: int) -> tuple[Path, list[str]]:
    """The folder for the results of a recording of so many frames, and their names."""
    if frames == 1:
        return stem.parent, [stem.name]
    if stem.is_file():
        raise InputError(
            f"{stem} is a file, so it cannot hold frames. Choose another output folder."
        )
    if results.is_finished(stem, frame_name(frames)):
        raise InputError(f"{stem} holds a longer recording. Choose another output folder.")
    return stem, list(map(frame_name, range(frames)))
