"""Segments the frames of a sequence or a stream in order, using each to help with the next."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.distance import cdist

from ..core.curves import extend
from ..core.region import Region
from ..core.result import Instrument, Result
from ..core.volume import Volume
from ..methods.loading import load_method
from ..methods.own_function import OwnFunction
from ..preprocessing.grid import GridPlan
from ..utils.progress import Progress, silent
from .mask_copy import MaskCopy
from .pipeline import Detections, Pipeline
from .search import SearchOptions
from .tracks import Tracks

# How far around its last pose an instrument is sought, before the context that a method needs.
REACH_MM = 9.0
# And so much farther past its ends, where a shaft also comes and goes.
ADVANCE_MM = 5.0
# A curve that comes this near the edge of that reach may run on, so it gets another pass.
EDGE_MM = 4.0
MAX_PASSES = 2
# The whole volume is searched at least this often, to notice an instrument that has just entered.
FRAMES_BETWEEN_SEARCHES = 3
# Frames that correlate less than this are not the same view.
SAME_VIEW = 0.5


class View:
    """Enough of a frame to tell whether the next one looks at the same place."""

    def __init__(self, volume: Volume) -> None:
        self._shape, small = volume.voxels.shape, volume.thumbnail(4.0)
        self._ijk_to_ras, self._grey = small.ijk_to_ras, small.voxels.astype(np.float32)
        is_number = np.isfinite(self._grey)
        self._is_lit = is_number & (self._grey > self._grey.min(initial=np.inf, where=is_number))

    def is_like(self, other: "View") -> bool:
        """Whether the geometry is the same, and the probe has not moved much."""
        if (self._shape, self._grey.shape) != (other._shape, other._grey.shape):
            return False
        # Only inside the sector, whose outline is the same in every view.
        lit = self._is_lit & other._is_lit
        count = max(int(lit.sum()), 1)
        before, now = (view._grey[lit] - view._grey[lit].sum() / count for view in (other, self))
        is_alike = before @ now > SAME_VIEW * np.linalg.norm(before) * np.linalg.norm(now)
        return bool(is_alike) and np.allclose(other._ijk_to_ras, self._ijk_to_ras)


class FrameSearch:
    """A method and its options, for frames that come in order.

    Args:
        method: As for `segment`, and so are `model`, `device`, `max_instruments`, `sensitivity`
            and `region`.
        hint_ras: A point on or near an instrument. It counts until a frame shows one.
        as_published: As for `segment`. The papers do not track, so each frame stands alone.

    Raises:
        InputError: The method's name or an option cannot be used.
        ModelError: The model file is missing, damaged or made for another method.
        CatheterSegError: The method needs PyTorch and it is missing, or the device does not work.
    """

    def __init__(
        self,
        method: str | OwnFunction | None = None,
        *,
        model: str | Path | None = None,
        device: str = "auto",
        max_instruments: int | None = None,
        sensitivity: float = 0.5,
        region: Region | None = None,
        hint_ras: ArrayLike | None = None,
        as_published: bool = False,
    ) -> None:
        self._search = SearchOptions(max_instruments, sensitivity, region, hint_ras)
        self._loaded = load_method(method, model, device, as_published)
        self.reset()

    @property
    def provenance(self) -> dict[str, Any]:
        """What the result of a first frame would record of its making."""
        return Pipeline(self._loaded, self._search).provenance

    def reset(self) -> None:
        """Forget all earlier frames."""
        self._pipeline = Pipeline(self._loaded, self._search)
        self._last_view: View | None = None


class Tracker(FrameSearch):
    """Segments frames as they come. Labels and the choice of tip last from frame to frame.

    It takes the method and the options of `segment`. A hint counts until it finds something.
    """

    def reset(self) -> None:
        """Forget all earlier frames."""
        super().reset()
        self._tracks = Tracks()
        self._plan: GridPlan | None = None
        self._last_mask: MaskCopy | None = None
        self._frames_since_search = 0

    def correct(self, instruments: Sequence[Instrument]) -> None:
        """Carry on from these instruments, as a user left them in the latest frame.

        Args:
            instruments: All that are to be followed. Each keeps its label and its tip end.
        """
        self._tracks.replace(instruments)
        self._last_mask = None

    def update(self, volume: Volume, progress: Progress = silent) -> Result:
        """Segment the next frame. If it is refused or cancelled, the tracker can go on.

        Args:
            volume: The frame. If it shows another view than the last, all of it is searched.
            progress: Called with the fraction that is done and the name of the step.

        Returns:
            The frame's result. An instrument that has just dropped out stays where it last was,
            with `is_bridged` set.

        Raises:
            InputError: The frame's size or spacing cannot be used.
        """
        progress(0.0, "Preparing")
        if self._loaded.left_out:
            self.reset()
        view = View(volume)
        is_same_view = self._last_view is not None and view.is_like(self._last_view)
        detections = self._detect_nearby(volume, progress) if is_same_view else None
        detections = detections or self._detect_everywhere(volume, progress)
        search = self._pipeline.search
        instruments, rejected = self._tracks.advance(
            detections.candidates, search, may_bridge=is_same_view
        )
        seen = [each for each in instruments if not each.is_bridged]
        result = self._pipeline.result(volume, detections, seen, rejected)
        if self._last_mask and len(seen) < len(instruments):
            self._last_mask.carry_over([i.label for i in instruments if i.is_bridged], result.mask)
        instruments = result.instruments + instruments[len(seen) :]  # the bridged ones come last
        self._last_view = view
        self._last_mask = (
            MaskCopy(volume.with_voxels(result.mask), instruments) if instruments else None
        )
        if instruments:  # a hint says where an instrument was at first, not where it stays
            self._pipeline = Pipeline(self._loaded, search.without_hint())
        progress(1.0, "Done")
        return Result(result.mask, result.ijk_to_ras, instruments, result.provenance, rejected)

    def _detect_nearby(self, volume: Volume, progress: Progress) -> Detections | None:
        """`None` if it is time to search everywhere, or if an instrument got away."""
        tracks, is_due = self._tracks, self._frames_since_search + 1 >= FRAMES_BETWEEN_SEARCHES
        if is_due or not (self._plan and (lines_ras := tracks.lines_ras())):
            return None
        box_reach_mm = REACH_MM + self._loaded.method.context_mm
        for _ in range(MAX_PASSES):
            expected_ras = np.concatenate([extend(line, ADVANCE_MM) for line in lines_ras])
            grid = self._plan.lazy_grid_of(volume, expected_ras, box_reach_mm)
            detections = self._pipeline.detect(
                grid, progress, lambda candidates: bool(tracks.found_among(candidates))
            )
            if not (lines_ras := tracks.found_among(detections.candidates)):
                return None
            away_mm = cdist(np.concatenate(lines_ras), expected_ras).min(axis=1)
            if away_mm.max() <= REACH_MM - EDGE_MM:
                self._frames_since_search += 1
                return detections
        return None

    def _detect_everywhere(self, volume: Volume, progress: Progress) -> Detections:
        plan = self._pipeline.plan(volume)
        detections = self._pipeline.detect(plan.lazy_grid_of(volume), progress)
        self._plan, self._frames_since_search = plan, 0
        return detections
