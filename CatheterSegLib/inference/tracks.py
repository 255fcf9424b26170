"""Which candidate in a frame is which instrument of the frame before."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import scipy  # loads `optimize`, which is slow to import, only if it is used

from ..core.result import Instrument
from .identity import Labels, mismatch, runs_same_way, unlikeness
from .search import MAX_REJECTED, SearchOptions

MAX_BRIDGED_FRAMES = 2
# A candidate where an instrument is expected needs only this fraction of the usual confidence.
EXPECTED_FRACTION = 0.3
# A settled track turns round once more frames in a row than this name the other end as the tip.
MAX_TIP_VOTES = 4
_UNMATCHED_COST = 1.4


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
        agrees = runs_same_way(self.instrument, candidate)
        votes = self.tip_votes + (1 if agrees else -1)
        if votes < 0:
            votes = 1
        elif not agrees:
            candidate = turn_round(candidate, is_users_choice=self.tip_votes == np.inf)
        instrument = replace(candidate, label=self.instrument.label)
        votes = votes if votes == np.inf else min(votes, MAX_TIP_VOTES)
        return Track(instrument, votes, is_users=self.is_users)

    def bridge(self) -> "Track":
        """Stay in place for a frame that does not show the instrument."""
        instrument = as_bridged(self.instrument)
        return replace(self, instrument=instrument, frames_unseen=self.frames_unseen + 1)


def turn_round(candidate: Instrument, *, is_users_choice: bool) -> Instrument:
    """Against this frame's own choice, so in doubt: that one end is no tip proves nothing."""
    is_rated = candidate.tip_confidence is not None and not is_users_choice
    tip_confidence = min(1 - (candidate.tip_confidence or 0), 0.5) if is_rated else None
    return replace(candidate.along(candidate.centreline_ras[::-1]), tip_confidence=tip_confidence)


def as_bridged(instrument: Instrument) -> Instrument:
    """The instrument, in a frame that does not show it."""
    whole = ((0.0, round(instrument.length_mm, 2)),)
    return replace(instrument, is_bridged=True, unseen_mm=whole, marked_mm=())


class Tracks:
    """The instruments that are being followed, matched to each frame's candidates."""

    def __init__(self) -> None:
        self._tracks: list[Track] = []
        self._labels = Labels()

    def replace(self, instruments: Sequence[Instrument]) -> None:
        """Follow only these, as a user's own: their tip ends never turn round."""
        self._tracks = [Track(each, tip_votes=np.inf, is_users=True) for each in instruments]
        self._labels.note(instruments)

    def lines_ras(self) -> list[np.ndarray]:
        """The centreline of each."""
        return [track.instrument.centreline_ras for track in self._tracks]

    def found_among(self, candidates: Sequence[Instrument]) -> list[np.ndarray]:
        """The tracks' new centrelines if each has a sure candidate, and else none."""
        matches = self._matches([each for each in candidates if each.confidence >= 0.5])
        are_all_found = len(matches) == len(self._tracks)
        return [each.centreline_ras for each in matches.values() if are_all_found]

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
        arrivals = {each: Track(each, is_users=search.is_hinted(each)) for each in newcomers}

        def rank(track: Track) -> tuple[bool, bool]:
            is_sure = track.is_users or track.instrument.confidence >= 1 - search.sensitivity
            return track.instrument.is_bridged, not is_sure

        kept = sorted([*tracks, *arrivals.values()], key=rank)[: search.max_instruments]
        rejected = tuple(each for each in others if arrivals.get(each) not in kept)
        taken = {track.instrument.label for track in kept if track in tracks}
        for index, track in enumerate(kept):
            if track not in tracks:
                near = self._labels.lost_near(track.instrument, taken)
                taken.add(label := near[0] if near else self._labels.unused(taken))
                kept[index] = replace(track, instrument=replace(track.instrument, label=label))
        self._tracks, instruments = kept, tuple(track.instrument for track in kept)
        self._labels.note(instruments)
        return instruments, rejected[:MAX_REJECTED]

    def _matches(self, candidates: Sequence[Instrument]) -> dict[Track, Instrument]:
        if not (self._tracks and candidates):
            return {}
        moves = np.array([[mismatch(t.instrument, c) for c in candidates] for t in self._tracks])
        doubts = np.array(
            [
                [unlikeness(t.instrument, c) + 1 - c.confidence for c in candidates]
                for t in self._tracks
            ]
        )
        # A track may go unmatched, or a lost one would take its neighbour's curve.
        unmatched = np.full((len(moves), len(moves)), _UNMATCHED_COST)
        costs = np.hstack([np.where(moves <= 1, moves + doubts / 2, 1e3), unmatched])
        return {
            self._tracks[row]: candidates[column]
            for row, column in zip(*scipy.optimize.linear_sum_assignment(costs), strict=True)
            if column < len(candidates)
        }
