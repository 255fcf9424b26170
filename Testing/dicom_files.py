"""Writes frames, indexed `[frame, k, j, i]`, as the three kinds of DICOM volume."""

import numpy as np
from pydicom import Dataset, dcmwrite, uid
from pydicom.dataset import FileMetaDataset, validate_file_meta

PATIENT = "Secret^Name"


def item(**fields):
    dataset = Dataset()
    dataset.update(fields)
    return dataset


def save(path, sop_class, pixels, syntax=uid.ExplicitVRLittleEndian, private=(), **fields):
    bits = 8 * pixels.itemsize
    dataset = item(
        SOPClassUID=sop_class,
        SOPInstanceUID=uid.generate_uid(entropy_srcs=[path.name]),
        PatientName=PATIENT,
        Rows=pixels.shape[-2],
        Columns=pixels.shape[-1],
        SamplesPerPixel=1,
        BitsAllocated=bits,
        BitsStored=bits,
        HighBit=bits - 1,
        PixelRepresentation=0,
        PixelData=pixels.tobytes(),
        **{"PhotometricInterpretation": "MONOCHROME2", **fields},
    )
    for element in private:
        dataset.add_new(*element)
    # Filled in by hand, because pydicom 2 and 3 have different options for that.
    meta = item(
        FileMetaInformationGroupLength=0,
        MediaStorageSOPClassUID=sop_class,
        MediaStorageSOPInstanceUID=dataset.SOPInstanceUID,
        TransferSyntaxUID=syntax,
    )
    dataset.preamble, dataset.file_meta = bytes(128), FileMetaDataset(meta)
    validate_file_meta(dataset.file_meta)
    dcmwrite(path, dataset)


def write_philips(
    path, frames, spacing_mm, frame_ms=40, syntax=uid.ExplicitVRLittleEndian, **fields
):
    x_cm, y_cm, z_cm = np.divide(spacing_mm, 10).tolist()
    private = [
        (0x30010010, "LO", "Philips3D"),
        (0x30011001, "UL", frames.shape[1]),
        (0x30011003, "FD", z_cm),
    ]
    fields = {"NumberOfFrames": len(frames), "FrameTime": frame_ms, **fields}
    sop_class = "1.2.840.113543.6.6.1.3.10002"
    save(
        path, sop_class, frames, syntax, private, PhysicalDeltaX=x_cm, PhysicalDeltaY=y_cm, **fields
    )


def geometry(volume):
    """Each slice's origin, the directions and the pixel spacing, as DICOM gives them."""
    to_lps, spacing_mm = np.array([-1, -1, 1]), volume.spacing_kji_mm
    origins = volume.to_ras(np.arange(len(volume.voxels))[:, None] * [1, 0, 0]) * to_lps
    directions = (volume.steps_ras / spacing_mm[:, None] * to_lps)[[2, 1]].ravel()
    return (each.round(6).tolist() for each in (origins, directions, spacing_mm[1:]))


def write_series(folder, volume, series="1.2.3", prefix="IM", **fields):
    """Without suffixes, and with names that do not sort by position."""
    folder.mkdir(exist_ok=True)
    origins, directions, spacing_mm = geometry(volume)
    for k, origin in enumerate(origins):
        save(
            folder / f"{prefix}{k}",
            uid.MRImageStorage,
            volume.voxels[k],
            SeriesInstanceUID=series,
            ImagePositionPatient=origin,
            ImageOrientationPatient=directions,
            **{"PixelSpacing": spacing_mm, **fields},
        )


def time_offset(frame):
    return {"TemporalPositionSequence": [item(TemporalPositionTimeOffset=0.04 * frame)]}


def write_enhanced(path, volume, frames, data_types=("TISSUE_INTENSITY",), timing=time_offset):
    origins, directions, spacing_mm = geometry(volume)
    shared = item(
        PixelMeasuresSequence=[item(PixelSpacing=spacing_mm)],
        PlaneOrientationVolumeSequence=[item(ImageOrientationVolume=directions)],
    )
    planes = [
        item(
            PlanePositionVolumeSequence=[item(ImagePositionVolume=origin)],
            ImageDataTypeSequence=[item(DataType=data_type)],
            **timing(frame),
        )
        for frame in range(len(frames))
        for origin in origins
        for data_type in data_types
    ]
    pixels = np.stack([frames if "TISSUE" in each else 255 - frames for each in data_types], axis=2)
    save(
        path,
        uid.EnhancedUSVolumeStorage,
        pixels,
        NumberOfFrames=len(planes),
        SharedFunctionalGroupsSequence=[shared],
        PerFrameFunctionalGroupsSequence=planes,
    )
