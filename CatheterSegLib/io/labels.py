"""Label files as people save them: cropped, in layers, on another grid, or with anatomy too."""

import re
from dataclasses import dataclass
from itertools import count, takewhile
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ..core.result import instrument_name
from ..core.volume import Volume
from ..utils.errors import InputError, about
from .images import ImageFile

MAX_LABELS = 32
_OUR_NAME = re.compile(r"Instrument \d+")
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

    def instruments_among(self, segments: list[Segment]) -> list[Segment]:
        """Choose the segments that are instruments, or refuse if that is unclear."""
        if self.wanted:
            wanted = {name.strip().casefold() for name in self.wanted}
            chosen = [
                segment
                for segment in segments
                if segment.name.strip().casefold() in wanted or _OUR_NAME.fullmatch(segment.name)
            ]
            is_clear = bool(chosen)
        elif len(segments) == 1:
            return segments
        else:
            chosen = [segment for segment in segments if mentions_a_device(segment.name)]
            is_clear = bool(chosen) and all(_DEVICE_NAME.fullmatch(each.name) for each in chosen)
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
            self._path, self._shape, self._layers = path, file.shape, _layers(file)
            self.segments = _named_segments(file.fields) or self._segments_by_value(legend)
            self.instruments = legend.instruments_among(self.segments)
            if any(segment.layer >= len(self._layers) for segment in self.instruments):
                raise InputError("It names a layer that it does not hold. Save it again.")

    def mask_on(self, volume: Volume) -> np.ndarray:
        """The nth instrument as n, at the voxels of `volume` that lie in the same place."""
        grid = self._layers[0]
        labels = np.zeros(grid.voxels.shape, np.uint8)
        for label, segment in enumerate(self.instruments, start=1):
            labels[self._layers[segment.layer].voxels == segment.value] = label
        if not labels.any():
            return np.zeros(volume.voxels.shape, np.uint8)
        self._check_pairs_with(volume, grid.to_ras(np.argwhere(labels)))
        return grid.with_voxels(labels).resample_like(volume, nearest=True).voxels.astype(np.uint8)

    def _segments_by_value(self, legend: Legend) -> list[Segment]:
        voxels = self._layers[0].voxels
        values = np.unique(voxels[voxels != 0])
        if len(self._layers) > 1 or len(values) > MAX_LABELS or (values != values.round()).any():
            raise InputError("It holds grey levels, colours or probabilities, not labels.")
        if not legend.segments:
            return [Segment(instrument_name(n), int(v)) for n, v in enumerate(values, start=1)]
        if unnamed := set(values.tolist()) - {segment.value for segment in legend.segments}:
            raise InputError(f"Its label {min(unnamed):g} is no class of the data set.")
        return list(legend.segments)

    def _check_pairs_with(self, volume: Volume, labelled_ras: np.ndarray) -> None:
        own_mm, image_mm = (np.sort(each.spacing_kji_mm) for each in (self._layers[0], volume))
        if self._shape == volume.voxels.shape and not np.allclose(own_mm, image_mm, rtol=0.01):
            fault = "has the size of its image but another voxel spacing"
        elif fraction_inside(labelled_ras, volume) < 0.5:
            fault = "lies mostly outside its image"
        else:
            return
        raise InputError(
            f"{self._path} {fault}. Save it with the image's origin, axes and spacing."
        )


def mentions_a_device(name: str) -> bool:
    """Whether a name has a word such as "catheter" in it."""
    return bool(_DEVICE.search(name))


def fraction_inside(points_ras: np.ndarray, volume: Volume) -> float:
    """The fraction of the points that lie within the volume's box."""
    points_kji = volume.to_kji(points_ras) + 0.5
    return float(((points_kji >= 0) & (points_kji <= volume.voxels.shape)).all(axis=1).mean())


def _layers(file: ImageFile) -> list[Volume]:
    """Padded, because Slicer crops a segmentation to its extent: even to one slice, or voxel."""
    ijk_to_ras = file.ijk_to_ras
    ijk_to_ras[:, 3] = ijk_to_ras @ [-1, -1, -1, 1]
    layers = np.moveaxis(np.nan_to_num(file.voxels(), copy=False), -1, 0)
    return [Volume(np.pad(layer, 1), ijk_to_ras) for layer in layers]


def _named_segments(fields: dict[str, str]) -> list[Segment]:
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
