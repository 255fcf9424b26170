"""`measurements.csv`, which all recordings of a run share, also those of other processes."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np

from ..core.stretches import total_mm
from ..guidance import TipMotion, tip_heading
from ..io.atomic import replacing_together
from ..io.coordinates import swap_lps_ras
from ..io.tables import format_row
from ..utils.errors import InputError
from .findings import Measured

TABLE_NAME = "measurements.csv"
COLUMNS = (
    *("name", "frame", "time_s", "instrument", "status", "confidence", "tip_confidence"),
    *("tip_l_mm", "tip_p_mm", "tip_s_mm", "heading_l", "heading_p", "heading_s"),
    *("length_mm", "unseen_mm", "echo_diameter_mm", "wall_ahead_mm"),
    *("target_distance_mm", "target_angle_deg", "target_miss_mm"),
    *("step_mm", "speed_mm_s", "excursion_mm"),
)
_HEADER = format_row(COLUMNS).encode()


def rows_of(
    measured: Sequence[Measured], times_s: Sequence[float] | None, motions: Mapping[int, TipMotion]
) -> Iterator[list[object]]:
    """The cells after the name. `motions` are per frame, and only a loop has them."""
    for row in measured:
        frame, each, aim, wall_mm, *_ = row
        motion = motions.get(each.label)
        step_mm = motion.speeds[frame] if motion else np.nan
        step_s = times_s[frame] - times_s[frame - 1] if times_s else 0
        confidences = (None, None) if each.is_bridged else (each.confidence, each.tip_confidence)
        yield [
            frame,
            *_round([times_s[frame] if times_s else None], 4),
            each.label,
            row.status,
            *_round(confidences, 3),
            *_round(swap_lps_ras(each.tip_ras).tolist(), 2),
            *_round(swap_lps_ras(tip_heading(each.centreline_ras)).tolist(), 3),
            *_round([each.length_mm, total_mm(each.unseen_mm), 2 * each.radius_mm, wall_mm], 2),
            *_round(aim or [None] * 3, 2),
            *_round([step_mm, step_mm / step_s if step_s > 0 else None], 2),
            *_round([motion.excursion_mm if motion else None], 2),
        ]


def replace_rows(folder: Path, name: str, rows: Iterator[list[object]]) -> None:
    """Put these in place of the name's earlier rows. Names are in order, whoever comes first."""
    path, start = folder / TABLE_NAME, _start_of(name)
    own = [start + format_row(row).encode() for row in rows]
    with replacing_together(path, []) as drafts:
        others = [line for line in read_lines(folder) if not line.startswith(start)]
        lines = sorted(others + own, key=lambda line: line[: line.find(b'",')])
        (drafts / TABLE_NAME).write_bytes(b"".join([_HEADER, *lines]))


def count_rows(folder: Path, name: str) -> int:
    """Of one recording."""
    start = _start_of(name)
    return sum(line.startswith(start) for line in read_lines(folder))


def read_lines(folder: Path) -> list[bytes]:
    """Those after the header. Raises an `InputError` if the file is somebody else's."""
    if not (path := folder / TABLE_NAME).exists():
        return []
    if not (content := path.read_bytes()).startswith(_HEADER) or not content.endswith(b"\n"):
        raise InputError(
            f"{path} is not as CatheterSeg wrote it, so it was left as it is. "
            "Rename it, or choose another output folder."
        )
    return content.splitlines(keepends=True)[1:]


def printable(name: str) -> str:
    """With escapes for line breaks and for bytes that are no text, which a file's name may hold."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in name)


def _start_of(name: str) -> bytes:
    return format_row([printable(name)]).encode().rstrip() + b","


def _round(values: Sequence[float | None], decimals: int) -> list[float | None]:
    return [None if v is None or np.isnan(v) else round(float(v), decimals) for v in values]
