"""Label files as people save them: cropped, in layers, on another grid, or with anatomy too."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import count, takewhile
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ..core.result import INSTRUMENT_NAME
from ..core.volume import Volume, nonzero_kji
from ..utils.errors import InputError, about
from .coordinates import swap_lps_ras
from .images import ImageFile
from .source import is_default_grid

MAX_LABELS = 32
_DEVICE = re.compile(r"(catheter|wire|instrument|sheath|needle)s?", re.IGNORECASE)
_DEVICE_NAME = re.compile(rf".*{_DEVICE.pattern}[\s_#-]*\d*\s*", re.IGNORECASE)


class Segment(NamedTuple):
    """The voxels of one value in one layer of a label file."""

    name: str
    value: int
    layer: int = 0


@dataclass(frozen=True)
class Legend:
    """How to tell instruments from whatever else was labelled."""

    wanted: tuple[str, ...] = ()
    """The names of the instruments' segments. Without any, names such as "catheter" are taken."""
    segments: tuple[Segment, ...] = ()
    """For files that do not name their own."""
    labels: tuple[int, ...] = ()
    """The instruments' values, in such files."""
    takes_every_label: bool = False
    """Without `labels`, such a file may hold several: a reader will see each, and can delete it."""

    def instruments_among(self, segments: list[Segment]) -> list[Segment]:
        """Choose the segments that are instruments, or refuse if that is unclear."""
        if self.wanted:
            wanted = {name.strip().casefold() for name in self.wanted}
            chosen = [
                segment
                for segment in segments
                if segment.name.strip().casefold() in wanted
                or INSTRUMENT_NAME.fullmatch(segment.name)
            ]
            is_clear = bool(chosen)
        elif len(segments) == 1:
            return segments
        else:
            chosen = [segment for segment in segments if mentions_a_device(segment.name)]
            is_clear = bool(chosen) and all(names_a_device(each.name) for each in chosen)
        if segments and not is_clear:
            names = ", ".join(f"'{segment.name}'" for segment in segments)
            raise InputError(
                f"It is unclear which of {names} is the instrument. "
                "Name that segment 'catheter', or choose it with --segment."
            )
        return chosen


class LabelFile:
    """A label file's `segments`, and those of them that are `instruments`."""

    def __init__(self, path: Path, legend: Legend) -> None:
        with about(path):
            if len((file := ImageFile(path)).shape) != 3:
                raise InputError("It is not a 3D label map.")
            self._path, self._layers = path, _layers(file)
            self.segments = _named_segments(file.header.fields)
            self.is_named = bool(self.segments)
            if self.is_named:
                self.instruments = legend.instruments_among(self.segments)
            else:
                self.segments, self.instruments = _choose_by_value(self._find_values(), legend)
            if any(segment.layer >= len(self._layers) for segment in self.instruments):
                raise InputError("It names a layer that it does not hold. Save it again.")

    def mask_on(self, volume: Volume, image_name: str = "the image") -> np.ndarray:
        """The nth instrument as n, at the voxels of `volume` that lie in the same place."""
        grid = self._layers[0]
        labels = np.zeros(grid.voxels.shape, np.uint8)
        for label, segment in enumerate(self.instruments, start=1):
            labels[self._layers[segment.layer].voxels == segment.value] = label
        if not labels.any():
            return np.zeros(volume.voxels.shape, np.uint8)
        if fault := self._find_misplacement(volume, grid.to_ras(np.argwhere(labels))):
            raise InputError(
                f"{self._path} {fault}. Save it with the origin, axes and spacing of {image_name}."
            )
        return grid.with_voxels(labels).resample_like(volume, nearest=True).voxels.astype(np.uint8)

    def voxels_of(self, segment: Segment, volume: Volume) -> np.ndarray:
        """The indices of the voxels of `volume` that lie in a segment."""
        layer = self._layers[segment.layer]
        marked = layer.with_voxels((layer.voxels == segment.value).astype(np.uint8))
        return nonzero_kji(marked.resample_like(volume, nearest=True).voxels > 0)

    def _find_values(self) -> list[int]:
        voxels = self._layers[0].voxels
        values = np.unique(voxels[voxels != 0])
        if len(self._layers) > 1 or len(values) > MAX_LABELS or (values != values.round()).any():
            raise InputError("It holds grey levels, colours or probabilities, not labels.")
        return list(map(int, values))

    def _find_misplacement(self, volume: Volume, labelled_ras: np.ndarray) -> str:
        """A label that lost its geometry on the way through an array would be moved silently."""
        padded = self._layers[0]
        first_ras, shape = padded.to_ras([1, 1, 1]), np.subtract(padded.voxels.shape, 2)
        corners_ras = padded.to_ras(1 + np.array(list(np.ndindex(2, 2, 2))) * (shape - 1))
        # Flipped or reordered axes are fine, as long as the box is the same.
        apart_mm = np.linalg.norm(corners_ras[:, None] - volume.corners_ras, axis=2).min(axis=1)
        is_same_size = sorted(shape) == sorted(volume.voxels.shape)
        own_mm, image_mm = (np.sort(each.spacing_kji_mm) for each in (padded, volume))
        is_same_spacing = np.allclose(own_mm, image_mm, rtol=0.01)
        if is_same_size and not is_same_spacing:
            return "has the size of its image but another voxel spacing"
        if is_default_grid(padded.ijk_to_ras) and not is_same_spacing:
            return "has the 1 mm voxels of a bare array, unlike its image"
        if fraction_inside(labelled_ras, volume) < 0.5:
            return "lies mostly outside its image"
        if not is_same_size or apart_mm.max() <= image_mm[0] / 2:
            return ""
        own, image = map(_format_lps, (first_ras, volume.origin_ras))
        if own == image:
            return "has the size of its image but other axes"
        return f"has the size of its image but another origin: LPS {own}, not {image}"


