"""NIfTI-1 and NIfTI-2, as one file or as a pair of `.hdr` and `.img`."""

import gzip
import struct
from math import isfinite, nan
from pathlib import Path
from typing import Any

import numpy as np

from ...utils.errors import InputError
from ..source import NO_SPACING
from ..stored import DeflatedVoxels, StoredVoxels
from .header import Header, Role, count_values

# By the header's size, which tells the version: where each field lies, and as what.
_LAYOUTS = {
    348: {
        **{"dim": (40, "8h"), "datatype": (70, "h"), "pixdim": (76, "8f"), "offset": (108, "f")},
        **{"scale": (112, "2f"), "units": (123, "B"), "start_time": (136, "f")},
        **{"note": (148, "80s"), "codes": (252, "2h"), "qform": (256, "6f"), "sform": (280, "12f")},
    },
    540: {
        **{"dim": (16, "8q"), "datatype": (12, "h"), "pixdim": (104, "8d"), "offset": (168, "q")},
        **{"scale": (176, "2d"), "units": (500, "i"), "start_time": (216, "d")},
        **{"note": (240, "80s"), "codes": (344, "2i"), "qform": (352, "6d"), "sform": (400, "12d")},
    },
}
_COLOURS_BY_TYPE = {128: 3, 2304: 4}
_TYPES = {
    **{2: "u1", 512: "u2", 768: "u4", 1280: "u8", 256: "i1", 4: "i2", 8: "i4", 1024: "i8"},
    **{16: "f4", 64: "f8", 32: "c8", 1792: "c16", **dict.fromkeys(_COLOURS_BY_TYPE, "u1")},
}
_WIDE_TYPES = (1536, 2048)
_LENGTH_BITS, _MM_BY_CODE = 0b111, {1: 1000.0, 2: 1.0, 3: 0.001}
_TIME_BITS, _SECONDS_BY_CODE = 0b111000, {8: 1.0, 16: 1e-3, 24: 1e-6}  # the others are not times
_SCANNER_SPACE = 1
_ROLES = (Role.SPACE,) * 3 + (Role.FRAMES,) + (Role.COMPONENTS,) * 3


def read_nifti_header(path: Path) -> Header:
    """Read a header of either version and byte order, gzipped or not."""
    with path.open("rb") as file:
        is_deflated = file.read(2) == b"\x1f\x8b"
    with gzip.open(path) if is_deflated else path.open("rb") as file:
        raw = file.read(max(_LAYOUTS))
    order = "<" if struct.unpack_from("<i", raw)[0] in _LAYOUTS else ">"
    (header_bytes,) = struct.unpack_from(f"{order}i", raw)
    fields = {
        name: struct.unpack_from(order + form, raw, offset)
        for name, (offset, form) in _LAYOUTS[header_bytes].items()
    }
    (kind,), (units,), (dimension, *sizes) = fields["datatype"], fields["units"], fields["dim"]
    if kind in _WIDE_TYPES:
        raise InputError("It holds 128-bit numbers. Save it with 32 or 64 bits.")
    shape = (*sizes[:dimension][::-1], _COLOURS_BY_TYPE.get(kind, 1))
    roles = (*_ROLES[:dimension][::-1], Role.COLOURS)
    dtype = np.dtype(order + _TYPES[kind])
    count, start = count_values(shape, roles, dtype), int(*fields["offset"])
    if is_nifti_pair(path):
        voxels = StoredVoxels(path.with_suffix(".img"), start, dtype, count)
    else:
        encoded = DeflatedVoxels if is_deflated else StoredVoxels
        voxels = encoded(path, 0, dtype, count, max(start, header_bytes))
    ijk_to_ras, spacing_fault = _place(fields)
    ijk_to_ras[:3] *= _MM_BY_CODE.get(units & _LENGTH_BITS, 1.0)
    slope, intercept = fields["scale"]
    is_scaled = isfinite(slope + intercept) and slope != 0 and (slope, intercept) != (1, 0)
    frames = np.arange(sizes[3] if dimension > 3 else 0)
    times = fields["start_time"][0] + frames * fields["pixdim"][4]
    return Header(
        shape,
        roles,
        voxels,
        ijk_to_ras,
        {"descrip": fields["note"][0].partition(b"\0")[0].decode(errors="replace")},
        spacing_fault,
        times_s=times * _SECONDS_BY_CODE.get(units & _TIME_BITS, nan),
        slope_and_intercept=(slope, intercept) if is_scaled else None,
    )


def is_nifti_pair(path: Path) -> bool:
    """Whether it is the header of a pair. One of the older Analyze format has no such mark."""
    if path.suffix != ".hdr" or not path.with_suffix(".img").exists():
        return False
    raw = path.read_bytes()
    return raw[344:347] == b"ni1" or raw[4:7] == b"ni2"


def _place(fields: dict[str, Any]) -> tuple[np.ndarray, str]:
    """NIfTI can state its geometry three times, and writers leave any of them at 1 mm."""
    (qform_code, sform_code), pixdim = fields["codes"], np.abs(fields["pixdim"][1:4])
    by_pixdim = _qform(fields) if qform_code > 0 else np.diag([*pixdim * [-1, -1, 1], 1])
    sform = np.vstack([np.reshape(fields["sform"], (3, 4)), [0, 0, 0, 1]])
    sides = np.linalg.norm(sform[:3, :3], axis=0)
    if sform_code <= 0 or not (np.isfinite(sform).all() and sides.all()):
        return by_pixdim, ""
    if not pixdim.all():
        return sform, NO_SPACING if np.isclose(sides[pixdim == 0], 1).any() else ""
    if np.allclose(pixdim, 1):
        return sform, ""
    if np.allclose(sides, 1):
        return (by_pixdim if qform_code > 0 else sform * [*pixdim, 1]), ""
    # As in Slicer, the scanner's own space comes before a registration to another.
    is_registered = sform_code != _SCANNER_SPACE and not np.allclose(sform[:, 3], by_pixdim[:, 3])
    if qform_code > 0 and is_registered:
        return by_pixdim, ""
    if np.allclose(sides, pixdim, rtol=0.01):
        return sform, ""
    first, second = (" x ".join(f"{side:.3g}" for side in each) for each in (sides, pixdim))
    return sform, f"states two voxel sizes, {first} in its sform and {second} in its pixdim"


def _qform(fields: dict[str, Any]) -> np.ndarray:
    """A rotation by a unit quaternion, of which the header holds the vector part."""
    vector, origin = np.reshape(fields["qform"], (2, 3))
    # At a half turn the scalar part is 0, and what float32 leaves of it is only rounding.
    scalar = np.sqrt(rest) if (rest := 1 - vector @ vector) > 1e-7 else 0.0
    cross = np.cross(np.eye(3), vector)
    rotation = np.eye(3) + 2 * (scalar * cross + cross @ cross) / (scalar**2 + vector @ vector)
    handedness, *pixdim = fields["pixdim"][:4]
    ijk_to_ras = np.eye(4)
    ijk_to_ras[:3, :3] = rotation * np.abs(pixdim) * [1, 1, -1 if handedness < 0 else 1]
    ijk_to_ras[:3, 3] = origin
    return ijk_to_ras
