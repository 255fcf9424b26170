"""From the candidates of all frames to each frame's instruments."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ..core.result import Instrument
from .identity import Labels, runs_same_way, sidestep_mm
from .linking import Place, link
from .search import SearchOptions
from .smoothing import between, smooth
from .tracks import EXPECTED_FRACTION, as_bridged, turn_round

# A candidate's own confidence counts this much, and those before and after it share the rest.
_OWN_WEIGHT = 0.6
# Unseen, an instrument moves aside by at most this times its usual pace, give or take the noise.
_PACE_FACTOR, _NOISE_MM = 1.25, 1.5
_MIN_STEPS = 4


@dataclass(frozen=True, eq=False)
class Sighting:
    """What one frame shows by itself."""

    candidates: tuple[Instrument, ...]
    """Best first."""
    follows_last: bool = True
    """It shows the same view as the frame before."""
    hinted: Instrument | None = None
    is_corrected: bool = False
    """The candidates are a user's instruments."""


class Tracked(NamedTuple):
    """An instrument in a frame, and the candidate that its mask comes from."""

    instrument: Instrument
    source: Place


@dataclass(eq=False)
class _Track:
    seen: dict[int, Tracked]
    """By frame, in order."""
    strength: float
    label: int | None = None
    frames: range = field(init=False)

    def __post_init__(self) -> None:
        self.frames = range(min(self.seen), max(self.seen) + 1)

    @cached_property
    def instruments(self) -> dict[int, Instrument]:
        return {frame: each.instrument for frame, each in self.seen.items()}

    def can_return_as(self, later: "_Track") -> bool:
        lost, found = self.frames[-1], later.frames[0]
        pace_mm = _pace_mm(self.instruments | later.instruments)
        return _can_reach(self.instruments[lost], later.instruments[found], found - lost, pace_mm)

    def overlaps(self, other: "_Track") -> bool:
        return self.frames.start < other.frames.stop and other.frames.start < self.frames.stop


def is_plausible(candidate: Instrument, search: SearchOptions) -> bool:
    """Whether the frames around it could make it an instrument."""
    return candidate.confidence >= EXPECTED_FRACTION * (1 - search.sensitivity)


def resolve(sightings: Sequence[Sighting], search: SearchOptions) -> list[list[Tracked]]:
    """Each frame's instruments: the steadiest track's first, and the bridged ones last."""
    is_barrier = [each.is_corrected or not each.follows_last for each in sightings]
    tracks: list[_Track] = []
    chains = link([each.candidates for each in sightings], is_barrier)
    for chain in (piece for whole in chains for piece in _cut_at_jumps(whole, sightings)):
        if (strength := _strength(chain, sightings, search)) is not None:
            tracks += _split_at_corrections(_orient(chain, sightings), strength, sightings)
    tracks.sort(key=lambda track: -track.strength)
    if search.max_instruments:  # before labels are spent on them
        tracks = list(_within_limit(tracks, search.max_instruments, len(sightings)))
    _label(tracks)
    frames: list[list[Tracked]] = [[] for _ in sightings]
    for track in tracks:
        for frame, (instrument, source) in _fill_and_smooth(track, sightings).items():
            frames[frame].append(Tracked(replace(instrument, label=track.label or 0), source))
    return [
        sorted(found, key=lambda each: each.instrument.is_bridged)[
            : None if sighting.is_corrected else search.max_instruments
        ]
        for found, sighting in zip(frames, sightings, strict=True)
    ]


def _cut_at_jumps(chain: list[Place], sightings: Sequence[Sighting]) -> list[list[Place]]:
    """After a dropout, a curve that lies further aside than this one could have got is another."""
    seen = {frame: sightings[frame].candidates[index] for frame, index in chain}
    pace_mm, pieces = _pace_mm(seen), [chain[:1]]
    for (before, _), (after, index) in pairwise(chain):
        if not _can_reach(seen[before], seen[after], after - before, pace_mm):
            pieces.append([])
        pieces[-1].append((after, index))
    return pieces


def _pace_mm(seen: Mapping[int, Instrument]) -> float:
    """How far it usually moves aside in a frame. Without steps to judge by, any move could be."""
    steps_mm = [sidestep_mm(each, seen[n + 1]) for n, each in seen.items() if n + 1 in seen]
    return float(np.median(steps_mm)) if len(steps_mm) >= _MIN_STEPS else np.inf


def _can_reach(last: Instrument, next_: Instrument, frames: int, pace_mm: float) -> bool:
    return frames == 1 or sidestep_mm(last, next_) <= _NOISE_MM + _PACE_FACTOR * pace_mm * frames


