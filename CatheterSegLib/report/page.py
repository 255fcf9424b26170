"""A report's HTML. All text is escaped here, and nothing is taken from a recording's header."""

from collections.abc import Iterable, Mapping, Sequence
from html import escape
from typing import Any

import numpy as np

from ..core.result import instrument_name
from ..guidance import TipMotion
from .findings import Measured
from .pictures import Figure

NOTICE = (
    "Research software, not a medical device. Do not use this to diagnose, treat or guide a "
    "procedure."
)
_NONE = "\N{EN DASH}"


def element(tag: str, text: object) -> str:
    """Text in an element."""
    return f"<{tag}>{escape(str(text))}</{tag}>"


def table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """One that scrolls sideways if it must."""
    head = "".join(element("th", each) for each in headings)
    body = "".join(f"<tr>{''.join(element('td', c) for c in row)}</tr>\n" for row in rows)
    return f'<div class="scroll"><table><thead><tr>{head}</tr></thead>\n{body}</table></div>'


def figures(pictures: Iterable[Figure], *others: str) -> str:
    """The pictures side by side, and after them figures that are HTML already."""
    parts = [
        f'<figure style="flex: 0 1 {21 * each.columns}rem; margin: 0"><img style="width: 100%" '
        f'src="{each.url}" alt="{escape(each.caption)}">'
        f"{element('figcaption', each.caption)}</figure>"
        for each in pictures
    ]
    return (
        f'<div style="display: flex; flex-wrap: wrap; gap: 1rem">{"".join([*parts, *others])}</div>'
    )


def measurement_table(measured: Sequence[Measured], *, shows_frames: bool) -> str:
    """A row for each. A column that no row has a value for is left out."""
    rows = [
        {"Frame": str(each.frame)} | _cells(each) if shows_frames else _cells(each)
        for each in measured
    ]
    kept = [name for name in rows[0] if any(row[name] != _NONE for row in rows)]
    return table(kept, ([row[name] for name in kept] for row in rows))


def motion_table(motions: Mapping[int, TipMotion], measured: Sequence[Measured]) -> str:
    """A row for each instrument of a loop."""
    unit = next(iter(motions.values())).speed_unit
    headings = ["Instrument", "Frames seen", "Of those, with a doubtful tip", "Frames bridged"]
    headings += ["Tip excursion (mm)", f"Mean speed ({unit})", f"Peak speed ({unit})"]
    rows = []
    for label, motion in sorted(motions.items()):
        statuses = [each.status for each in measured if each.instrument.label == label]
        bridged, doubtful = statuses.count("bridged"), motion.is_doubtful.sum()
        numbers = map(_number, (motion.excursion_mm, motion.mean_speed, motion.peak_speed))
        rows.append([instrument_name(label), len(statuses) - bridged, doubtful, bridged, *numbers])
    return table(headings, rows)


def method_list(provenance: Mapping[str, Any], target_ras: np.ndarray | None) -> str:
    """Only fields that CatheterSeg itself records: a program may have added others."""
    model, settings = provenance.get("model"), provenance.get("settings") or {}
    chosen = [f"{key} {settings[key]}" for key in ("sensitivity", "device") if key in settings]
    limits = {
        "max_instruments": "at most {} instrument(s)",
        "region": "a region",
        "hint_ras": "a hint",
        "as_published": "as published",
    }
    chosen += [text.format(settings[key]) for key, text in limits.items() if settings.get(key)]
    facts = {
        "Method": provenance.get("method") or "None: drawn by a user",
        "Model": model and f"{model['file']} (SHA-256 {model['sha256'][:12]})",
        "Settings": ", ".join(chosen),
        "Version": provenance.get("version"),
        "Target, RAS (mm)": target_ras is not None and _point(target_ras),
    }
    return f"<dl>{''.join(element('dt', k) + element('dd', v) for k, v in facts.items() if v)}</dl>"


def _cells(measured: Measured) -> dict[str, str]:
    each, (distance_mm, angle_deg, miss_mm) = measured.instrument, measured.aim or [None] * 3
    return {
        "Instrument": instrument_name(each.label),
        "Status": measured.status,
        "Confidence": _number(None if each.is_bridged else each.confidence, 2),
        "Tip confidence": _number(None if each.is_bridged else each.tip_confidence, 2),
        "Tip, RAS (mm)": _point(each.tip_ras),
        "Length (mm)": _number(each.length_mm),
        "Echo diameter (mm)": _number(2 * each.radius_mm),
        "Wall ahead (mm)": _wall(measured),
        "To target (mm)": _number(distance_mm),
        "Off target (\N{DEGREE SIGN})": _number(angle_deg, 0),
        "Would miss by (mm)": _number(miss_mm),
    }


def _wall(measured: Measured) -> str:
    is_clear = measured.has_looked and measured.wall_mm is None
    return "none seen" if is_clear else _number(measured.wall_mm, 0)


def _number(value: float | None, decimals: int = 1) -> str:
    return _NONE if value is None else f"{value:.{decimals}f}"


def _point(point_ras: np.ndarray) -> str:
    return ", ".join(map(_number, point_ras))
