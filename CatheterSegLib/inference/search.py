"""The user's say in a search: where to look, and which candidates to accept."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..core.curves import distances_mm
from ..core.region import Region
from ..core.result import Instrument
from ..core.volume import Volume, nonzero_kji
from ..utils.errors import InputError

HINT_REACH_MM = 8.0
# Near a hint, a score's odds are multiplied by up to this, so that a faint shaft gets a curve.
_HINT_ODDS = 8.0
_HINT_SPREAD_MM = 12.0
_MIN_SCORE = 0.02
# Not 0, since a region may lie where there is no echo.
_OUTSIDE_WEIGHT = 1e-6
# A user who says where to look, or for how little, gets a look even where nothing stands out.
_USERS_INTEREST = 0.005
MAX_REJECTED = 3
_PLAINLY_FALSE, _PLAINLY_TRUE = 0.45, 0.8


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
        if hint is not None and (np.shape(hint) != (3,) or not np.isfinite(np.asarray(hint)).all()):
            raise InputError(f"A hint must be one RAS point, not {hint!r}.")

    @property
    def _seeks_faint(self) -> bool:
        return 1 - self.sensitivity < _PLAINLY_FALSE

    def without_hint(self) -> "SearchOptions":
        """The options for the frames after an instrument has been found."""
        return replace(self, hint_ras=None)

    def restrict(self, scores: Volume) -> np.ndarray:
        """The scores, with zero outside the region."""
        if (region := self.region) is None:
            return scores.voxels
        return _rescore(scores, lambda points_ras, values: values * region.holds(points_ras))

    def steer(self, interest: Volume) -> np.ndarray:
        """How much each cell of a coarse grid deserves a thorough look, given the user's say."""
        if self.region is None and self.hint_ras is None and not self._seeks_faint:
            return interest.voxels
        points_ras = interest.to_ras(np.indices(interest.voxels.shape).reshape(3, -1).T)
        steered = (interest.voxels + _USERS_INTEREST * (interest.voxels > 0)).ravel()
        if self.region is not None:
            is_touched = self.region.holds(points_ras, interest.spacing_kji_mm.max() / 2)
            steered = steered * np.where(is_touched, 1, _OUTSIDE_WEIGHT)
        if self.hint_ras is not None:
            away_mm = np.linalg.norm(points_ras - np.asarray(self.hint_ras), axis=1)
            steered = np.maximum(steered, away_mm < 2 * _HINT_SPREAD_MM)
        return steered.reshape(interest.voxels.shape)

    def raise_near_hint(self, scores: Volume) -> np.ndarray:
        """Scores in which a faint shaft gets a curve. They must never be used to rate it."""

        def raise_odds(points_ras: np.ndarray, values: np.ndarray) -> np.ndarray:
            away_mm = np.linalg.norm(points_ras - np.asarray(self.hint_ras), axis=1)
            raised = values * _HINT_ODDS ** np.exp(-0.5 * (away_mm / _HINT_SPREAD_MM) ** 2)
            return raised / (raised + 1 - values)

        return _rescore(scores, raise_odds)

    def is_sure(self, candidate: Instrument) -> bool:
        """Whether it is accepted on its own confidence."""
        return candidate.confidence >= 1 - self.sensitivity

    def is_settled_by(self, candidates: Sequence[Instrument]) -> bool:
        """Whether they hold what is sought, and each is so plain that no closer look is needed."""
        if self._seeks_faint:
            return False
        likely = [each for each in candidates if each.confidence >= _PLAINLY_FALSE]
        is_found = any(self.hint_ras is None or self.is_hinted(each) for each in likely)
        return is_found and all(each.confidence >= _PLAINLY_TRUE for each in likely)

    def choose(
        self, candidates: Sequence[Instrument]
    ) -> tuple[tuple[Instrument, ...], tuple[Instrument, ...]]:
        """Candidates, given best first, split into the accepted and the best of the others."""
        hinted = [each for each in candidates if self.is_hinted(each)][:1]
        sure = [each for each in candidates if self.is_sure(each)]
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


def is_only_hinted(instrument: Instrument, provenance: Mapping[str, Any]) -> bool:
    """Whether the run's hint chose it, and its own confidence would not have."""
    settings = provenance.get("settings") or {}
    search = SearchOptions(None, settings.get("sensitivity", 0.5), None, settings.get("hint_ras"))
    return not search.is_sure(instrument) and search.is_hinted(instrument)


def _rescore(scores: Volume, change: Callable[[np.ndarray, np.ndarray], np.ndarray]) -> np.ndarray:
    """`change` takes the RAS points and the values of the few voxels that score at all."""
    index_kji = nonzero_kji(scores.voxels > _MIN_SCORE)
    index, changed = tuple(index_kji.T), np.zeros_like(scores.voxels)
    changed[index] = change(scores.to_ras(index_kji), scores.voxels[index])
    return changed