def _strength(
    chain: list[Place], sightings: Sequence[Sighting], search: SearchOptions
) -> float | None:
    """Its confidences added up, or `None` if it is no instrument. A user's word outweighs all."""
    candidates = {frame: sightings[frame].candidates[index] for frame, index in chain}
    total = sum(each.confidence for each in candidates.values())
    if any(sightings[f].is_corrected or sightings[f].hinted is c for f, c in candidates.items()):
        return len(sightings) + total
    for frame, own in candidates.items():
        is_near = sightings[frame].follows_last and frame > 0, _is_followed(frame, sightings)
        near = [
            other for other, counts in zip((frame - 1, frame + 1), is_near, strict=True) if counts
        ]
        around = [candidates[other].confidence if other in candidates else 0 for other in near]
        support = np.mean(around) if around else own.confidence
        if _OWN_WEIGHT * own.confidence + (1 - _OWN_WEIGHT) * support >= 1 - search.sensitivity:
            return total
    return None


def _is_followed(frame: int, sightings: Sequence[Sighting]) -> bool:
    return frame + 1 < len(sightings) and sightings[frame + 1].follows_last


def _orient(chain: list[Place], sightings: Sequence[Sighting]) -> dict[int, Tracked]:
    """All frames vote on one end as the tip. A user's choice holds up to their next."""
    candidates = [sightings[frame].candidates[index] for frame, index in chain]
    ways = np.cumprod([1, *(1 if runs_same_way(*pair) else -1 for pair in pairwise(candidates))])
    users = [n for n, (frame, _) in enumerate(chain) if sightings[frame].is_corrected]
    votes = ways @ [_tip_vote(each) for each in candidates]
    chosen, seen = ways[users[0]] if users else 1 if votes >= 0 else -1, {}
    for n, (place, candidate) in enumerate(zip(chain, candidates, strict=True)):
        chosen = ways[n] if n in users else chosen
        if ways[n] != chosen:
            candidate = turn_round(candidate, is_users_choice=bool(users))
        seen[place[0]] = Tracked(candidate, place)
    return seen


def _tip_vote(candidate: Instrument) -> float:
    sureness = 0.5 if candidate.tip_confidence is None else min(candidate.tip_confidence, 0.99)
    return -candidate.confidence * np.log(1 - sureness)


def _split_at_corrections(
    seen: dict[int, Tracked], strength: float, sightings: Sequence[Sighting]
) -> list[_Track]:
    """A user's label holds from their frame on. The piece before the first has none yet."""
    starts = sorted({min(seen), *(frame for frame in seen if sightings[frame].is_corrected)})
    pieces = []
    for start, stop in pairwise([*starts, max(seen) + 1]):
        own = {frame: seen[frame] for frame in range(start, stop) if frame in seen}
        label = seen[start].instrument.label if sightings[start].is_corrected else None
        pieces.append(_Track(own, strength, label))
    return pieces


def _within_limit(tracks: list[_Track], limit: int, frame_count: int) -> Iterator[_Track]:
    """Those that are among the strongest in some frame, and a user's."""
    counts = np.zeros(frame_count, int)
    for track in tracks:
        if track.label or counts[list(track.seen)].min() < limit:
            yield track
        counts[list(track.seen)] += 1


def _label(tracks: list[_Track]) -> None:
    """In the order of their arrival. What runs into a user's instrument takes its label."""
    labels, users = Labels(), [track for track in tracks if track.label]
    # Noted as if they had been lost there, so that they go to nothing elsewhere.
    labels.note(track.instruments[track.frames[0]] for track in reversed(users))
    latest: dict[int, _Track] = {}
    for track in sorted(tracks, key=lambda track: track.frames[0]):
        first, last = (track.instruments[track.frames[end]] for end in (0, -1))
        if not track.label:
            taken = {
                other.label or 0 for other in (*users, *latest.values()) if other.overlaps(track)
            }
            is_led_on = any(other.frames.start == track.frames.stop for other in users)
            near = labels.lost_near(last if is_led_on else first, taken)
            within_reach = (n for n in near if n not in latest or latest[n].can_return_as(track))
            track.label = next(within_reach, None) or labels.unused(taken)
        latest[track.label] = track
        labels.note([replace(last, label=track.label)])


def _fill_and_smooth(track: _Track, sightings: Sequence[Sighting]) -> dict[int, Tracked]:
    seen = track.instruments
    is_free = {
        frame
        for frame in seen
        if sightings[frame].follows_last
        and _is_followed(frame, sightings)
        and not sightings[frame].is_corrected
    }
    smoothed = smooth(seen, is_free)
    filled = {frame: Tracked(smoothed[frame], track.seen[frame].source) for frame in seen}
    for before, after in pairwise(seen):
        if sightings[after].follows_last:
            for frame in range(before + 1, after):
                fraction = (frame - before) / (after - before)
                moved = as_bridged(between(smoothed[before], smoothed[after], fraction))
                filled[frame] = Tracked(moved, track.seen[before].source)
    return filled
