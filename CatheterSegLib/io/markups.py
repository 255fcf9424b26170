"""Slicer's `.mrk.json`, holding one curve for each instrument with its first point at the tip."""

import json
from collections.abc import Sequence
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np

from ..core.result import control_points, instrument_colour, instrument_name
from ..utils.errors import InputError
from .atomic import write_json
from .coordinates import swap_lps_ras

_SCHEMA = (
    "https://raw.githubusercontent.com/slicer/slicer/master/Modules/Loadable/Markups/"
    "Resources/Schema/markups-schema-v1.0.3.json#"
)
_MILLIMETRES = {"mm": 1.0, "um": 0.001}
_FARTHEST_MM = 10_000
_DAMAGE = (AttributeError, LookupError, OverflowError, RecursionError, TypeError, ValueError)


def write_curves(
    centrelines_ras: Sequence[np.ndarray], path: Path, labels: Sequence[int] = ()
) -> None:
    """Without `labels`, the curves are numbered from 1."""
    markups = list(map(_curve, labels or count(1), centrelines_ras))
    write_json({"@schema": _SCHEMA, "markups": markups}, path)


def read_curves(path: Path) -> tuple[np.ndarray, ...]:
    """The control points of each curve, in RAS."""
    try:
        markups = json.loads(path.read_bytes())["markups"]
        curves = tuple(_points_ras(markup) for markup in markups if markup["type"] == "Curve")
    except _DAMAGE as error:
        raise InputError(f"{path} is not a Slicer markups file, or it is damaged.") from error
    for number, points in enumerate(curves, start=1):
        if not (np.abs(points) < _FARTHEST_MM).all():
            raise InputError(f"{path}: a point of curve {number} is not within 10 m of the origin.")
    return curves


def _points_ras(markup: dict[str, Any]) -> np.ndarray:
    """Slicer also saves the points that were named, but never placed."""
    placed = [
        point["position"]
        for point in markup.get("controlPoints", ())
        if point.get("positionStatus", "defined") == "defined"
    ]
    units = markup.get("coordinateUnits", "mm")  # or a code: value, scheme and meaning
    mm_per_unit = _MILLIMETRES[units if isinstance(units, str) else units[0]]
    points = mm_per_unit * np.array(placed, float).reshape(len(placed), 3)
    return {"RAS": points, "LPS": swap_lps_ras(points)}[markup.get("coordinateSystem", "LPS")]


def _curve(label: int, centreline_ras: np.ndarray) -> dict[str, Any]:
    positions_lps = swap_lps_ras(control_points(centreline_ras)).round(3).tolist()
    return {
        "type": "Curve",
        "name": instrument_name(label),
        "coordinateSystem": "LPS",
        "coordinateUnits": "mm",
        "controlPoints": [
            {
                "label": str(index) if index else "Tip",
                "position": position,
                "positionStatus": "defined",
            }
            for index, position in enumerate(positions_lps)
        ],
        "display": {"selectedColor": instrument_colour(label), "propertiesLabelVisibility": False},
    }
