"""What a NRRD, NIfTI or MetaImage header says that SimpleITK drops, or replaces with a guess."""

import gzip
import re
import struct
from contextlib import suppress
from math import isfinite, prod
from pathlib import Path
from typing import NamedTuple

import numpy as np
import SimpleITK as sitk

from .stored import DeflatedVoxels, StoredVoxels

_MAX_HEADER_BYTES = 1_000_000
_SECONDS = {"s": 1.0, "ms": 0.001}
_MILLIMETRES = {"m": 1000.0, "cm": 10.0, "um": 0.001}
_NRRD_GRID_KINDS = ("domain", "space", "time", "???", "none")
_NIFTI_HEADER_BYTES = 348
_NIFTI_TIME_UNITS = (8, 16, 24)  # s, ms and us. The others are Hz, ppm and rad/s.
_NIFTI_RGB_TYPES = (128, 2304)
_NIFTI_TYPES = {
    **{2: "u1", 512: "u2", 768: "u4", 1280: "u8", 256: "i1", 4: "i2", 8: "i4", 1024: "i8"},
    **{16: "f4", 64: "f8", 32: "c8", 1792: "c16", **dict.fromkeys(_NIFTI_RGB_TYPES, "u1")},
}


class Header(NamedTuple):
    states_spacing: bool
    stored: StoredVoxels | None = None
    """`None` leaves the voxels to SimpleITK."""
    is_list: bool = False
    """A fourth axis counts frames, which SimpleITK takes for components."""
    is_clip: bool = False
    """The third axis counts 2D frames, which SimpleITK takes for slices."""
    is_planar: bool = False
    """Each component is stored whole, one after the other."""
    mm_per_unit: float = 1.0
    slope_and_intercept: tuple[float, float] | None = None
    times_s: np.ndarray | None = None


def nrrd_header(path: Path, reader: sitk.ImageFileReader) -> Header:
    text, start = _text_until(rb"\r?\n\r?\n|\Z", path)
    fields = {name.replace(" ", ""): value for name, value in _fields(text, ":=?")}
    kinds = fields.get("kinds", "").lower().split()
    other_axes = [n for n, kind in enumerate(kinds) if kind not in _NRRD_GRID_KINDS]
    stored, encoding = None, fields["encoding"].lower()
    if (
        encoding in ("raw", "gz", "gzip")
        and fields.get("byteskip", "0") == fields.get("lineskip", "0") == "0"
        and other_axes in ([], [0], [len(kinds) - 1])
        and "complex" not in kinds
    ):
        place = (path.parent / fields["datafile"], 0) if "datafile" in fields else (path, start)
        stored = _locate_voxels(*place, reader, fields.get("endian") == "big", encoding != "raw")
    has_frames = "list" in kinds or "time" in kinds
    spacings = [each for each in fields.get("spacings", "").split() if isfinite(float(each))]
    return Header(
        "spacedirections" in fields or len(spacings) >= 3,
        stored,
        is_list=has_frames and len(kinds) > 3,
        is_clip=has_frames and len(kinds) == 3,
        is_planar=other_axes == [len(kinds) - 1],
        mm_per_unit=_mm_per_unit(fields.get("spaceunits") or fields.get("units", "")),
        times_s=_sequence_times_s(fields),
    )


def metaimage_header(path: Path, reader: sitk.ImageFileReader) -> Header:
    text, start = _text_until(rb"ElementDataFile.*\n?", path)
    fields = dict(_fields(text, "="))
    true = {name for name, value in fields.items() if value.startswith(("T", "t", "1"))}
    stored, name = None, fields["ElementDataFile"]
    if fields.get("HeaderSize", "0") == "0" and (
        "BinaryData" in true or "BinaryData" not in fields
    ):
        place = (path, start) if name.upper() == "LOCAL" else (path.parent / name, 0)
        is_big_endian = any(each.endswith("ByteOrderMSB") for each in true)
        stored = _locate_voxels(*place, reader, is_big_endian, "CompressedData" in true)
    states_spacing = "ElementSpacing" in fields or "ElementSize" in fields
    return Header(states_spacing, stored, is_clip=fields.get("Kinds", "").split()[2:] == ["list"])


