"""Writes tracked sweeps as PLUS does, cut from a known scene."""

import numpy as np
import SimpleITK as sitk
from scipy.spatial.transform import Rotation

PIXEL_MM, SHAPE = 0.2, (120, 160)


def rigid(degrees, shift_mm):
    matrix = np.eye(4)
    matrix[:3, :3] = Rotation.from_euler("xyz", degrees, degrees=True).as_matrix()
    matrix[:3, 3] = shift_mm
    return matrix


IMAGE_TO_PROBE = rigid([80, 5, -95], [-100, -40, 90]) @ np.diag([PIXEL_MM] * 3 + [1])
WIRE_LPS = np.array([[8.0, 9, -5], [22, 15, 40]])


def as_text(matrix):
    return " ".join(f"{value:.8g}" for value in matrix.ravel())


def image_poses(count=24, step_mm=1.2):
    """Image to Reference. The hand wobbles, and moves by more than two voxels a frame."""
    return [
        rigid([4 * np.sin(n / 3), 3 * np.cos(n / 4), n / 4], [np.sin(n / 5), 0, n * step_mm])
        @ np.diag([PIXEL_MM] * 3 + [1])
        for n in range(count)
    ]


def distance_to_wire_mm(points_lps):
    along = np.diff(WIRE_LPS, axis=0)[0]
    return np.linalg.norm(np.cross(points_lps - WIRE_LPS[0], along), axis=-1) / np.linalg.norm(
        along
    )


def cut_image(pose):
    """Tissue of 40, and a wire of 240."""
    y, x = np.indices(SHAPE)
    points_lps = np.stack([x, y], axis=-1) @ pose[:3, :2].T + pose[:3, 3]
    return np.where(distance_to_wire_mm(points_lps) < 1.3, 240, 40).astype(np.uint8)


def tracked_fields(poses):
    """The reference moves too, as a patient does."""
    frames = []
    for index, pose in enumerate(poses):
        reference = rigid([10, 20 + index, 30], [-200, index, -1900])
        probe = reference @ pose @ np.linalg.inv(IMAGE_TO_PROBE)
        frames.append(
            {
                "ProbeToTrackerTransform": as_text(probe),
                "ProbeToTrackerTransformStatus": "OK",
                "ReferenceToTrackerTransform": as_text(reference),
                "ReferenceToTrackerTransformStatus": "OK",
                "StylusToTrackerTransform": as_text(np.eye(4)),
                "StylusToTrackerTransformStatus": "INVALID",
                "Timestamp": f"{index / 20}",
                "ImageStatus": "OK",
            }
        )
    return frames


def write_sweep(path, images, frames, orientation="MFA"):
    image = sitk.GetImageFromArray(np.asarray(images))
    image.SetMetaData("UltrasoundImageOrientation", orientation)
    for index, fields in enumerate(frames):
        for name, value in fields.items():
            image.SetMetaData(f"Seq_Frame{index:04}_{name}", value)
    sitk.WriteImage(image, path, useCompression=True, compressionLevel=1)
    return path


def write_wire_sweep(path):
    return write_sweep(path, list(map(cut_image, poses := image_poses())), tracked_fields(poses))


def write_settings(path, reconstruction=""):
    path.write_text(
        '<PlusConfiguration version="2.1"><CoordinateDefinitions>'
        f'<Transform From="Image" To="Probe" Matrix="{as_text(IMAGE_TO_PROBE)}"/>'
        f"</CoordinateDefinitions><VolumeReconstruction {reconstruction}/></PlusConfiguration>"
    )
    return path
