"""The files of one frame's truth. A draft replaces their instruments, and nothing else in them."""

import shutil
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

import numpy as np

from ..core.case import Case
from ..core.curves import FOUND_WITHIN_MM, move_mm, resample
from ..core.result import INSTRUMENT_NAME, instrument_name
from ..core.stretches import total_mm
from ..core.volume import Volume
from ..io.cases import CaseFiles, truth_paths
from ..io.labels import LabelFile, Legend, names_a_device
from ..io.markups import NO_INSTRUMENT, Curve, MarkupsFile, write_markups
from ..io.segmentations import Fields, instrument_fields, read_segment_fields, write_segments
from ..utils.errors import InputError
from .draft import NO_VOXELS, Draft, Trace, is_same
from .truth import draft_of_truth

_MAX_LABEL = 255
_LEGEND = Legend(takes_every_label=True)


class TruthFiles:
    """`NAME.seg.nrrd` and `NAME.mrk.json` in a folder. Either may be missing, or both."""

    def __init__(self, folder: Path, name: str, volume: Volume) -> None:
        self._name, self._volume = name, volume
        self._mask, self._curves = (p if p.exists() else None for p in truth_paths(folder, name))

    @property
    def exists(self) -> bool:
        """Whether there is any truth."""
        return bool(self._mask or self._curves)

    @property
    def lacks_tip(self) -> bool:
        """Whether it is a mask alone."""
        return bool(self._mask and not self._curves)

    @cached_property
    def draft(self) -> Draft:
        """Its instruments. Those that are named "Instrument 2" and so on keep that label."""
        names = [curve.markup.get("name", "") for curve in self._old_curves]
        numbers = [int(match[1]) for match in map(INSTRUMENT_NAME.fullmatch, names) if match]
        labels = [n for n in dict.fromkeys(numbers) if 0 < n <= _MAX_LABEL]
        return draft_of_truth(self._case, labels)

    def write_with(self, draft: Draft, folder: Path) -> None:
        """Write both files in another folder. One whose instruments are unchanged is copied."""
        for trace in draft.traces:
            scored_mm = trace.instrument.length_mm - total_mm(trace.instrument.unscored_mm)
            if not (len(trace.voxels_kji) or scored_mm < 1):
                name = instrument_name(trace.label)
                raise InputError(f"{name} has a curve but no mask. Paint it, or delete it.")
        mask, curves = truth_paths(folder, self._name)
        mask.parent.mkdir(parents=True, exist_ok=True)
        pairs = list(zip(self.draft.traces, draft.traces, strict=False))
        has_same_labels = self.draft.labels == draft.labels
        if self._curves and has_same_labels and self._has_same_curves(draft):
            shutil.copyfile(self._curves, curves)
        else:
            self._write_curves(draft, curves)
        has_same_voxels = all(np.array_equal(a.voxels_kji, b.voxels_kji) for a, b in pairs)
        if self._mask and has_same_labels and has_same_voxels and self._is_mask_complete:
            shutil.copyfile(self._mask, mask)
        else:
            self._write_mask(draft, mask)

    @cached_property
    def _case(self) -> Case:
        return CaseFiles(self._name, Path(), self._mask, self._curves, _LEGEND).on(self._volume)

    @cached_property
    def _markups(self) -> MarkupsFile | None:
        return MarkupsFile(self._curves) if self._curves else None

    @property
    def _old_curves(self) -> list[Curve]:
        return self._markups.curves if self._markups else []

    @cached_property
    def _segments(self) -> tuple[list[tuple[Fields, np.ndarray]], ...]:
        """The instruments' and the others', each with its voxels."""
        instruments: list[tuple[Fields, np.ndarray]] = []
        others: list[tuple[Fields, np.ndarray]] = []
        if self._mask:
            file, fields = LabelFile(self._mask, _LEGEND), read_segment_fields(self._mask)
            for index, segment in enumerate(file.segments):
                entry = fields.get(index, {}), file.voxels_of(segment, self._volume)
                (instruments if segment in file.instruments else others).append(entry)
        return instruments, others

    @property
    def _is_mask_complete(self) -> bool:
        """Not if the draft's was drawn along the curves, or several labels still lack names."""
        is_painted = not self.draft.traces or bool(np.any(self._case.mask))
        instruments = self._segments[0]
        return is_painted and (len(instruments) < 2 or all(fields for fields, _ in instruments))

    def _has_same_curves(self, draft: Draft) -> bool:
        return len(self._old_curves) == len(draft.traces) and all(
            is_same(curve.points_ras, trace.points_ras)
            and is_same(curve.unseen_mm, trace.instrument.unscored_mm)
            and curve.tip_is_out_of_view == trace.instrument.tip_is_out_of_view
            for curve, trace in zip(self._old_curves, draft.traces, strict=True)
        )

    def _write_curves(self, draft: Draft, path: Path) -> None:
        others, curves = self._markups.others if self._markups else [], []
        lines_ras = [
            resample(c.points_ras, 1.0) if len(c.points_ras) else c.points_ras
            for c in self._old_curves
        ]
        for trace, index in zip(draft.traces, _successors(draft.traces, lines_ras), strict=True):
            old = {} if index is None else self._old_curves[index].markup
            name = _keep_name(old.get("name", ""), trace.label, len(draft.traces) > 1)
            each = trace.instrument
            markup = {**old, "name": name} if name else {}
            curves.append(
                Curve(
                    trace.points_ras, each.label, each.unscored_mm, each.tip_is_out_of_view, markup
                )
            )
        write_markups(curves, path, others)

    def _write_mask(self, draft: Draft, path: Path) -> None:
        (old, others), segments = self._segments, []
        # Every few voxels of a segment are enough to tell which curve runs through it.
        clouds_ras = [self._volume.to_ras(kji[:: 1 + len(kji) // 500]) for _, kji in old]
        for trace, index in zip(draft.traces, _successors(draft.traces, clouds_ras), strict=True):
            fields = {} if index is None else old[index][0]
            name = _keep_name(fields.get("Name", ""), trace.label, len(draft.traces) > 1)
            own = instrument_fields(trace.label)
            kept = {**fields, "ID": own["ID"], "LabelValue": own["LabelValue"], "Name": name}
            segments.append((own | kept if name else own, trace.voxels_kji))
        if others and not segments:
            segments.append(({**instrument_fields(1), "Name": NO_INSTRUMENT}, NO_VOXELS))
        write_segments([*segments, *others], self._volume, path)


def _successors(traces: Sequence[Trace], olds_ras: Sequence[np.ndarray]) -> list[int | None]:
    """For each trace, the index of the old instrument that it still is, if it is one of them."""
    pairs = sorted(
        (move_mm(trace.instrument.centreline_ras, old_ras), new, old)
        for new, trace in enumerate(traces)
        for old, old_ras in enumerate(olds_ras)
        if len(old_ras)
    )
    chosen: list[int | None] = [None] * len(traces)
    for away_mm, new, old in pairs:
        if away_mm <= FOUND_WITHIN_MM and chosen[new] is None and old not in chosen:
            chosen[new] = old
    return chosen


def _keep_name(name: str, label: int, has_company: bool) -> str:
    """A name that someone gave, or else nothing. Among several, it must say that it is one."""
    if not name or name == NO_INSTRUMENT or INSTRUMENT_NAME.fullmatch(name):
        return ""
    is_unclear = has_company and not names_a_device(name)
    return f"{name}, {instrument_name(label).lower()}" if is_unclear else name
