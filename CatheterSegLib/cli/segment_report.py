"""`catheterseg segment --report`, for one recording."""

import sys
from collections.abc import Sequence
from hashlib import sha256
from pathlib import Path

from ..core.recording import Recording
from ..guidance.aim import as_target
from ..io.inputs import Input
from ..io.markups import read_point
from ..io.results import hash_result, read_result
from ..report import check_replaceable, is_current, write_report
from ..utils.errors import about
from ..utils.progress import Progress
from ..utils.version import __version__
from .console import say

_TARGET_SUFFIX = ".target.mrk.json"


class Report:
    """Made before the search, so that what would stop the report stops that too."""

    def __init__(self, source: Input, output: Path, target_ras: Sequence[float] | None) -> None:
        self._name, self._output, self._target_ras = source.name, output, target_ras
        beside = source.path.with_name(Path(source.name).name + _TARGET_SUFFIX)
        if target_ras is None and beside.exists():
            point_ras = read_point(beside)
            with about(beside):
                self._target_ras = as_target(point_ras).tolist()
        check_replaceable(output, source.name)

    def write(
        self, recording: Recording, folder: Path, names: Sequence[str], progress: Progress
    ) -> None:
        """From the results' files, so that a resumed run reports the same, and any corrections."""
        sources = [__version__, self._target_ras, *(hash_result(folder, name) for name in names)]
        stamp = sha256(repr(sources).encode()).hexdigest()
        if is_current(self._output, self._name, stamp):
            return
        grid = recording.frames[0]
        path = write_report(
            recording,
            (read_result(folder, name, grid) for name in names),
            self._output,
            self._name,
            target_ras=self._target_ras,
            progress=lambda _done, step: progress(1.0, step),
            stamp=stamp,
        )
        say(f"  Report: {path}", sys.stdout)
