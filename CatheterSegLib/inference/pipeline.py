"""From a volume to a result: working grid, voxel scores, curves, and back to the input's grid."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from math import inf
from pathlib import Path
from typing import Any, NamedTuple

from numpy.typing import ArrayLike

from ..core.curves import half_is_near
from ..core.probability_maps import ProbabilityMaps
from ..core.region import Region
from ..core.result import Instrument, Result
from ..core.volume import Volume
from ..fitting import published
from ..fitting.instruments import CurveRater, find_candidates
from ..fitting.masks import label_instruments, mark_gaps
from ..fitting.ransac import INLIER_MM
from ..methods.focus import looks_at
from ..methods.loading import LoadedMethod, load_method
from ..methods.own_function import FunctionPredictor, OwnFunction, SourcedPlan
from ..methods.registry import FITTING, OUTLINE, TIPS
from ..preprocessing.grid import Grid, GridPlan, LazyGrid
from ..utils.progress import Progress, silent
from ..utils.version import __version__
from .search import SearchOptions


def segment(
    volume: Volume,
    method: str | OwnFunction | None = None,
    *,
    model: str | Path | None = None,
    device: str = "auto",
    max_instruments: int | None = None,
    sensitivity: float = 0.5,
    region: Region | None = None,
    hint_ras: ArrayLike | None = None,
    as_published: bool = False,
    progress: Progress = silent,
) -> Result:
    """Find the catheters and guidewires in a 3D echo volume.

    Args:
        volume: One greyscale frame, with its spacing in mm.
        method: A name that `catheterseg methods` lists. By default the method that `model` was
            made for, or else the default one. Or a function of your own, which takes `volume` and
            returns each voxel's probability of being instrument.
        model: A model file to use in place of the shipped one. It stays loaded for the next call.
        device: "auto" or a torch device name.
        max_instruments: Accept no more than this many.
        sensitivity: From 0 to 1. A candidate is accepted if its confidence is at least
            `1 - sensitivity`.
        region: Look only inside this box.
        hint_ras: A point on or near an instrument. The best candidate near it is accepted,
            whatever its confidence.
        as_published: Run a paper's method with none of our additions.
        progress: Called with the fraction that is done and the name of the step.

    Returns:
        The instruments, best first, and their mask on the volume's grid. There may be none.

    Raises:
        InputError: The volume's size or spacing, the method's name or an option cannot be used,
            or a function returns something other than probabilities.
        ModelError: The model file is missing, damaged or made for another method.
        CatheterSegError: The method needs PyTorch and it is missing, or the device does not work.
        TypeError: `volume` is not a `Volume`.
    """
    search = SearchOptions(max_instruments, sensitivity, region, hint_ras)
    progress(0.0, "Preparing")
    loaded = load_method(method, model, device, as_published)
    result, _ = Pipeline(loaded, search).run(volume, progress)
    progress(1.0, "Done")
    return replace(result, volume=volume)


class Detections(NamedTuple):
    """What a method made of a working grid."""

    grid: Grid
    echo: Volume
    candidates: tuple[Instrument, ...]
    """Best first."""


class Pipeline:
    """The steps of a search, which a single volume and the frames of a sequence share."""

    def __init__(self, loaded: LoadedMethod, search: SearchOptions) -> None:
        self._loaded, self.search = loaded, search
        predictor = loaded.predictor
        self._function = predictor if isinstance(predictor, FunctionPredictor) else None

    @property
    def provenance(self) -> dict[str, Any]:
        """The method, model, settings and version, as a result records them."""
        return {
            "method": self._loaded.method.name,
            "model": self._loaded.model_record,
            "settings": {
                "device": self._loaded.predictor.device,
                **self.search.record(),
                **self._loaded.left_out_record,
            },
            "version": __version__,
        }

    def run(self, volume: Volume, progress: Progress) -> tuple[Result, Detections]:
        """The result for a whole volume, and the scores and all the candidates behind it."""
        detections = self.detect(self.plan(volume).lazy_grid_of(volume), progress)
        accepted, rejected = self.search.choose(detections.candidates)
        instruments = [replace(each, label=label) for label, each in enumerate(accepted, start=1)]
        return self.result(volume, detections, instruments, rejected), detections

    def plan(self, volume: Volume) -> GridPlan:
        """The place and grey scale of a working grid at the model's voxel size."""
        if not isinstance(volume, Volume):
            raise TypeError(f"Give a Volume, not {type(volume).__name__}: use read_volume().")
        return (SourcedPlan if self._function else GridPlan)(volume, self._loaded.model.voxel_mm)

    def detect(
        self,
        grid: LazyGrid,
        progress: Progress,
        is_settled_by: Callable[[Sequence[Instrument]], bool] | None = None,
    ) -> Detections:
        """Score the voxels, apply the hint and the region, and fit candidate curves.

        A method that can look more closely does so until its candidates settle the search.
        """
        is_settled_by = is_settled_by or self.search.is_settled_by
        for box, scores in looks_at(self._loaded.predictor, grid, progress, self.search.steer):
            found, maps = self._fit(box, scores)
            if is_settled_by(found.candidates):
                break
        progress(0.9, "Outlining")
        return found if self.search.hint_ras is None else self._follow_hint(found, maps)

    def _fit(self, grid: Grid, maps: ProbabilityMaps) -> tuple[Detections, ProbabilityMaps]:
        maps = maps.map(lambda scores: self.search.restrict(grid.with_voxels(scores)))
        echo = grid.with_voxels(maps.echo)
        if self._function:  # its mask is drawn from its own voxels, which may be finer than ours
            echo = self._function.probabilities(grid)
            echo = echo.with_voxels(self.search.restrict(echo))
        return Detections(grid, echo, self._find(grid, maps)), maps

    def _find(
        self, grid: Grid, maps: ProbabilityMaps, raised: ProbabilityMaps | None = None
    ) -> tuple[Instrument, ...]:
        loaded = self._loaded
        rating = loaded.verifier or loaded.model.confidence
        if FITTING in loaded.left_out:
            found = self._find_as_published(grid, raised or maps, CurveRater(grid, maps, rating))
        else:
            found = find_candidates(grid, maps, loaded.method.fitter, rating, raised)
        if TIPS in loaded.left_out:
            return tuple(published.turn_by_border(each, grid) for each in found)
        return found

    def _find_as_published(
        self, grid: Grid, maps: ProbabilityMaps, rater: CurveRater
    ) -> tuple[Instrument, ...]:
        """One curve, which is always accepted: each of the papers' volumes held one instrument."""
        fitter = self._loaded.published.fitter
        if (curve_mm := published.fit_one_curve(maps.echo, grid.voxel_mm, fitter)) is None:
            return ()
        if TIPS in self._loaded.left_out:
            curve_ras = grid.to_ras(curve_mm / grid.voxel_mm)
            return (Instrument(curve_ras, rater.radius_mm(curve_mm), 1.0),)
        return (rater.to_instrument(rater.rate(curve_mm)._replace(confidence=1.0)),)

    def _follow_hint(self, found: Detections, maps: ProbabilityMaps) -> Detections:
        """With no sure curve at the hint, a fainter one is sought. It is made no more likely."""
        search, grid = self.search, found.grid
        near = list(filter(search.is_hinted, found.candidates))
        if any(map(search.is_sure, near)):
            return found
        raised = maps.map(lambda scores: search.raise_near_hint(grid.with_voxels(scores)))
        if not (hinted := next(filter(search.is_hinted, self._find(grid, maps, raised)), None)):
            return found
        replaced = [
            each
            for each in found.candidates
            if each in near or half_is_near(each.centreline_ras, hinted.centreline_ras)
        ]
        if replaced:
            hinted = replace(hinted, confidence=min(hinted.confidence, replaced[0].confidence))
        candidates = [hinted, *(each for each in found.candidates if each not in replaced)]
        candidates.sort(key=lambda each: -each.confidence)
        return Detections(grid, grid.with_voxels(raised.echo), tuple(candidates))

    def result(
        self,
        volume: Volume,
        detections: Detections,
        instruments: Sequence[Instrument],
        rejected: Sequence[Instrument],
    ) -> Result:
        """Draw the accepted instruments' mask on the input's grid, and add the provenance."""
        if OUTLINE in self._loaded.left_out:
            reach_mm = INLIER_MM if self._loaded.published.masks_inliers_only else inf
            mask = published.label_by_threshold(instruments, detections.echo, volume, reach_mm)
        elif self._function:  # the outline is the function's: the image gets no vote
            mask = label_instruments(instruments, detections.echo, volume)
            self._function.end_frame()
        else:
            mask = label_instruments(instruments, detections.echo, volume, detections.grid.black)
        marked = tuple(mark_gaps(each, volume.with_voxels(mask)) for each in instruments)
        return Result(mask, volume.ijk_to_ras, marked, self.provenance, tuple(rejected))
