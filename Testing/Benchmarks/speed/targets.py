"""What the figures must be."""

from typing import NamedTuple

import tables


class Target(NamedTuple):
    what: str
    is_floor: bool
    limit: float
    unit: str

    def is_met_by(self, figure):
        return figure >= self.limit if self.is_floor else figure <= self.limit


def _at_least(what, limit, unit):
    return Target(what, True, limit, unit)


def _at_most(what, limit, unit):
    return Target(what, False, limit, unit)


TARGETS = {
    "default": _at_least("Default method against the U-Net peer", 400, "x"),
    "fair": _at_least("The same, with the peer on our working grid", 10, "x"),
    "earlier warm": _at_least("A warm `segment()` against 0.3.0", 2, "x"),
    "earlier adult": _at_least("The same, on adult volumes", 4, "x"),
    "earlier track": _at_least("A tracked frame against 0.3.0", 2, "x"),
    "earlier command": _at_least("The whole command against 0.3.0", 2, "x"),
    "earlier without torch": _at_most("Time without torch, over that of 0.3.0 with it", 2.5, "x"),
    "poi-fusenet": _at_least("`poi-fusenet` against the U-Net peer", 120, "x"),
    "tracked": _at_least("A tracked frame against a full search", 5, "x"),
    "classic": _at_least("`classic` against the Frangi filter", 2, "x"),
    "classic memory": _at_most("`classic`, peak memory", 2, " GB"),
    "gpu default": _at_most("Default method on a GPU (set for an H100)", 20, " ms"),
    "gpu paper": _at_most("`paper` preset with five patches on a GPU (likewise)", 130, " ms"),
    "help": _at_most("`--help`", 0.3, " s"),
    "cold": _at_most("A cold command, beyond its libraries and segmenting", 1, " s"),
    "Tenfold, finer": _at_most("Ten times the voxels, of the same view: time", 12, "x"),
    "Tenfold, wider": _at_most("Ten times the voxels, of the view tiled: time", 11, "x"),
    "tenfold memory": _at_most("Ten times the voxels: peak memory", 1, " GB"),
    "sequence memory": _at_most("Four times the frames: the command's peak memory", 1.1, "x"),
    "click": _at_most("A click in the panel, beyond `segment()`", 0.15, " s"),
    "drag": _at_most("The slowest drag in the panel", 0.1, " s"),
    "screen": _at_most("The screen and the measurements, for a frame, drawing apart", 30, " ms"),
}


def report(figures):
    """Print the closing table. Returns whether all that was measured meets its target."""
    tables.start("Targets", "What", "Target", "Measured", "Verdict")
    for name, target in TARGETS.items():
        bound = f"at {'least' if target.is_floor else 'most'} {target.limit}{target.unit}"
        if name in figures:
            measured = f"{figures[name]:.{0 if figures[name] > 100 else 2}f}{target.unit}"
            verdict = "met" if target.is_met_by(figures[name]) else "**missed**"
            tables.row(target.what, bound, measured, verdict)
        else:
            tables.row(target.what, bound, "", "not measured")
    return all(TARGETS[name].is_met_by(figure) for name, figure in figures.items())
