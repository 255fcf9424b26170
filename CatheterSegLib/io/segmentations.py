"""Slicer's `.seg.nrrd`: a label map whose header names and colours its segments."""

from collections.abc import Iterable
from pathlib import Path

from ..core.result import instrument_colour, instrument_name
from ..core.volume import Volume
from .coordinates import image_from_volume
from .volumes import write_image


def segment_id(label: int) -> str:
    """The same in a file and in a scene."""
    return f"Instrument_{label}"


def write_segmentation(mask: Volume, labels: Iterable[int], path: Path) -> None:
    """Write one segment for each of the labels."""
    fields = {
        "Segmentation_MasterRepresentation": "Binary labelmap",
        "Segmentation_ContainedRepresentationNames": "Binary labelmap|",
        "Segmentation_ReferenceImageExtentOffset": "0 0 0",
    }
    for index, label in enumerate(labels):
        segment = {
            "ID": segment_id(label),
            "Name": instrument_name(label),
            "Color": " ".join(map(str, instrument_colour(label))),
            "LabelValue": str(label),
            "Layer": "0",
            "Extent": " ".join(f"0 {size - 1}" for size in mask.voxels.shape[::-1]),
        }
        fields |= {f"Segment{index}_{name}": value for name, value in segment.items()}
    image = image_from_volume(mask)
    for name, value in fields.items():
        image.SetMetaData(name, value)
    write_image(image, path)
