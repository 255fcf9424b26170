"""MetaImage, as ITK and PLUS write it."""

import re
from collections.abc import Mapping
from functools import partial
from pathlib import Path

import numpy as np

from ..coordinates import build_ijk_to_ras
from ..source import NO_SPACING
from ..stored import DeflatedVoxels, StoredVoxels, TextVoxels, Voxels
from .header import Header, Role, count_values
from .plus import describes_frames
from .text import locate_in_files, read_text_until
from .units import to_mm

_SPACING_NAMES = ("ElementSpacing", "ElementSize")
_TYPES = {
    **{"CHAR": "i1", "SHORT": "i2", "INT": "i4", "LONG": "i4", "LONG_LONG": "i8", "FLOAT": "f4"},
    **{"UCHAR": "u1", "USHORT": "u2", "UINT": "u4", "ULONG": "u4", "ULONG_LONG": "u8"},
    "DOUBLE": "f8",
}


def read_metaimage_header(path: Path) -> Header:
    """Read an attached or a detached header."""
    text, start = read_text_until(rb"(?m)^[ \t]*ElementDataFile.*\n?", path)
    entries = re.findall(r"^(.+?)[=:](.*)", text, re.M)
    fields = {name.strip(): value.strip() for name, value in entries}
    sizes = [int(size) for size in fields["DimSize"].split()[: int(fields["NDims"])]]
    roles = [Role.SPACE if axis < 3 else Role.FRAMES for axis in range(len(sizes))]
    # PLUS calls the last axis a "list" in its volumes too.
    if describes_frames(fields) or fields.get("Kinds", "").endswith("time"):
        roles[-1] = Role.FRAMES
    shape = (*sizes[::-1], int(fields.get("ElementNumberOfChannels", 1)))
    all_roles = (*roles[::-1], Role.COMPONENTS)
    is_big_endian = any(
        _is_true(fields, f"{each}ByteOrderMSB") for each in ("Element", "BinaryData")
    )
    kind = fields["ElementType"].removeprefix("MET_").removesuffix("_ARRAY")
    dtype = np.dtype(_TYPES[kind]).newbyteorder(">" if is_big_endian else "<")
    count, locate = count_values(shape, all_roles, dtype), partial(_locate, fields, dtype)
    if (name := fields["ElementDataFile"]).upper() == "LOCAL":
        voxels = locate(path, count, start)
    else:
        later_lines = path.read_bytes()[start:].decode(errors="replace").splitlines()
        voxels = locate_in_files(name, later_lines, path.parent, count, locate)
    ijk_to_ras, unit = _place(fields, len(sizes)), fields.get("DistanceUnits", "")
    is_list = fields.get("Kinds", "").split()[2:] == ["list"]
    is_bare_list = is_list and np.linalg.norm(ijk_to_ras[:3, 2]) == 1
    fault = "" if fields.keys() & _SPACING_NAMES and not is_bare_list else NO_SPACING
    ijk_to_ras[:3] *= to_mm(unit.strip("?"))
    return Header(shape, all_roles, voxels, ijk_to_ras, fields, fault, names_its_unit=unit == "mm")


def _place(fields: Mapping[str, str], dimension: int) -> np.ndarray:
    def numbers(default: np.ndarray, *synonyms: str) -> np.ndarray:
        text = next((fields[name] for name in synonyms if name in fields), "")
        values = np.array(text.split()[: default.size] or default, float)
        return values.reshape(default.shape)

    spacings = numbers(np.ones(dimension), *_SPACING_NAMES)
    directions = numbers(np.eye(dimension), "TransformMatrix", "Rotation", "Orientation")
    origin = numbers(np.zeros(dimension), "Offset", "Position", "Origin")
    return build_ijk_to_ras(directions * spacings[:, None], origin)


def _locate(
    fields: Mapping[str, str], dtype: np.dtype, path: Path, count: int, start: int = 0
) -> Voxels:
    header_bytes = int(fields.get("HeaderSize", 0))  # -1 puts the voxels at the file's end
    start = header_bytes if header_bytes > 0 else start
    if "BinaryData" in fields and not _is_true(fields, "BinaryData"):
        return TextVoxels(path, start, dtype, count)
    encoded = DeflatedVoxels if _is_true(fields, "CompressedData") else StoredVoxels
    return encoded(path, start, dtype, count, min(header_bytes, 0))


def _is_true(fields: Mapping[str, str], name: str) -> bool:
    return fields.get(name, "").startswith(("T", "t", "1"))
