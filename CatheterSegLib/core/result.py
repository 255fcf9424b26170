"""What `segment` returns."""

import re
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from ..utils.lazy import Lazy
from . import curves
from .stretches import Stretches, subtract, transfer
from .volume import Volume

CONTROL_POINT_STEP_MM = 4.0
SURE_TIP_CONFIDENCE = 0.8
INSTRUMENT_NAME = re.compile(r"Instrument (\d+)")
"""Matches what `instrument_name` gives, with the label as its group."""

# Of middle lightness, so that each shows on white echo as well as on black.
_COLOURS = ((0.0, 0.55, 1.0), (0.9, 0.42, 0.0), (0.9, 0.2, 0.7), (0.0, 0.6, 0.5), (0.6, 0.4, 1.0))


@dataclass(frozen=True, eq=False)
class Instrument:
    """One catheter or guidewire that was found: its centreline, its width and its confidence."""

    centreline_ras: np.ndarray
    """(n, 3) points in mm, at most 1 mm apart, from the tip to where the shaft is last seen."""
    radius_mm: float
    """Of a round tube with the volume of the mask. An echo is wider than the device."""
    confidence: float
    """From 0 to 1: how likely it is to be an instrument."""
    label: int = 1
    """Its value in the mask. A tracker keeps it from frame to frame."""
    is_bridged: bool = False
    """It was not seen in this frame, and a tracker kept it where it last was."""
    unseen_mm: Stretches = ()
    """Where the curve runs without an echo, in mm from the tip. All of it, if it is bridged."""
    tip_is_out_of_view: bool = False
    """A user has said that its first point is only where it comes into view."""
    tip_confidence: float | None = None
    """From 0 to 1: the chance that the tip is within 5 mm. `None` if the model cannot tell."""
    marked_mm: Stretches = ()
    """The parts of `unseen_mm` that a user has marked. The rest are only gaps in the mask."""

    @property
    def unscored_mm(self) -> Stretches:
        """What is not scored or learnt if it becomes truth. A gap may be the method's own miss."""
        return self.unseen_mm if self.is_bridged else self.marked_mm

    @property
    def gaps_mm(self) -> Stretches:
        """The rest of `unseen_mm`, where only the mask breaks off."""
        return subtract(self.unseen_mm, self.unscored_mm)

    def along(self, centreline_ras: np.ndarray) -> "Instrument":
        """With its curve moved, trimmed or turned round, and the same parts of it unseen."""
        unseen_mm, marked_mm = (
            transfer(each, self.centreline_ras, centreline_ras)
            for each in (self.unseen_mm, self.marked_mm)
        )
        return replace(
            self, centreline_ras=centreline_ras, unseen_mm=unseen_mm, marked_mm=marked_mm
        )

    @property
    def is_tip_doubtful(self) -> bool:
        """Whether a user should check where the tip is, and at which end."""
        return self.tip_confidence is not None and self.tip_confidence < SURE_TIP_CONFIDENCE

    @property
    def tip_ras(self) -> np.ndarray:
        """The first point of the centreline, in mm."""
        return self.centreline_ras[0]

    @property
    def length_mm(self) -> float:
        """Of the visible part, with any gaps that the centreline bridges."""
        return curves.length_mm(self.centreline_ras)


@dataclass(frozen=True, eq=False)
class Result:
    """The instruments in one volume, their mask, and how they were found."""

    mask: np.ndarray
    """uint8, on the input's grid: 0 background, and elsewhere an instrument's label."""
    ijk_to_ras: np.ndarray
    instruments: tuple[Instrument, ...]
    """Best first. Empty when none was found."""
    provenance: dict[str, Any]
    """The method, model, settings and version that made it."""
    rejected: tuple[Instrument, ...] = ()
    """The best few candidates that were not accepted, best first. They are not in the mask."""
    volume: Volume | None = field(default=None, repr=False, kw_only=True)
    """What `segment` was given, for a notebook to show. It is no copy, and is never written."""

    def __getstate__(self) -> dict[str, Any]:
        """A pickled result holds no patient's image."""
        return vars(self) | {"volume": None}

    def _repr_html_(self) -> str:
        return Lazy("report.notebook:result_html")(self)

    def summary(self) -> str:
        """Put the measurements into words.

        Returns:
            A line for each instrument, with its tip, length, diameter and confidence, or else
            "No instrument found."
        """
        lines = [
            "{}: tip at RAS ({:.1f}, {:.1f}, {:.1f}) mm, ".format(
                instrument_name(each.label), *each.tip_ras
            )
            + f"length {each.length_mm:.1f} mm, echo diameter {2 * each.radius_mm:.1f} mm, "
            + ("not seen in this frame" if each.is_bridged else f"confidence {each.confidence:.2f}")
            + (f", tip in doubt ({each.tip_confidence:.2f})" if each.is_tip_doubtful else "")
            for each in self.instruments
        ]
        return "\n".join(lines) or "No instrument found."


def instrument_name(label: int) -> str:
    """What a user sees it called, the same in scenes, files and messages."""
    return f"Instrument {label}"


def instrument_colour(label: int) -> tuple[float, float, float]:
    """RGB from 0 to 1, the same in scenes, files and pictures."""
    return _COLOURS[(label - 1) % len(_COLOURS)]


def control_points(centreline_ras: np.ndarray) -> np.ndarray:
    """Few enough points to drag by hand, and enough for a spline through them to stay true."""
    return curves.resample_evenly(centreline_ras, CONTROL_POINT_STEP_MM)
