"""Segments a whole recording, so that every frame gains from those before it and after it."""

import zlib
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from scipy.spatial import KDTree

from ..core.recording import Recording
from ..core.result import Instrument, Result
from ..core.volume import Volume
from ..methods.own_function import OwnFunction
from ..utils.progress import Progress, add_title, part_of, silent
from .loop import Sighting, Tracked, is_plausible, resolve
from .pipeline import Pipeline
from .search import MAX_REJECTED
from .tracking import FrameSearch, View

# What lies this far past a tip that was trimmed loses its mask.
_CUT_MM = 1.5


class _PackedMask:
    """The voxels of one candidate, in a kilobyte or two."""

    def __init__(self, mask: np.ndarray, label: int) -> None:
        steps = np.diff(np.flatnonzero(mask == label), prepend=0).astype(np.uint32)
        self._shape, self._packed = mask.shape, zlib.compress(steps.tobytes())

    def voxels_kji(self) -> np.ndarray:
        flat = np.frombuffer(zlib.decompress(self._packed), np.uint32).cumsum(dtype=int)
        return np.column_stack(np.unravel_index(flat, self._shape))


class _Frame(NamedTuple):
    """All that is kept of a frame until the last has been seen."""

    sighting: Sighting
    masks: list[_PackedMask]
    unlikely: tuple[Instrument, ...]
    grid: Volume
    provenance: dict[str, Any]


class RecordingTracker(FrameSearch):
    """Takes the frames one at a time, and keeps a few kilobytes of each. Then it tracks them all.

    The arguments are those of `Tracker`.
    """

    def __len__(self) -> int:
        return len(self._frames)

    def reset(self) -> None:
        """Forget all frames."""
        super().reset()
        self._frames: list[_Frame] = []

    def add(
        self,
        volume: Volume,
        progress: Progress = silent,
        *,
        corrected: Sequence[Instrument] | None = None,
    ) -> None:
        """Search the next frame. If it is refused or cancelled, the earlier ones stay.

        Args:
            volume: The frame.
            progress: Called with the fraction that is done and the name of the step.
            corrected: A user's instruments in this frame, in place of what is found. Their labels
                and their tip ends hold for the frames around it.

        Raises:
            InputError: The frame's size or spacing cannot be used.
        """
        progress(0.0, "Preparing")
        pipeline, search = self._pipeline, self._pipeline.search
        detections = pipeline.detect(pipeline.plan(volume).lazy_grid_of(volume), progress)
        sure = search.choose(detections.candidates)[0] if corrected is None else tuple(corrected)
        others = [each for each in detections.candidates if each not in sure]
        faint = [each for each in others if corrected is None and is_plausible(each, search)]
        numbered = [replace(each, label=n) for n, each in enumerate((*sure, *faint), start=1)]
        candidates: list[Instrument] = []
        masks: list[_PackedMask] = []
        # The sure ones are drawn by themselves, so that no false neighbour takes their voxels.
        for start, stop in ((0, len(sure)), (len(sure), len(numbered))):
            if start < stop:
                drawn = pipeline.result(volume, detections, numbered[:stop], ())
                candidates += drawn.instruments[start:]
                masks += [_PackedMask(drawn.mask, each.label) for each in candidates[start:]]
        view = View(volume)
        sighting = Sighting(
            tuple(candidates if corrected is None else corrected),
            self._last_view is not None and view.is_like(self._last_view),
            next(filter(search.is_hinted, candidates[:1]), None),
            corrected is not None,
        )
        unlikely = tuple(each for each in others if each not in faint and corrected is None)
        grid = volume.with_voxels(np.broadcast_to(np.uint8(0), volume.voxels.shape))
        self._frames.append(
            _Frame(sighting, masks, unlikely[:MAX_REJECTED], grid, pipeline.provenance)
        )
        self._last_view = view
        if sighting.hinted and not self._loaded.left_out:
            # A hint says where an instrument was at first, not where it stays.
            self._pipeline = Pipeline(self._loaded, search.without_hint())

    def results(self) -> Iterator[Result]:
        """One for each frame that was added, in order. A mask is drawn when it is asked for."""
        frames = list(self._frames)
        # The papers do not track, so as published each frame stands alone.
        for part in [[each] for each in frames] if self._loaded.left_out else [frames]:
            yield from self._results_of(part)

    def _results_of(self, frames: Sequence[_Frame]) -> Iterator[Result]:
        resolved = resolve([frame.sighting for frame in frames], self._search)
        for index, (frame, tracked) in enumerate(zip(frames, resolved, strict=True)):
            used = {each.source for each in tracked}
            unused = [c for n, c in enumerate(frame.sighting.candidates) if (index, n) not in used]
            rejected = [replace(each, label=1, unseen_mm=()) for each in (*unused, *frame.unlikely)]
            yield Result(
                _draw(tracked, frames, frame.grid),
                frame.grid.ijk_to_ras,
                tuple(each.instrument for each in tracked),
                dict(frame.provenance),
                tuple(rejected[:MAX_REJECTED]),
            )


def _draw(tracked: Sequence[Tracked], frames: Sequence[_Frame], grid: Volume) -> np.ndarray:
    """Where two masks overlap, the earlier instrument wins."""
    mask = np.zeros(grid.voxels.shape, np.uint8)
    for instrument, (frame, index) in reversed(tracked):
        voxels_kji = frames[frame].masks[index].voxels_kji()
        line_ras = instrument.centreline_ras
        found_ras = frames[frame].sighting.candidates[index].centreline_ras
        if instrument.is_bridged:  # the last mask moves with the curve
            move_mm = line_ras.mean(axis=0) - found_ras.mean(axis=0)
            voxels_kji = grid.to_kji(grid.to_ras(voxels_kji) + move_mm).round().astype(int)
            voxels_kji = voxels_kji[((voxels_kji >= 0) & (voxels_kji < mask.shape)).all(axis=1)]
        elif (is_cut := KDTree(line_ras).query(found_ras)[0] > _CUT_MM).any():
            voxels_kji = voxels_kji[~is_cut[KDTree(found_ras).query(grid.to_ras(voxels_kji))[1]]]
        mask[tuple(voxels_kji.T)] = instrument.label
    return mask


def track_recording(
    recording: Recording | Sequence[Volume],
    method: str | OwnFunction | None = None,
    *,
    progress: Progress = silent,
    **options: Any,  # noqa: ANN401
) -> Iterator[Result]:
    """Search every frame of a recording, and track its instruments both ways through them.

    Args:
        recording: What `read_recording` returned, or any frames in order. Each is read once.
        method: As for `segment`, and so are the `options`.
        progress: Called with the fraction that is done and the name of the step.

    Returns:
        A result for each frame. To keep the finished frames of a run that is cut short, use a
        `RecordingTracker`.

    Raises:
        CatheterSegError: As for `segment`.
    """
    frames = recording.frames if isinstance(recording, Recording) else recording
    tracker = RecordingTracker(method, **options)
    for index, volume in enumerate(frames):
        title = f"Frame {index + 1} of {len(frames)}"
        tracker.add(volume, add_title(part_of(progress, index, len(frames)), title))
    progress(1.0, "Done")
    return tracker.results()
