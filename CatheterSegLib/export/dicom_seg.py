"""DICOM SEG. It must refer to an image, so each case's volume is written as DICOM beside it."""

from collections import defaultdict
from pathlib import Path

import highdicom
import numpy as np
from pydicom import Dataset
from pydicom.sr.coding import Code
from pydicom.uid import (
    ExplicitVRLittleEndian,
    MultiFrameGrayscaleByteSecondaryCaptureImageStorage,
    MultiFrameGrayscaleWordSecondaryCaptureImageStorage,
)
from pydicom.valuerep import format_number_as_ds

from ..core.case import Case
from ..core.result import instrument_name
from ..core.volume import Volume
from ..io.atomic import atomically
from ..io.cases import CaseFiles
from ..io.coordinates import swap_lps_ras
from ..utils.version import __version__

PHYSICAL_OBJECT = Code("260787004", "SCT", "Physical object")
CATHETER = Code("19923001", "SCT", "Catheter")
_MAKER = "CatheterSeg"
_MAX_WORD = 65535


class DicomWriter:
    """The cases of one group share a study. Every patient field is left empty."""

    def __init__(self) -> None:
        self._studies: dict[str, str] = defaultdict(highdicom.UID)

    def write_case(self, case: Case, files: CaseFiles, folder: Path) -> None:
        """Write `NAME/image.dcm` and `NAME/seg.dcm`."""
        # Readers stack the slices along the normal of their plane, so that is how they are stored.
        flips = [np.linalg.det(case.volume.ijk_to_ras) < 0, False, False]
        volume = case.volume.reorder(range(3), flips)
        mask = case.volume.with_voxels(np.asarray(case.mask)).reorder(range(3), flips).voxels
        image = _image(volume, self._studies[files.group])
        for name, dataset in (("image.dcm", image), ("seg.dcm", _segmentation(mask, image))):
            with atomically(folder / files.name / name) as path:
                dataset.save_as(path)


def _segmentation(mask: np.ndarray, image: Dataset) -> Dataset:
    algorithm = highdicom.AlgorithmIdentificationSequence(
        _MAKER, Code("123110", "DCM", "Artificial Intelligence"), __version__
    )
    # A SEG needs a segment, so a case with no instrument gets an empty one.
    segments = [
        highdicom.seg.SegmentDescription(
            label, instrument_name(label), PHYSICAL_OBJECT, CATHETER, "SEMIAUTOMATIC", algorithm
        )
        for label in range(1, max(1, int(mask.max())) + 1)
    ]
    return highdicom.seg.Segmentation(
        [image],
        np.ascontiguousarray(mask),
        "BINARY",
        segments,
        series_instance_uid=highdicom.UID(),
        series_number=2,
        sop_instance_uid=highdicom.UID(),
        instance_number=1,
        manufacturer=_MAKER,
        manufacturer_model_name=_MAKER,
        software_versions=__version__,
        device_serial_number="0",
        omit_empty_frames=False,  # some readers misplace the slices on either side of a gap
        series_description="Instruments",
    )


def _image(volume: Volume, study: str) -> Dataset:
    """As a multi-frame secondary capture, which needs none of the scanner's own fields."""
    is_bytes = volume.voxels.dtype == np.uint8
    kind = (
        MultiFrameGrayscaleByteSecondaryCaptureImageStorage
        if is_bytes
        else MultiFrameGrayscaleWordSecondaryCaptureImageStorage
    )
    image = highdicom.SOPClass(
        study, highdicom.UID(), 1, highdicom.UID(), kind, 1, "US", _MAKER, ExplicitVRLittleEndian
    )
    voxels, slope, intercept = (volume.voxels, 1.0, 0.0) if is_bytes else _as_words(volume.voxels)
    image.NumberOfFrames, image.Rows, image.Columns = voxels.shape
    image.BitsAllocated = image.BitsStored = 8 * voxels.itemsize
    image.ImageType = ["DERIVED", "SECONDARY"]
    image.ConversionType = "WSD"
    image.BurnedInAnnotation = "NO"
    image.SamplesPerPixel = 1
    image.PhotometricInterpretation = "MONOCHROME2"
    image.PresentationLUTShape = "IDENTITY"
    image.HighBit = image.BitsStored - 1
    image.PixelRepresentation = 0
    image.RescaleSlope = format_number_as_ds(slope)
    image.RescaleIntercept = format_number_as_ds(intercept)
    image.RescaleType = "US"
    image.FrameIncrementPointer = "PageNumberVector"
    image.PageNumberVector = list(range(1, len(voxels) + 1))
    image.PixelData = voxels.tobytes()
    _place(image, volume)
    return image


def _place(image: Dataset, volume: Volume) -> None:
    slice_mm, *pixel_mm = volume.spacing_kji_mm.tolist()
    _, down_lps, across_lps = swap_lps_ras(volume.steps_ras / volume.spacing_kji_mm[:, None])
    shared = Dataset()
    shared.PixelMeasuresSequence = highdicom.PixelMeasuresSequence(pixel_mm, slice_mm, slice_mm)
    shared.PlaneOrientationSequence = highdicom.PlaneOrientationSequence(
        "PATIENT", [*across_lps.tolist(), *down_lps.tolist()]
    )
    image.FrameOfReferenceUID, image.PositionReferenceIndicator = highdicom.UID(), None
    image.SharedFunctionalGroupsSequence = [shared]
    image.PerFrameFunctionalGroupsSequence = [Dataset() for _ in volume.voxels]
    for index, frame in enumerate(image.PerFrameFunctionalGroupsSequence):
        corner_lps = swap_lps_ras(volume.to_ras([index, 0, 0])).tolist()
        frame.PlanePositionSequence = highdicom.PlanePositionSequence("PATIENT", corner_lps)


def _as_words(voxels: np.ndarray) -> tuple[np.ndarray, float, float]:
    """16-bit values, with the slope and the intercept that give the grey levels back."""
    lowest, span = float(voxels.min()), float(voxels.max()) - float(voxels.min())
    is_exact = span <= _MAX_WORD and not (voxels % 1).any()
    slope = 1.0 if is_exact or not span else span / _MAX_WORD
    return np.rint((voxels - lowest) / slope).astype("<u2"), slope, lowest
