"""How much a prediction needs a reader's eye: from 0, plainly right, to 1."""

from collections.abc import Sequence

import numpy as np

from .draft import Draft

# A tip this far from the middle of its places in the frames on either side is in full doubt.
_JUMP_MM = 10.0


def rate_doubt(drafts: Sequence[Draft]) -> list[float]:
    """For each frame, the worst of what its own scores and its neighbours say against it."""
    return [
        max(
            _own_doubt(draft),
            _break_in_track(draft, [*drafts[:index][-1:], *drafts[index + 1 :][:1]]),
        )
        for index, draft in enumerate(drafts)
    ]


def _own_doubt(draft: Draft) -> float:
    """A confidence near a half is doubtful, whichever side it fell on."""
    doubts = [1 - abs(2 * each.confidence - 1) for each in draft.candidates]
    for each in draft.instruments:
        tip_confidence = 1.0 if each.tip_confidence is None else each.tip_confidence
        doubts += [min(1.0, 2 * (1 - each.confidence)), 1 - tip_confidence, float(each.is_bridged)]
    return max(doubts, default=0.0)


def _break_in_track(draft: Draft, neighbours: list[Draft]) -> float:
    if breaks := sum(set(each.labels) != set(draft.labels) for each in neighbours):
        return breaks / 2  # in full for the odd one out, and by half for the frames beside it
    if len(neighbours) < 2:
        return 0.0
    jumps_mm = [
        np.linalg.norm(
            trace.points_ras[0]
            - np.mean([n.trace(trace.label).points_ras[0] for n in neighbours], axis=0)
        )
        for trace in draft.traces
    ]
    return min(1.0, float(max(jumps_mm, default=0)) / _JUMP_MM)