def nifti_header(path: Path, reader: sitk.ImageFileReader) -> Header:
    is_deflated = path.suffix.lower() == ".gz"
    with gzip.open(path) if is_deflated else path.open("rb") as file:
        raw = file.read(_NIFTI_HEADER_BYTES)
    order = "<" if struct.unpack_from("<i", raw)[0] == _NIFTI_HEADER_BYTES else ">"
    (kind,) = struct.unpack_from(f"{order}h", raw, 70)
    *steps, offset, slope, intercept, units = struct.unpack_from(f"{order}4f12x3f3xB", raw, 80)
    dtype, start = order + _NIFTI_TYPES[kind], max(int(offset), _NIFTI_HEADER_BYTES)
    stored = (
        DeflatedVoxels(path, 0, dtype, _value_count(reader), start)
        if is_deflated
        else StoredVoxels(path, start, dtype, _value_count(reader))
    )
    is_scaled = isfinite(slope + intercept) and slope != 0 and (slope, intercept) != (1, 0)
    has_times = reader.GetDimension() == 4 and units & 0b111000 in _NIFTI_TIME_UNITS and steps[3]
    return Header(
        all(steps[:3]) and (units & 0b111 > 0 or steps[:3] != [1, 1, 1]),
        stored,
        is_planar=kind not in _NIFTI_RGB_TYPES,
        slope_and_intercept=(slope, intercept) if is_scaled else None,
        times_s=np.arange(reader.GetSize()[3]) * reader.GetSpacing()[3] if has_times else None,
    )


def other_header(path: Path, reader: sitk.ImageFileReader) -> Header:
    """A TIFF stack, say, has a pixel size but no distance between its slices."""
    return Header(not np.isclose(reader.GetSpacing()[:3], 1).any())


def dtype_of(reader: sitk.ImageFileReader) -> np.dtype:
    return sitk.GetArrayFromImage(sitk.Image([1, 1], reader.GetPixelID())).dtype


def _value_count(reader: sitk.ImageFileReader) -> int:
    return prod(reader.GetSize()) * reader.GetNumberOfComponents()


def _locate_voxels(
    path: Path, start: int, reader: sitk.ImageFileReader, is_big_endian: bool, is_deflated: bool
) -> StoredVoxels | None:
    if not path.is_file():  # a list or a pattern of files
        return None
    dtype = dtype_of(reader).newbyteorder(">" if is_big_endian else "<")
    return (DeflatedVoxels if is_deflated else StoredVoxels)(
        path, start, dtype, _value_count(reader)
    )


def _text_until(end: bytes, path: Path) -> tuple[str, int]:
    """With the number of its bytes."""
    with path.open("rb") as file:
        head = file.read(_MAX_HEADER_BYTES)
    if not (found := re.search(end, head)) or found.end() == _MAX_HEADER_BYTES:
        raise EOFError
    return head[: found.end()].decode(errors="replace"), found.end()


def _fields(text: str, separator: str) -> list[tuple[str, str]]:
    found = re.findall(rf"^([^#\n].*?){separator}(.*)", text, re.M)
    return [(name.strip(), value.strip()) for name, value in found]


def _mm_per_unit(units: str) -> float:
    sizes_mm = {_MILLIMETRES[each] for each in re.findall('"(.*?)"', units) if each in _MILLIMETRES}
    return sizes_mm.pop() if sizes_mm else 1.0


def _sequence_times_s(fields: dict[str, str]) -> np.ndarray | None:
    """Of Slicer's sequences, whose index can also count frames or be text."""
    values = next((value for name, value in fields.items() if name.endswith("indexvalues")), "")
    if values and (unit := re.search('"(m?s)"', fields.get("units", ""))):
        with suppress(ValueError):
            return np.array(values.split(), float) * _SECONDS[unit[1]]
    return None
