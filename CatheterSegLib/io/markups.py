"""Slicer's `.mrk.json`, holding one curve for each instrument with its first point at the tip.

What is known of a curve is said in its points' descriptions, which Slicer shows and keeps.
"""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import count, pairwise
from pathlib import Path
from typing import Any

import numpy as np

from ..core.curves import arc_lengths_mm, cut_between, length_mm, resample
from ..core.result import Instrument, control_points, instrument_colour, instrument_name
from ..core.stretches import Stretches, is_within, merge, runs_of
from ..utils.errors import InputError, reporting_damage
from .atomic import write_json
from .coordinates import swap_lps_ras
from .labels import mentions_a_device

Markup = dict[str, Any]

UNSEEN, GAP, OUT_OF_VIEW = "unseen", "gap", "tip out of view"
NO_INSTRUMENT = "No instrument"
"""The name of an empty curve or segment, which says that whatever else is labelled is none."""

_SCHEMA = (
    "https://raw.githubusercontent.com/slicer/slicer/master/Modules/Loadable/Markups/"
    "Resources/Schema/markups-schema-v1.0.3.json#"
)
_MILLIMETRES = {"mm": 1.0, "um": 0.001}
_FARTHEST_MM = 10_000
_DAMAGE = (AttributeError, LookupError, OverflowError, RecursionError, TypeError, ValueError)
_DEFAULT_NAME = re.compile(r"(OC|C|(Markups)?Curve)?[\s_\d]*", re.IGNORECASE)
_ANATOMY = re.compile(r"annul|valve|leaflet|septum|septal|cardium|wall", re.IGNORECASE)


@dataclass(frozen=True, eq=False)
class Curve:
    """An instrument's curve, as a file holds it."""

    points_ras: np.ndarray
    label: int = 1
    unseen_mm: Stretches = ()
    tip_is_out_of_view: bool = False
    markup: Markup = field(default_factory=dict)
    """The entry that it was read from, or whose name and looks it takes."""
    gaps_mm: Stretches = ()
    """Where its mask breaks off. Unlike `unseen_mm`, they are scored and learnt as the rest is."""

    @classmethod
    def of(cls, instrument: Instrument) -> "Curve":
        """With evenly spaced control points."""
        each, points_ras = instrument, control_points(instrument.centreline_ras)
        return cls(
            points_ras, each.label, each.unscored_mm, each.tip_is_out_of_view, {}, each.unseen_mm
        )

    def to_markup(self) -> Markup:
        """Its entry in a file."""
        points_ras = _with_points_at_bounds(self.points_ras, self.unseen_mm + self.gaps_mm)
        is_unseen = is_within(arc_lengths_mm(points_ras), self.unseen_mm)
        is_gap = is_within(arc_lengths_mm(points_ras), self.gaps_mm) & ~is_unseen
        points = []
        for index, position in enumerate(swap_lps_ras(points_ras).round(3).tolist()):
            is_edge = index == 0 and self.tip_is_out_of_view
            notes = [OUT_OF_VIEW] * is_edge + [UNSEEN] * bool(is_unseen[index])
            notes += [GAP] * bool(is_gap[index])
            label = str(index) if index else "Out of view" if is_edge else "Tip"
            point = {"label": label, "position": position, "positionStatus": "defined"}
            # Slicer draws the points that are not selected in another colour.
            points.append(
                point | ({"description": ", ".join(notes), "selected": False} if notes else {})
            )
        colour = instrument_colour(self.label)
        return {
            "type": "Curve",
            "name": instrument_name(self.label),
            "display": {"selectedColor": colour, "propertiesLabelVisibility": False},
            **{key: value for key, value in self.markup.items() if key != "measurements"},
            "coordinateSystem": "LPS",
            "coordinateUnits": "mm",
            "controlPoints": points,
        }


class MarkupsFile:
    """The `curves` of a file's instruments, and the `others`: landmarks, anatomy and the like."""

    def __init__(self, path: Path, wanted: Sequence[str] = ()) -> None:
        """`wanted` names instruments that have other names than "catheter" and the like."""
        try:
            markups = json.loads(path.read_bytes())["markups"]
            curves = [_curve(markup) for markup in markups if markup["type"] == "Curve"]
            names = [markup.get("name", "").strip() for markup in (c.markup for c in curves)]
        except _DAMAGE as error:
            raise InputError(f"{path} is not a Slicer markups file, or it is damaged.") from error
        named = list(zip(curves, names, _choose_instruments(names, wanted), strict=True))
        blanks = [c for c, name, _ in named if name == NO_INSTRUMENT and not len(c.points_ras)]
        self.says_none = bool(blanks)
        self.curves = [curve for curve, _, is_one in named if is_one and curve not in blanks]
        taken = [curve.markup for curve in (*self.curves, *blanks)]
        self.others: list[Markup] = [each for each in markups if each not in taken]
        for number, curve in enumerate(self.curves, start=1):
            if not (np.abs(curve.points_ras) < _FARTHEST_MM).all():
                raise InputError(
                    f"{path}: a point of curve {number} is not within 10 m of the origin."
                )


