"""Writing `NAME.html` and its rows of `measurements.csv`."""

from collections.abc import Iterable, Sequence
from html import escape
from pathlib import Path
from string import Template

from numpy.typing import ArrayLike

from ..core.recording import Recording
from ..core.result import Result
from ..core.volume import Volume
from ..guidance.aim import as_target
from ..io.atomic import atomically
from ..utils.errors import InputError
from ..utils.progress import Progress, silent
from ..utils.resources import RESOURCES
from . import table
from .content import compose
from .findings import Findings
from .page import NOTICE

_GENERATOR = '<meta name="generator" content="CatheterSeg report">'
_HEAD_BYTES = 1000


def write_report(
    recording: Volume | Recording | Sequence[Volume],
    results: Result | Iterable[Result],
    folder: str | Path,
    name: str,
    *,
    target_ras: ArrayLike | None = None,
    progress: Progress = silent,
    stamp: str = "",
) -> Path:
    """Write the page `NAME.html`, and put its rows into the folder's `measurements.csv`.

    Args:
        recording: A volume, or the frames of a loop. Only a `Recording` has times.
        results: One for each frame. The page says so if a provenance has `is_corrected` set.
        folder: Where to write. It is made if need be.
        name: The page's name without a suffix, and its title. Rows of other names stay.
        target_ras: A point to measure to, in mm.
        progress: Called with the fraction that is done and the name of the step.
        stamp: A digest of what the report is made from, for `is_current`.

    Returns:
        The page's path.

    Raises:
        InputError: The target is no point, the frames and the results differ in number, or a file
            of one of those names is not CatheterSeg's.
    """
    folder, target = Path(folder), None if target_ras is None else as_target(target_ras)
    check_replaceable(folder, name)
    if not isinstance(recording, Recording):
        recording = Recording([recording] if isinstance(recording, Volume) else recording)
    findings = Findings.of([results] if isinstance(results, Result) else results)
    if not 0 < len(recording.frames) == len(findings.frames):
        counts = f"{len(recording.frames)} frame(s) and {len(findings.frames)} result(s)"
        raise InputError(f"A report needs a result for each frame, not {counts}.")
    # A scanner's clock may tell the date.
    times_s = recording.times_s and [each - recording.times_s[0] for each in recording.times_s]
    measured, body = compose(recording.frames, findings, times_s or None, target, progress)
    motions = findings.motions(None) if len(findings.frames) > 1 else {}
    table.replace_rows(folder, name, table.rows_of(measured, times_s or None, motions))
    template = Template((RESOURCES / "Reports" / "result.html").read_text(encoding="utf-8"))
    title, marks = escape(table.printable(name)), _marks(stamp, len(measured))
    with atomically(path := _page_path(folder, name)) as draft:
        html = template.substitute(title=title, marks=marks, notice=NOTICE, body=body)
        draft.write_text(html, encoding="utf-8")
    progress(1.0, "Done")
    return path


def check_replaceable(folder: Path, name: str) -> None:
    """Refuse to replace a page or a table that is somebody else's."""
    table.read_lines(folder)
    if (path := _page_path(folder, name)).exists() and _GENERATOR not in _head(path):
        raise InputError(
            f"{path} is not a report of CatheterSeg's on a recording, so it was left as it is. "
            "Rename it, or choose another output folder."
        )


def is_current(folder: Path, name: str, stamp: str) -> bool:
    """Whether the page was written with this stamp, and the table still has its rows."""
    path = _page_path(folder, name)
    return path.exists() and _marks(stamp, table.count_rows(folder, name)) in _head(path)


def _marks(stamp: str, row_count: int) -> str:
    return f'{_GENERATOR}<meta name="source" content="{escape(stamp)} {row_count}">'


def _page_path(folder: Path, name: str) -> Path:
    return folder / f"{name}.html"


def _head(path: Path) -> str:
    with path.open("rb") as file:
        return file.read(_HEAD_BYTES).decode(errors="replace")
