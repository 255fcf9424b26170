"""Slicer's `.seg.nrrd`: a label map whose header names and colours its segments."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
import SimpleITK as sitk

from ..core.result import instrument_colour, instrument_name
from ..core.volume import Volume
from .coordinates import image_from_volume
from .images import ImageFile
from .volumes import write_image

Fields = dict[str, str]
"""What the header says of one segment: its "ID", "Name", "Color", "LabelValue" and so on."""
TERMINOLOGY = (
    "Segmentation category and type - DICOM master list~SCT^260787004^Physical object"
    "~SCT^19923001^Catheter~^^~Anatomic codes - DICOM master list~^^~^^"
)
"""Slicer's entry for a catheter. Without one, it calls a segment tissue."""


def segment_id(label: int) -> str:
    """The same in a file and in a scene."""
    return f"Instrument_{label}"


def instrument_fields(label: int) -> Fields:
    """Those of an instrument's segment."""
    colour = " ".join(map(str, instrument_colour(label)))
    return {
        "ID": segment_id(label),
        "Name": instrument_name(label),
        "Color": colour,
        "LabelValue": str(label),
        "Tags": f"TerminologyEntry:{TERMINOLOGY}|",
    }


def read_segment_fields(path: Path) -> dict[int, Fields]:
    """Those of each segment of a file, by the segment's index."""
    segments: dict[int, Fields] = {}
    for key, text in ImageFile(path).header.fields.items():
        if match := re.fullmatch(r"Segment(\d+)_(\w+)", key, re.ASCII):
            # SimpleITK cannot write what is not UTF-8.
            segments.setdefault(int(match[1]), {})[match[2]] = text.encode(
                errors="replace"
            ).decode()
    return segments


def write_segmentation(mask: Volume, labels: Iterable[int], path: Path) -> None:
    """Write one segment for each of the labels."""
    _write([mask], [instrument_fields(label) | {"Layer": "0"} for label in labels], path)


def write_segments(segments: Sequence[tuple[Fields, np.ndarray]], grid: Volume, path: Path) -> None:
    """Write segments, each with its voxels' indices. Those that clash go in different layers."""
    values = [int(fields.get("LabelValue", 1)) for fields, _ in segments]
    dtype = np.min_scalar_type(max(values, default=1))
    layers, placed = [np.zeros(grid.voxels.shape, dtype)], []
    taken: set[tuple[int, int]] = set()
    for (fields, voxels_kji), value in zip(segments, values, strict=True):
        where, index = tuple(voxels_kji.T), 0
        while (index, value) in taken or layers[index][where].any():
            index += 1
            layers += [np.zeros_like(layers[0])] * (index == len(layers))
        layers[index][where] = value
        taken.add((index, value))
        placed.append(fields | {"Layer": str(index), "LabelValue": str(value)})
    _write(list(map(grid.with_voxels, layers)), placed, path)


def _write(layers: list[Volume], segments: list[Fields], path: Path) -> None:
    fields = {
        "Segmentation_MasterRepresentation": "Binary labelmap",
        "Segmentation_ContainedRepresentationNames": "Binary labelmap|",
        "Segmentation_ReferenceImageExtentOffset": "0 0 0",
    }
    extent = " ".join(f"0 {size - 1}" for size in layers[0].voxels.shape[::-1])
    for index, segment in enumerate(segments):
        whole = segment | {"Extent": extent}
        fields |= {f"Segment{index}_{name}": value for name, value in whole.items()}
    images = list(map(image_from_volume, layers))
    image = sitk.Compose(images) if len(images) > 1 else images[0]
    for name, value in fields.items():
        image.SetMetaData(name, value)
    write_image(image, path)