def write_markups(curves: Sequence[Curve], path: Path, others: Sequence[Markup] = ()) -> None:
    """Write the instruments' curves, and after them the other entries as they are."""
    markups = [curve.to_markup() for curve in curves]
    if others and not curves:
        markups = [{"type": "Curve", "name": NO_INSTRUMENT, "controlPoints": []}]
    write_json({"@schema": _SCHEMA, "markups": [*markups, *others]}, path)


def write_curves(
    centrelines_ras: Sequence[np.ndarray], path: Path, labels: Sequence[int] = ()
) -> None:
    """Write plain centrelines. Without `labels`, they are numbered from 1."""
    write_markups(list(map(Curve, map(control_points, centrelines_ras), labels or count(1))), path)


def read_curves(path: Path) -> tuple[np.ndarray, ...]:
    """The control points of each instrument's curve, in RAS."""
    return tuple(curve.points_ras for curve in MarkupsFile(path).curves)


def read_point(path: Path) -> np.ndarray:
    """In RAS, the only point of the file's point lists."""
    lists = [each for each in MarkupsFile(path).others if each["type"] == "Fiducial"]
    with reporting_damage(_DAMAGE, f"{path} is damaged."):
        points_ras = [point for each in lists for point in _curve(each).points_ras]
    if len(points_ras) != 1:
        raise InputError(f"{path} must hold a point list with one point, not {len(points_ras)}.")
    return points_ras[0]


def _choose_instruments(names: list[str], wanted: Sequence[str]) -> list[bool]:
    """Those named as devices, or not named at all. If there are none, all that are no anatomy."""
    wanted = [name.strip().casefold() for name in wanted]
    chosen = [
        name.casefold() in wanted or mentions_a_device(name) or bool(_DEFAULT_NAME.fullmatch(name))
        for name in names
    ]
    return chosen if any(chosen) else [not _ANATOMY.search(name) for name in names]


def _curve(markup: Markup) -> Curve:
    """Slicer also saves the points that were named, but never placed."""
    listed = markup.get("controlPoints", ())
    placed = [point for point in listed if point.get("positionStatus", "defined") == "defined"]
    units = markup.get("coordinateUnits", "mm")  # or a code: value, scheme and meaning
    mm_per_unit = _MILLIMETRES[units if isinstance(units, str) else units[0]]
    positions = [point["position"] for point in placed]
    points = mm_per_unit * np.array(positions, float).reshape(len(placed), 3)
    points_ras = {"RAS": points, "LPS": swap_lps_ras(points)}[markup.get("coordinateSystem", "LPS")]
    notes = [point.get("description", "").lower().split(", ") for point in placed]

    def described_as(word: str) -> Stretches:
        is_so = np.array([word in each for each in notes], bool)
        return merge(runs_of(arc_lengths_mm(points_ras), is_so)) if is_so.any() else ()

    is_out_of_view = bool(notes) and OUT_OF_VIEW in notes[0]
    return Curve(points_ras, 1, described_as(UNSEEN), is_out_of_view, markup, described_as(GAP))


def _with_points_at_bounds(points_ras: np.ndarray, stretches: Stretches) -> np.ndarray:
    """With a point at each end of each stretch, and at least one between two of those."""
    if not stretches:
        return points_ras
    whole_mm, fine_ras = length_mm(points_ras), resample(points_ras, 0.25)
    inner_mm = [mm for mm in np.unique(stretches) if 0.25 < mm < whole_mm - 0.25]
    pieces = [fine_ras[:1]]
    for start_mm, stop_mm in pairwise([0, *inner_mm, whole_mm]):
        middle_mm = (start_mm + stop_mm) / 2
        for half in ((start_mm, middle_mm), (middle_mm, stop_mm)):
            arcs_mm = np.multiply(half, length_mm(fine_ras) / whole_mm)
            pieces.append(control_points(cut_between(fine_ras, *arcs_mm))[1:])
    return np.concatenate(pieces)
