"""A result in the form in which it is corrected: small, and comparable with what was predicted."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..core.curves import resample
from ..core.result import Instrument, Result, control_points, instrument_name
from ..core.stretches import total_mm
from ..core.volume import Volume, nonzero_kji
from ..utils.errors import InputError

NO_VOXELS = np.empty((0, 3), int)
Signatures = dict[int, list[float]]


@dataclass(frozen=True, eq=False)
class Trace:
    """One instrument, with the points that a user drags and the voxels of its mask."""

    instrument: Instrument
    points_ras: np.ndarray
    voxels_kji: np.ndarray

    @classmethod
    def of(cls, instrument: Instrument, voxels_kji: np.ndarray) -> "Trace":
        """With evenly spaced control points along the instrument's centreline."""
        return cls(instrument, control_points(instrument.centreline_ras), voxels_kji)

    @property
    def label(self) -> int:
        """The instrument's value in the mask."""
        return self.instrument.label

    @property
    def seen_mm(self) -> float:
        """The length of its curve, less the stretches that are unseen."""
        return self.instrument.length_mm - total_mm(self.instrument.unseen_mm)

    def through(self, points_ras: np.ndarray) -> "Trace":
        """With another curve, and still the same voxels and the same stretches unseen."""
        instrument = self.instrument.along(resample(points_ras, 1.0))
        if not np.allclose(points_ras[0], self.points_ras[0], atol=0.01):  # a user has placed it
            instrument = replace(instrument, tip_confidence=None)
        return Trace(instrument, points_ras, self.voxels_kji)

    def with_voxels(self, voxels_kji: np.ndarray, grid: Volume) -> "Trace":
        """With another mask, and the radius of a round tube with that mask's volume."""
        instrument = self.instrument
        if len(voxels_kji) and self.seen_mm >= 1:
            volume_mm3 = len(voxels_kji) * abs(np.linalg.det(grid.ijk_to_ras))
            radius_mm = float(np.sqrt(volume_mm3 / (np.pi * self.seen_mm)))
            instrument = replace(instrument, radius_mm=radius_mm)
        return Trace(instrument, self.points_ras, voxels_kji)

    def with_instrument(self, **changes: Any) -> "Trace":  # noqa: ANN401
        """With some fields of its instrument changed."""
        return replace(self, instrument=replace(self.instrument, **changes))


@dataclass(frozen=True, eq=False)
class Draft:
    """The instruments of one volume, with their masks. An edit makes a new draft."""

    shape: tuple[int, ...]
    ijk_to_ras: np.ndarray
    traces: tuple[Trace, ...] = ()
    candidates: tuple[Instrument, ...] = ()
    provenance: dict[str, Any] = field(default_factory=dict)
    predicted: Signatures = field(default_factory=dict)
    """The signatures that the method's own answer had."""

    @classmethod
    def blank(cls, volume: Volume) -> "Draft":
        """No instrument, on the volume's grid."""
        return cls(volume.voxels.shape, volume.ijk_to_ras)

    @classmethod
    def of(cls, result: Result) -> "Draft":
        """A method's answer, not yet corrected."""
        traces = tuple(
            Trace.of(each, nonzero_kji(result.mask == each.label)) for each in result.instruments
        )
        shape, matrix = result.mask.shape, result.ijk_to_ras
        draft = cls(shape, matrix, traces, result.rejected, result.provenance)
        return replace(draft, predicted=draft.signatures)

    def as_result(self) -> Result:
        """With one label map. Where two masks overlap, the earlier instrument wins."""
        mask = np.zeros(self.shape, np.uint8)
        for trace in reversed(self.traces):
            mask[tuple(trace.voxels_kji.T)] = trace.label
        return Result(mask, self.ijk_to_ras, self.instruments, self.provenance, self.candidates)

    @property
    def grid(self) -> Volume:
        """The geometry alone. It takes no memory."""
        return Volume(np.broadcast_to(np.uint8(0), self.shape), self.ijk_to_ras)

    @property
    def instruments(self) -> tuple[Instrument, ...]:
        """Their measurements, best first."""
        return tuple(trace.instrument for trace in self.traces)

    @property
    def labels(self) -> list[int]:
        """Of the instruments, in their order."""
        return [trace.label for trace in self.traces]

    def trace(self, label: int) -> Trace:
        """The instrument with this label. Raises an `InputError` if there is none."""
        if label not in self.labels:
            raise InputError(f"There is no {instrument_name(label)} here.")
        return self.traces[self.labels.index(label)]

    def with_traces(self, traces: Iterable[Trace]) -> "Draft":
        """With these instruments instead of its own."""
        return replace(self, traces=tuple(traces))

    def with_trace(self, new: Trace) -> "Draft":
        """In the place of the trace that has its label, or else last."""
        return self.with_traces({each.label: each for each in (*self.traces, new)}.values())

    @cached_property
    def signatures(self) -> Signatures:
        """Numbers that any edit changes, but not Slicer's flipping of a volume as it loads it."""
        signatures = {}
        for trace in self.traces:
            count = len(trace.voxels_kji)
            sum_ras = self.ijk_to_ras[:3] @ [*map(np.sum, trace.voxels_kji.T[::-1]), count]
            each = trace.instrument
            marks = [] if each.is_bridged else np.ravel(each.unseen_mm).tolist()
            marks += np.ravel(each.marked_mm).tolist() * (each.marked_mm != each.unseen_mm)
            marks += [1.0] * each.tip_is_out_of_view
            points = trace.points_ras.ravel().tolist()
            signatures[trace.label] = [count, *sum_ras.tolist(), *points, *marks]
        return signatures

    def differences(self, other: Signatures) -> set[int]:
        """The labels of the instruments that are not the same in both."""
        own = self.signatures
        return {n for n in own | other if not is_same(own.get(n, ()), other.get(n, ()))}

    @property
    def corrected_labels(self) -> set[int]:
        """Of what a user has changed, added or deleted, by any tool."""
        return self.differences(self.predicted)


def is_same(first: ArrayLike, second: ArrayLike) -> bool:
    """Whether two arrays of millimetres differ by no more than a file's rounding."""
    return np.shape(first) == np.shape(second) and np.allclose(first, second, rtol=0, atol=1e-3)
