"""Which candidates in a whole loop are one instrument. Time has no direction here."""

from collections.abc import Sequence

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import min_weight_full_bipartite_matching

from ..core.result import Instrument
from .identity import mismatch, unlikeness
from .tracks import MAX_BRIDGED_FRAMES

Place = tuple[int, int]
"""A frame, and a candidate's index in it."""

# Costs are in the units of `mismatch`, on which 1 is as far as an instrument can move in a frame.
_END_COST = 0.7
_GAP_COST = 0.2
_UNLIKE_COST = 0.7
_WORTH = 1.5


def link(frames: Sequence[Sequence[Instrument]], is_barrier: Sequence[bool]) -> list[list[Place]]:
    """The cheapest set of chains, which is a minimum-cost flow, solved as an assignment.

    Args:
        frames: The candidates of each.
        is_barrier: For each frame, whether a chain must show in it in order to pass it.

    Returns:
        Chains in the order of time. Every candidate is in one, if only by itself.
    """
    places = [(f, n) for f, candidates in enumerate(frames) for n in range(len(candidates))]
    if not (count := len(places)):
        return []
    number_of = {place: number for number, place in enumerate(places)}
    # Row n chooses what follows candidate n. Rows and columns from `count` start and end chains.
    costs: dict[tuple[int, int], float] = {}
    for (frame, index), own in number_of.items():
        candidate = frames[frame][index]
        costs[own, own] = min(_WORTH * candidate.confidence + 0.3, 2 * _END_COST)  # left alone
        costs[own, count + own] = costs[count + own, own] = _END_COST
        costs[count + own, count + own] = 0
        for gap, later in enumerate(range(frame + 1, len(frames))[: MAX_BRIDGED_FRAMES + 1]):
            for n, other in enumerate(frames[later]):
                if (cost := mismatch(candidate, other)) <= 1:
                    costs[own, number_of[later, n]] = (
                        cost + gap * _GAP_COST + _UNLIKE_COST * unlikeness(candidate, other)
                    )
                    costs[count + number_of[later, n], count + own] = 0
            if is_barrier[later]:
                break
    # The solver takes a zero for no edge.
    rows, columns = np.array(list(costs), np.int32).T
    graph = coo_array((1 + np.array(list(costs.values())), (rows, columns))).tocsr()
    following = min_weight_full_bipartite_matching(graph)[1][:count].tolist()
    followers = {after for own, after in enumerate(following) if after != own}
    chains = [[own] for own in range(count) if own not in followers]
    for chain in chains:
        while chain[-1] < following[chain[-1]] < count:
            chain.append(following[chain[-1]])
    return [[places[own] for own in chain] for chain in chains]
