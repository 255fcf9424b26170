"""The calibration of a tracked probe: where the pixels of its image lie, and which are echo."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from xml.etree import ElementTree

import numpy as np

from ..utils.errors import InputError, reporting_damage

Link = tuple[str, str]
"""The names of two coordinate frames: a transform takes points from the first to the second."""


@dataclass(frozen=True)
class Calibration:
    """The transforms that hold throughout a sweep, and PLUS's settings for reconstructing it."""

    transforms: Mapping[Link, np.ndarray] = field(default_factory=dict)
    image_frame: str = "Image"
    reference_frame: str = "Reference"
    rectangle: np.ndarray | None = None
    """The x and y, in pixels, at which the echo starts, and its width and height."""
    fan: np.ndarray | None = None
    """Its apex's x and y and its two radii, in pixels, and its two angles in degrees."""

    def mark_echo(self, shape: tuple[int, ...]) -> np.ndarray:
        """Which pixels of an image are echo, and not the scanner's text or border."""
        y, x = np.indices(shape, sparse=True)
        is_echo = np.ones(shape, bool)
        if self.rectangle is not None:
            left, top, width, height = self.rectangle
            is_echo &= (left <= x) & (x < left + width) & (top <= y) & (y < top + height)
        if self.fan is not None:
            apex_x, apex_y, near, far, *sides_deg = self.fan
            radius = np.hypot(x - apex_x, y - apex_y)
            angle_deg = np.degrees(np.arctan2(x - apex_x, y - apex_y))
            is_echo &= (near <= radius) & (radius <= far)
            is_echo &= (min(sides_deg) <= angle_deg) & (angle_deg <= max(sides_deg))
        return is_echo


def read_calibration(path: Path) -> Calibration:
    """Read PLUS's XML, or the image-to-probe matrix as 16 numbers, row by row."""
    if not path.is_file():
        raise InputError(f"There is no calibration file {path}.")
    message = (
        f"{path} is not a calibration. Give PLUS's XML, or UTF-8 text with only the 16 numbers of "
        "the image-to-probe matrix, with decimal points. Its last row is 0 0 0 1."
    )
    with reporting_damage((ElementTree.ParseError, LookupError, ValueError), message):
        if b"<" in (content := path.read_bytes()):
            return _read_plus_settings(ElementTree.fromstring(content))
        text = re.sub("#.*", "", content.decode("utf-8-sig"))
        return Calibration({("Image", "Probe"): parse_matrix(text)})


def parse_matrix(text: str) -> np.ndarray:
    """A 4 x 4 affine matrix from its numbers, row by row. Anything else raises `ValueError`."""
    matrix = _parse_numbers(text).reshape(4, 4)
    if not (np.isfinite(matrix).all() and np.allclose(matrix[3], [0, 0, 0, 1], atol=1e-4)):
        raise ValueError("It is not an affine matrix.")
    return matrix


def _parse_numbers(text: str) -> np.ndarray:
    return np.array(re.findall(r'[^\s,;"\[\]]+', text), float)


def _read_plus_settings(root: ElementTree.Element) -> Calibration:
    transforms = {
        (each.attrib["From"], each.attrib["To"]): parse_matrix(each.attrib["Matrix"])
        for definitions in root.iter("CoordinateDefinitions")
        for each in definitions.iter("Transform")
    }
    settings = next((each.attrib for each in root.iter("VolumeReconstruction")), {})

    def pair(name: str, *older_names: str) -> np.ndarray:
        found = (settings[each] for each in (name, *older_names) if each in settings)
        return _parse_numbers(next(found, "0 0"))[[0, 1]]

    size, sides_deg = pair("ClipRectangleSize"), pair("FanAnglesDeg", "FanAngles")
    radii = (
        float(settings.get("FanRadiusStartPixel", 0)),
        float(settings.get("FanRadiusStopPixel", settings.get("FanDepth", np.inf))),
    )
    return Calibration(
        transforms,
        settings.get("ImageCoordinateFrame", Calibration.image_frame),
        settings.get("ReferenceCoordinateFrame", Calibration.reference_frame),
        np.r_[pair("ClipRectangleOrigin"), size] if size.all() else None,
        np.r_[pair("FanOriginPixel", "FanOrigin"), radii, sides_deg] if sides_deg.any() else None,
    )
