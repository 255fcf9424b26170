"""What a report says of a recording, gathered without holding its frames or its masks."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from ..core.result import Instrument, Result
from ..core.volume import Volume
from ..guidance import Aim, GreyScale, TipMotion, aim_at, tip_motion, wall_ahead_mm
from ..inference.search import is_only_hinted

_MASK_REACH_MM = 10.0


class Measured(NamedTuple):
    """One instrument in one frame."""

    frame: int
    instrument: Instrument
    aim: Aim | None
    wall_mm: float | None
    has_looked: bool
    """For a wall."""
    is_only_hinted: bool

    @classmethod
    def of(
        cls,
        frame: int,
        instrument: Instrument,
        echo: tuple[Volume, GreyScale] | None,
        target_ras: np.ndarray | None,
        provenance: Mapping[str, Any] | None = None,
    ) -> "Measured":
        """Nothing is measured from a tip that is out of view, nor a wall from a bridged one."""
        line_ras, has_tip = instrument.centreline_ras, not instrument.tip_is_out_of_view
        aim = aim_at(line_ras, target_ras) if has_tip and target_ras is not None else None
        can_look = has_tip and not instrument.is_bridged
        wall_mm = wall_ahead_mm(echo[0], line_ras, echo[1]) if echo and can_look else None
        is_hinted = is_only_hinted(instrument, provenance or {})
        return cls(frame, instrument, aim, wall_mm, bool(echo) and can_look, is_hinted)

    @property
    def status(self) -> str:
        """In a word or two."""
        if self.instrument.is_bridged:
            return "bridged"
        if self.is_only_hinted:
            return "chosen by the hint"
        if self.instrument.tip_is_out_of_view:
            return "tip out of view"
        return "doubtful tip" if self.instrument.is_tip_doubtful else "seen"


class Clearest(NamedTuple):
    """The frame that shows an instrument best, and its mask there."""

    frame: int
    instrument: Instrument
    mask: Volume


@dataclass(eq=False)
class Findings:
    """The instruments of each frame, and for each label the frame to show it in."""

    frames: list[tuple[Instrument, ...]] = field(default_factory=list)
    clearest: dict[int, Clearest] = field(default_factory=dict)
    provenances: list[dict[str, Any]] = field(default_factory=list)

    @classmethod
    def of(cls, results: Iterable[Result]) -> "Findings":
        """Each result is let go before the next is asked for."""
        findings = cls()
        for frame, result in enumerate(results):
            findings.frames.append(result.instruments)
            findings.provenances.append(result.provenance)
            for each in result.instruments:
                best = findings.clearest.get(each.label)
                if not best or _clarity(each) > _clarity(best.instrument):
                    mask = Volume(result.mask, result.ijk_to_ras)
                    box = mask.around(each.centreline_ras, _MASK_REACH_MM)
                    own = box.with_voxels((box.voxels == each.label).view(np.uint8))
                    findings.clearest[each.label] = Clearest(frame, each, own)
        return findings

    @property
    def labels(self) -> list[int]:
        """Those that are in most frames come first."""
        return sorted(self.clearest, key=lambda label: self.track(label).count(None))

    def track(self, label: int) -> list[Instrument | None]:
        """The instrument in each frame."""
        return [next((each for each in own if each.label == label), None) for own in self.frames]

    def motions(self, times_s: Sequence[float] | None) -> dict[int, TipMotion]:
        """Of each label."""
        return {label: tip_motion(self.track(label), times_s) for label in self.labels}


def _clarity(instrument: Instrument) -> tuple[bool, bool, float]:
    is_seen, is_sure = not instrument.is_bridged, not instrument.is_tip_doubtful
    return is_seen, is_sure, instrument.confidence * instrument.length_mm
