"""Units of length and time, as headers spell them."""

import re
from math import nan

_PREFIXES = {
    **{"": 1.0, "c": 1e-2, "centi": 1e-2, "m": 1e-3, "milli": 1e-3},
    **dict.fromkeys(("u", "\N{MICRO SIGN}", "\N{GREEK SMALL LETTER MU}", "micro"), 1e-6),
}
_OTHER_LENGTHS_MM = {"": 1.0, "???": 1.0, "micron": 1e-3, "microns": 1e-3, "in": 25.4, "inch": 25.4}


def to_mm(unit: str) -> float:
    """How long a unit is. No unit means mm, and one that is no length gives NaN."""
    return _OTHER_LENGTHS_MM.get(unit.lower(), 1000 * _scale(unit, "m|meters?|metres?"))


def to_seconds(unit: str) -> float:
    """How long a unit lasts, or NaN if it is not one of time."""
    return _scale(unit, "s|secs?|seconds?")


def _scale(unit: str, base: str) -> float:
    found = re.fullmatch(f"({'|'.join(_PREFIXES)})(?:{base})", unit.strip().lower())
    return _PREFIXES[found[1]] if found else nan
