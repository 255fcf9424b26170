"""Which candidate in a frame is which instrument of the frame before."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import count

import numpy as np
import scipy  # loads `optimize`, which is slow to import, only if it is used

from ..core.curves import MAX_MOVE_MM, move_mm
from ..core.result import Instrument
from .search import MAX_REJECTED, SearchOptions

MAX_BRIDGED_FRAMES = 2
# A candidate where an instrument is expected needs only this fraction of the usual confidence.
EXPECTED_FRACTION = 0.3
# A settled track turns round once more frames in a row than this name the other end as the tip.
MAX_TIP_VOTES = 4


@dataclass(frozen=True, eq=False)
class Track:
    """One instrument as it was last seen, with what earlier frames say of it."""

    instrument: Instrument
    tip_votes: float = 1
    """Frames that agreed with its tip end, less those that did not. Infinite if a user chose it."""
    frames_unseen: int = 0
    is_users: bool = False
    """A user pointed it out, so no newcomer takes its place while it is seen."""

    def continue_with(self, candidate: Instrument) -> "Track":
        """Move on to the candidate, keeping the label, and the tip end unless it is outvoted."""
        last_ras, line_ras = self.instrument.centreline_ras, candidate.centreline_ras
        agrees = (line_ras[-1] - line_ras[0]) @ (last_ras[-1] - last_ras[0]) >= 0
        votes = self.tip_votes + (1 if agrees else -1)
        if votes < 0:
            votes = 1
        elif not agrees:
            candidate = self._turn_round(candidate)
        instrument = replace(candidate, label=self.instrument.label)
        votes = votes if votes == np.inf else min(votes, MAX_TIP_VOTES)
        return Track(instrument, votes, is_users=self.is_users)

    def _turn_round(self, candidate: Instrument) -> Instrument:
        """Against this frame's own choice, so the tip is no likelier than that leaves room for."""
        is_rated = candidate.tip_confidence is not None and self.tip_votes < np.inf
        tip_confidence = 1 - (candidate.tip_confidence or 0) if is_rated else None
        line_ras = candidate.centreline_ras[::-1]
        return replace(candidate, centreline_ras=line_ras, tip_confidence=tip_confidence)

    def bridge(self) -> "Track":
        """Stay in place for a frame that does not show the instrument."""
        whole = ((0.0, round(self.instrument.length_mm, 2)),)
        instrument = replace(self.instrument, is_bridged=True, unseen_mm=whole)
        return replace(self, instrument=instrument, frames_unseen=self.frames_unseen + 1)


class Tracks:
    """The instruments that are being followed, matched to each frame's candidates."""

    def __init__(self) -> None:
        self._tracks: list[Track] = []

    def replace(self, instruments: Sequence[Instrument]) -> None:
        """Follow only these, as a user's own: their tip ends never turn round."""
        self._tracks = [Track(each, tip_votes=np.inf, is_users=True) for each in instruments]

    def points_ras(self) -> np.ndarray:
        """All the centrelines as one (n, 3) array, which is empty without tracks."""
        lines_ras = (track.instrument.centreline_ras for track in self._tracks)
        return np.concatenate([np.empty((0, 3)), *lines_ras])

    def found_among(self, candidates: Sequence[Instrument]) -> np.ndarray | None:
        """The tracks' new points, if each has a sure candidate."""
        matches = self._matches([each for each in candidates if each.confidence >= 0.5])
        if len(matches) < len(self._tracks):
            return None
        return np.concatenate([each.centreline_ras for each in matches.values()])

    def advance(
        self, candidates: Sequence[Instrument], search: SearchOptions, *, may_bridge: bool
    ) -> tuple[tuple[Instrument, ...], tuple[Instrument, ...]]:
        """The next frame's instruments, the sure ones first, and its best rejected candidates."""
        min_confidence = EXPECTED_FRACTION * (1 - search.sensitivity)
        matches = self._matches([each for each in candidates if each.confidence >= min_confidence])
        tracks = [track.continue_with(candidate) for track, candidate in matches.items()]
        tracks += [
            track.bridge()
            for track in self._tracks
            if may_bridge and track not in matches and track.frames_unseen < MAX_BRIDGED_FRAMES
        ]
        others = [each for each in candidates if each not in matches.values()]
        newcomers = search.choose(others)[0]
        taken = {track.instrument.label for track in tracks}
        labels = (label for label in count(1) if label not in taken)
        arrivals = {
            each: Track(replace(each, label=next(labels)), is_users=search.is_hinted(each))
            for each in newcomers
        }

        def rank(track: Track) -> tuple[bool, bool]:
            is_sure = track.is_users or track.instrument.confidence >= 1 - search.sensitivity
            return track.instrument.is_bridged, not is_sure

        self._tracks = sorted([*tracks, *arrivals.values()], key=rank)[: search.max_instruments]
        rejected = tuple(each for each in others if arrivals.get(each) not in self._tracks)
        return tuple(track.instrument for track in self._tracks), rejected[:MAX_REJECTED]

    def _matches(self, candidates: Sequence[Instrument]) -> dict[Track, Instrument]:
        if not (self._tracks and candidates):
            return {}
        moves_mm = np.array(
            [
                [
                    move_mm(track.instrument.centreline_ras, each.centreline_ras)
                    for each in candidates
                ]
                for track in self._tracks
            ]
        )
        doubt_mm = np.array([MAX_MOVE_MM * (1 - each.confidence) for each in candidates])
        costs_mm = np.where(moves_mm <= MAX_MOVE_MM, moves_mm + doubt_mm, 1e3)
        return {
            self._tracks[row]: candidates[column]
            for row, column in zip(*scipy.optimize.linear_sum_assignment(costs_mm), strict=True)
            if moves_mm[row, column] <= MAX_MOVE_MM
        }
