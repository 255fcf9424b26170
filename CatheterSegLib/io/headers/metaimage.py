"""MetaImage. SimpleITK reads its geometry, and the rest is what that leaves out."""

import re
from collections.abc import Mapping
from functools import partial
from pathlib import Path

import numpy as np

from ..coordinates import ijk_to_ras_of
from ..itk import dtype_of, read_information
from ..source import NO_SPACING
from ..stored import DeflatedVoxels, StoredVoxels, TextVoxels, Voxels
from .header import Header, Role, count_values
from .plus import describes_frames
from .text import locate_in_files, read_text_until
from .units import to_mm


def read_metaimage_header(path: Path) -> Header:
    """Read an attached or a detached header."""
    text, start = read_text_until(rb"(?m)^\s*ElementDataFile.*\n?", path)
    entries = re.findall(r"^(.+?)[=:](.*)", text, re.M)
    fields = {name.strip(): value.strip() for name, value in entries}
    if (
        not {"NDims", "DimSize", "ElementType"} <= fields.keys()
    ):  # or SimpleITK prints its own error
        raise EOFError
    reader = read_information(path, "MetaImageIO")
    sizes = reader.GetSize()
    roles = [Role.SPACE if axis < 3 else Role.FRAMES for axis in range(len(sizes))]
    # PLUS calls the last axis a "list" in its volumes too.
    if describes_frames(fields) or fields.get("Kinds", "").endswith("time"):
        roles[-1] = Role.FRAMES
    shape = (*sizes[::-1], reader.GetNumberOfComponents())
    all_roles = (*roles[::-1], Role.COMPONENTS)
    is_big_endian = any(
        _is_true(fields, f"{each}ByteOrderMSB") for each in ("Element", "BinaryData")
    )
    dtype = dtype_of(reader).newbyteorder(">" if is_big_endian else "<")
    count, locate = count_values(shape, all_roles, dtype), partial(_locate, fields, dtype)
    if (name := fields["ElementDataFile"]).upper() == "LOCAL":
        voxels = locate(path, count, start)
    else:
        later_lines = path.read_bytes()[start:].decode(errors="replace").splitlines()
        voxels = locate_in_files(name, later_lines, path.parent, count, locate)
    ijk_to_ras, unit = ijk_to_ras_of(reader), fields.get("DistanceUnits", "")
    ijk_to_ras[:3] *= to_mm(unit.strip("?"))
    fault = "" if {"ElementSpacing", "ElementSize"} & fields.keys() else NO_SPACING
    return Header(shape, all_roles, voxels, ijk_to_ras, fields, fault, names_its_unit=unit == "mm")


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
