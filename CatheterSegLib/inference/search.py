"""The user's say in a search: where to look, and which candidates to accept."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..core.curves import distances_mm
from ..core.region import Region
from ..core.result import Instrument
from ..core.volume import Volume
from ..utils.errors import InputError

HINT_REACH_MM = 8.0
# Near a hint, a score's odds are multiplied by up to this, so that a faint shaft gets a curve.
_HINT_ODDS = 8.0
_HINT_SPREAD_MM = 12.0
_MIN_SCORE = 0.02
MAX_REJECTED = 3


@dataclass(frozen=True, eq=False)
class SearchOptions:
    """The options of `segment` that do not depend on the method, checked when they are made."""

    max_instruments: int | None = None
    sensitivity: float = 0.5
    region: Region | None = None
    hint_ras: ArrayLike | None = None

    def __post_init__(self) -> None:
        if (count := self.max_instruments) is not None and count < 1:
            raise InputError(f"The number of instruments must be 1 or more, not {count}.")
        if not 0 <= self.sensitivity <= 1:
            raise InputError(f"The sensitivity must be from 0 to 1, not {self.sensitivity}.")
        hint = self.hint_ras
        if hint is not None and (np.shape(hint) != (3,) or not np.isfinite(hint).all()):
            raise InputError(f"A hint must be one RAS point, not {hint!r}.")

    def without_hint(self) -> "SearchOptions":
        """The options for the frames after an instrument has been found."""
        return replace(self, hint_ras=None)

    def reweight(self, scores: Volume) -> np.ndarray:
        """The scores, raised near the hint and zero outside the region."""
        if self.region is None and self.hint_ras is None:
            return scores.voxels
        index_kji = np.argwhere(scores.voxels > _MIN_SCORE)
        points_ras, values = scores.to_ras(index_kji), scores.voxels[tuple(index_kji.T)]
        if self.hint_ras is not None:
            away_mm = np.linalg.norm(points_ras - np.asarray(self.hint_ras), axis=1)
            nearness = np.exp(-0.5 * (away_mm / _HINT_SPREAD_MM) ** 2)
            raised = values * _HINT_ODDS**nearness
            values = raised / (raised + 1 - values)
        if self.region is not None:
            values = values * self.region.holds(points_ras)
        reweighted = np.zeros_like(scores.voxels)
        reweighted[tuple(index_kji.T)] = values
        return reweighted

    def choose(
        self, candidates: Sequence[Instrument]
    ) -> tuple[tuple[Instrument, ...], tuple[Instrument, ...]]:
        """Candidates, given best first, split into the accepted and the best of the others."""
        hinted = [each for each in candidates if self.is_hinted(each)][:1]
        sure = [each for each in candidates if each.confidence >= 1 - self.sensitivity]
        accepted = tuple(dict.fromkeys(hinted + sure))[: self.max_instruments]
        return accepted, tuple(each for each in candidates if each not in accepted)[:MAX_REJECTED]

    def record(self) -> dict[str, Any]:
        """The settings, as JSON values."""
        region, hint = self.region, self.hint_ras
        return {
            "max_instruments": self.max_instruments,
            "sensitivity": self.sensitivity,
            "region": region and {name: part.tolist() for name, part in vars(region).items()},
            "hint_ras": None if hint is None else np.array(hint, float).tolist(),
        }

    def is_hinted(self, candidate: Instrument) -> bool:
        """Whether there is a hint, and the candidate passes within `HINT_REACH_MM` of it."""
        return self.hint_ras is not None and bool(
            distances_mm(np.asarray(self.hint_ras), candidate.centreline_ras) <= HINT_REACH_MM
        )
