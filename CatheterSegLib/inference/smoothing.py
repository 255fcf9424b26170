"""A track's curves, steadied by the frames on both sides."""

from collections.abc import Collection, Mapping
from dataclasses import replace

import numpy as np

from ..core.curves import arc_lengths_mm, cut_between, heading, length_mm, resample_evenly
from ..core.result import Instrument
from ..core.stretches import merge, places_along_mm
from .identity import offsets_across

# A doubtful tip that is this far from where the sure ones put it has been cut short, or has run on.
STRAY_TIP_MM = 2.5
_SURE_WITHIN_FRAMES = 3
_SHORTEST_MM = 3.0
# A curve moves this part of the way to the middle of its neighbours, but never by more than the
# fit's own noise: a larger difference is motion.
_PULL, _MAX_PULL_MM = 0.35, 0.3


def between(first: Instrument, second: Instrument, fraction: float) -> Instrument:
    """The first, moved part of the way to the second. Points pair up from the tip."""
    line_ras, other_ras = first.centreline_ras, second.centreline_ras
    places_mm = arc_lengths_mm(line_ras).clip(max=second.length_mm)
    moves_mm = [
        np.interp(places_mm, arc_lengths_mm(other_ras), other)
        - np.interp(places_mm, arc_lengths_mm(line_ras), own)
        for own, other in zip(line_ras.T, other_ras.T, strict=True)
    ]
    return first.along(resample_evenly(line_ras + fraction * np.column_stack(moves_mm), 1.0))


def smooth(seen: Mapping[int, Instrument], free: Collection[int]) -> dict[int, Instrument]:
    """An instrument by frame, changed only in the `free` frames."""
    mended = dict(seen) | {frame: _mend_tip(seen, frame) for frame in free}
    inner = (frame for frame in free if frame - 1 in seen and frame + 1 in seen)
    return mended | {n: _steady(mended[n - 1], mended[n], mended[n + 1]) for n in inner}


def _mend_tip(seen: Mapping[int, Instrument], frame: int) -> Instrument:
    """It stays in doubt, since this frame does not show it there."""
    own, steps = seen[frame], range(1, _SURE_WITHIN_FRAMES + 1)
    before, after = (
        next((n for n in frames if n in seen and not seen[n].is_tip_doubtful), None)
        for frames in ([frame - step for step in steps], [frame + step for step in steps])
    )
    if not own.is_tip_doubtful or before is None or after is None:
        return own
    expected = between(seen[before], seen[after], (frame - before) / (after - before))
    line_ras, other_ras = own.centreline_ras, expected.centreline_ras
    if (overrun_mm := places_along_mm(other_ras[:1], line_ras)[0]) > STRAY_TIP_MM:
        is_left = own.length_mm - overrun_mm > _SHORTEST_MM
        return own.along(cut_between(line_ras, overrun_mm, own.length_mm)) if is_left else own
    if (missing_mm := places_along_mm(line_ras[:1], other_ras)[0]) <= STRAY_TIP_MM:
        return own
    end_ras = cut_between(other_ras, 0, missing_mm)
    end_ras += np.linspace(0, 1, len(end_ras))[:, None] * (line_ras[0] - end_ras[-1])
    longer = own.along(resample_evenly(np.concatenate([end_ras[:-1], line_ras]), 1.0))
    return replace(longer, unseen_mm=merge((*longer.unseen_mm, (0.0, length_mm(end_ras)))))


def _steady(before: Instrument, own: Instrument, after: Instrument) -> Instrument:
    line_ras, ahead = own.centreline_ras, heading(own.centreline_ras)
    across_mm = np.mean([offsets_across(line_ras, n.centreline_ras) for n in (before, after)], 0)
    along_mm = ((before.tip_ras + after.tip_ras) / 2 - own.tip_ras) @ ahead
    fading = np.exp(-arc_lengths_mm(line_ras) / _SHORTEST_MM)[:, None]
    moves_mm = _PULL * (across_mm + fading * along_mm * ahead)
    sizes_mm = np.linalg.norm(moves_mm, axis=1, keepdims=True)
    moved_ras = line_ras + moves_mm * _MAX_PULL_MM / np.maximum(sizes_mm, _MAX_PULL_MM)
    return own.along(resample_evenly(moved_ras, 1.0))