def names_a_device(name: str) -> bool:
    """Whether a name is plainly an instrument's, as "sheath 2" is and "catheter tip" is not."""
    return bool(_DEVICE_NAME.fullmatch(name))


def mentions_a_device(name: str) -> bool:
    """Whether a name has a word such as "catheter" in it."""
    return bool(_DEVICE.search(name))


def fraction_inside(points_ras: np.ndarray, volume: Volume) -> float:
    """The fraction of the points that lie within the volume's box."""
    points_kji = volume.to_kji(points_ras) + 0.5
    return float(((points_kji >= 0) & (points_kji <= volume.voxels.shape)).all(axis=1).mean())


def _format_lps(point_ras: np.ndarray) -> str:
    return str(tuple((swap_lps_ras(point_ras).round(1) + 0).tolist()))


def _choose_by_value(values: list[int], legend: Legend) -> tuple[list[Segment], list[Segment]]:
    """The segments of a file that names none, and those of them that are instruments."""
    if legend.segments and not legend.labels:
        if unnamed := set(values) - {segment.value for segment in legend.segments}:
            raise InputError(f"Its label {min(unnamed)} is no class of the data set.")
        return list(legend.segments), legend.instruments_among(list(legend.segments))
    if len(values) > 1 and not (legend.labels or legend.takes_every_label):
        raise InputError(
            f"It is unclear which of its labels {', '.join(map(str, values))} is the instrument. "
            "Choose one or several with --label, or for --results with --result-label."
        )
    segments = [Segment(f"label {value}", value) for value in values]
    return segments, [each for each in segments if each.value in (legend.labels or values)]


def _layers(file: ImageFile) -> list[Volume]:
    """Padded, because Slicer crops a segmentation to its extent: even to one slice, or voxel."""
    ijk_to_ras = file.ijk_to_ras.copy()
    ijk_to_ras[:, 3] = ijk_to_ras @ [-1, -1, -1, 1]
    layers = np.nan_to_num(file.read_layers(), copy=False)
    return [Volume(np.pad(layer, 1), ijk_to_ras) for layer in layers]


def _named_segments(fields: Mapping[str, str]) -> list[Segment]:
    try:
        # Before Slicer 4.11 each segment had a layer to itself, and the header did not say so.
        return [
            Segment(
                fields.get(f"Segment{n}_Name", fields[f"Segment{n}_ID"]),
                int(fields.get(f"Segment{n}_LabelValue", 1)),
                int(fields.get(f"Segment{n}_Layer", n)),
            )
            for n in takewhile(lambda n: f"Segment{n}_ID" in fields, count())
        ]
    except ValueError:
        raise InputError("Its list of segments is damaged.") from None
