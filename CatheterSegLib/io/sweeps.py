"""Tracked freehand sweeps, as PLUS records them: 2D frames, each with the poses of the tools."""

import logging
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from hashlib import sha256
from itertools import pairwise
from pathlib import Path

import numpy as np

from ..utils.errors import InputError, NoCalibrationError
from .calibration import Calibration, Link, parse_matrix, read_calibration
from .compounding import compound
from .coordinates import swap_lps_ras
from .headers.plus import TRANSFORM_NAME, group_by_frame
from .images import ImageFile
from .source import Source

_log = logging.getLogger(__name__)
Transforms = Mapping[Link, np.ndarray]


def read_sweep(file: ImageFile, path: Path, calibration_path: Path | None) -> Source:
    """Compound the frames. As in PLUS's own volumes, the reference's axes are taken as LPS."""
    calibration = read_calibration(calibration_path) if calibration_path else Calibration()
    count, read = file.open_frames()
    frames = group_by_frame(file.header.fields)
    poses_lps = _find_poses([frames.get(index, {}) for index in range(count)], calibration)
    if skipped := count - len(poses_lps):
        _log.warning(
            "%s: %d of %d frames have no valid pose, and were skipped.", path, skipped, count
        )
    # The image's x and y, then its origin. A pixel has no z, so calibrations fill that in anyhow.
    places_ras = swap_lps_ras([pose[:3, [0, 1, 3]].T for pose in poses_lps.values()])
    if not np.cross(places_ras[:, 0], places_ras[:, 1]).any(axis=1).all():
        raise InputError("Its calibration gives the image no width or no height.")
    if np.allclose(np.linalg.norm(places_ras[:, :2], axis=2), 1, atol=1e-3):
        places_ras[:, :2] *= _stated_pixel_mm(file)[:, None]
    shape = tuple(side for side in file.shape if side > 1)
    flips, is_echo = _find_flips(file.header.fields), calibration.mark_echo(shape)
    if not is_echo.any():
        raise InputError("The calibration's clip rectangle or fan leaves nothing of its frames.")
    # Its voxels change with the calibration, but it stays the same recording.
    identity = sha256(repr(frames).encode() + read(0).tobytes()).hexdigest()
    images = (np.flip(read(index).reshape(shape), flips) for index in poses_lps)
    volume = compound(images, places_ras, is_echo)
    read(count - 1)  # which checks the file's checksum
    return Source(1, lambda _index: volume.voxels, volume.ijk_to_ras, raw_sha256=identity)


def _find_poses(frames: list[dict[str, str]], calibration: Calibration) -> dict[int, np.ndarray]:
    """The image-to-reference matrix of each frame that has a valid one, by its number."""
    tracked = [dict(_valid_transforms(fields)) for fields in frames]
    found = (TRANSFORM_NAME.fullmatch(name) for fields in frames for name in fields)
    recorded = {(each[1], each[2]) for each in found if each}
    image, fixed = calibration.image_frame, calibration.transforms
    goals = [calibration.reference_frame, "Tracker", *sorted(b for a, b in recorded if a == image)]
    # A calibration that is given comes before the one that was recorded with the frames.
    routes = [
        route
        for links in ({link for link in recorded if image not in link}, recorded)
        for goal in goals
        if (route := _find_route({*links, *fixed}, image, goal))
    ]
    if not routes:
        names = ", ".join(sorted(f"{start}To{end}" for start, end in recorded))
        raise NoCalibrationError(
            f"It is a tracked sweep with the poses {names}, and nothing says where the image lies "
            "on the probe. Give that with --calibration: PLUS's XML for this probe, or a 4 x 4 "
            "matrix from Image to Probe."
        )
    for route in routes:
        poses = {}
        for index, own in enumerate(tracked):
            with suppress(KeyError, np.linalg.LinAlgError):
                if _is_ok(frames[index].get("ImageStatus")):
                    poses[index] = _follow(route, {**own, **fixed})
        if len(poses) > 1:
            return poses
    raise InputError("Fewer than two of its frames have a valid pose. Was the probe tracked?")


def _valid_transforms(fields: Mapping[str, str]) -> Iterator[tuple[Link, np.ndarray]]:
    for name, value in fields.items():
        if (found := TRANSFORM_NAME.fullmatch(name)) and _is_ok(fields.get(f"{name}Status")):
            with suppress(ValueError):
                matrix = parse_matrix(value)
                if np.cross(matrix[:3, 0], matrix[:3, 1]).any():
                    yield (found[1], found[2]), matrix


def _is_ok(status: str | None) -> bool:
    return status is None or status.upper() == "OK"


def _find_route(links: Collection[Link], start: str, goal: str) -> list[str] | None:
    """The fewest coordinate frames that lead from one to another, along links or against them."""
    routes = [[start]]
    for route in routes:  # which grows as it is searched
        if route[-1] == goal:
            return route
        onward = {end for link in links if route[-1] in link for end in link}
        routes += [[*route, end] for end in sorted(onward - {each[-1] for each in routes})]
    return None


def _follow(route: list[str], transforms: Transforms) -> np.ndarray:
    matrix = np.eye(4)
    for link in pairwise(route):
        step = transforms[link] if link in transforms else np.linalg.inv(transforms[link[::-1]])
        matrix = step @ matrix
    return matrix


def _stated_pixel_mm(file: ImageFile) -> np.ndarray:
    """For a calibration that is rigid, and so leaves the size of a pixel to the file."""
    pixel_mm = np.linalg.norm(file.ijk_to_ras[:3, :2], axis=0)
    if np.allclose(pixel_mm, 1):
        raise NoCalibrationError(
            "Its calibration makes each pixel 1 mm wide. Give one with --calibration whose first "
            "two columns are scaled by the size of a pixel in mm."
        )
    return pixel_mm


def _find_flips(fields: Mapping[str, str]) -> tuple[int, ...]:
    """PLUS calibrates images with x to the probe's Marked side and y to the Far one: "MF"."""
    by_name = {name.replace(" ", "").lower(): value for name, value in fields.items()}
    orientation = by_name.get("ultrasoundimageorientation", "MF").upper()
    if orientation.startswith(("F", "N")):
        raise InputError("It holds raw scan lines. Record the sweep as B-mode images.")
    return tuple(axis for axis, letter in enumerate("NU") if letter in orientation[:2])
