"""NRRD, as https://teem.sourceforge.net/nrrd/format.html defines it."""

import re
from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np

from ..coordinates import build_ijk_to_ras
from ..source import NO_SPACING
from ..stored import BzippedVoxels, DeflatedVoxels, HexVoxels, StoredVoxels, TextVoxels, Voxels
from .header import Header, Role, count_values
from .plus import describes_frames
from .text import locate_in_files, read_text_until
from .units import to_mm, to_seconds

_ENCODINGS: dict[str, type[StoredVoxels]] = {
    **{"raw": StoredVoxels, "hex": HexVoxels},
    **dict.fromkeys(("gz", "gzip"), DeflatedVoxels),
    **dict.fromkeys(("bz2", "bzip2"), BzippedVoxels),
    **dict.fromkeys(("txt", "text", "ascii"), TextVoxels),
}
# NumPy knows the other types by the same names.
_TYPES = {"char": "i1", "uchar": "u1", "int": "i4", "uint": "u4", "float": "f4"}
_FIELD_NAME = re.compile(
    "dimension|type|encoding|endian|sizes|number|content|blocksize|(old)?(min|max)|datafile"
    "|(line|byte)skip|space(dimension|units|origin|directions)?|spacings|thicknesses"
    "|axis(mins|maxs)|centers|centerings|kinds|labels|(sample)?units|measurementframe"
)
# "field: value" or "key:=value", where a key may have colons of its own.
_ENTRY = re.compile(r"^([^#\s].*?)(?::(=|(?= )|(?!.*:=))(.*)|$)", re.M)
_UNTOLD_KINDS = ("", "???", "none", "domain", "space")


class _Fields(dict[str, str]):
    """By their names in lower case and without spaces, since NRRD allows either."""

    @property
    def dimension(self) -> int:
        return len(self["sizes"].split())

    def words(self, name: str, count: int = 0) -> list[str]:
        """One for each axis, or else `count`. A word may be quoted, or a vector."""
        words = re.findall(r'".*?"|\(.*?\)|\S+', self.get(name, "").lower())
        return [word.strip('"()') for word in words] or [""] * (count or self.dimension)

    def numbers(self, name: str) -> np.ndarray:
        return np.array([word or "nan" for word in self.words(name)], float)


def read_nrrd_header(path: Path) -> Header:
    """Read an attached or a detached header."""
    text, start = read_text_until(rb"\r?\n\r?\n|\Z", path)
    head, *listed = re.split(r"(?<=file: LIST)(?: \d)?(?=\r?\n)", text, maxsplit=1)
    entries = _ENTRY.findall(head.partition("\n")[2])
    own = {key.strip(): value.strip() for key, is_own, value in entries if is_own}
    fields = _Fields(
        (name.replace(" ", "").lower(), value.strip())
        for name, is_own, value in entries
        if not is_own
    )
    # A damaged name would leave its field at the default, and so move the volume.
    if not (text.startswith("NRRD") and all(map(_FIELD_NAME.fullmatch, fields))):
        raise EOFError
    sizes = [int(size) for size in fields["sizes"].split()]
    steps, origin = _place_in_space(fields) if "spacedirections" in fields else _place(fields)
    roles = _assign_roles(fields, steps)
    if describes_frames(own) and roles[-1] is Role.SPACE:
        roles[-1] = Role.FRAMES
    count = count_values(sizes[::-1], roles[::-1], _dtype(fields))
    locate = partial(_locate, fields)
    if name := fields.get("datafile"):
        voxels = locate_in_files(name, "".join(listed).splitlines(), path.parent, count, locate)
    else:
        voxels = locate(path, count, start)
    ijk_to_ras = build_ijk_to_ras(steps[[role is Role.SPACE for role in roles]], origin)
    is_bare_list = fields.words("kinds")[2:] == ["list"] and np.linalg.norm(steps[2, :3]) == 1
    return Header(
        tuple(sizes[::-1]),
        tuple(roles[::-1]),
        voxels,
        ijk_to_ras,
        own,
        NO_SPACING if is_bare_list else "",
        names_its_unit="mm" in fields.words("spaceunits") + fields.words("units"),
        times_s=_find_times_s(fields, own, roles, steps[:, 3], origin[3]),
    )


def _dtype(fields: _Fields) -> np.dtype:
    if "complex" in fields.words("kinds"):
        return np.dtype(complex)
    name = re.sub(r"^signed | int$|_t$| ", "", fields["type"].lower().replace("unsigned ", "u"))
    is_big_endian = fields.get("endian", "").lower() == "big"
    return np.dtype(_TYPES.get(name, name)).newbyteorder(">" if is_big_endian else "<")


def _locate(fields: _Fields, path: Path, count: int, start: int = 0) -> Voxels:
    with path.open("rb") as file:
        file.seek(start)
        for _ in zip(range(int(fields.get("lineskip", 0))), file, strict=False):
            pass
        start = file.tell()
    encoded = _ENCODINGS[fields["encoding"].lower()]
    return encoded(path, start, _dtype(fields), count, int(fields.get("byteskip", 0)))


def _place_in_space(fields: _Fields) -> tuple[np.ndarray, np.ndarray]:
    """Each axis's step, and the origin, as LPS in mm and then time in s. NaN is "not stated"."""
    space = fields.get("space", "").lower()
    initials = "".join(word[0] for word in re.findall("[a-z]+", space))
    towards = (initials if len(initials) > 2 else space)[:3]
    signs = {"ras": [-1, -1, 1, 1], "las": [1, -1, 1, 1]}.get(towards, [1, 1, 1, 1])
    units = [*fields.words("spaceunits", 3), "", ""]
    scales = np.multiply(signs, [*map(to_mm, units[:3]), to_seconds(units[3])])
    steps = [_vector(word) for word in fields.words("spacedirections")]
    return scales * steps, scales * _vector(fields.words("spaceorigin", 1)[0])


def _vector(word: str) -> np.ndarray:
    values = [] if word in ("", "none") else word.split(",")
    return np.array([*values, *[0 if values else np.nan] * (4 - len(values))], float)


def _place(fields: _Fields) -> tuple[np.ndarray, np.ndarray]:
    """The same for a header without directions, whose axes in space run along L, P and S."""
    steps, origin = np.full((fields.dimension, 4), np.nan), np.zeros(4)
    spacings, firsts = _measure_axes(fields)
    scales = np.array([to_mm(unit) for unit in fields.words("units")])
    stated = [
        axis
        for axis, kind in enumerate(fields.words("kinds"))
        if kind in _UNTOLD_KINDS and np.isfinite(spacings[axis] * scales[axis])
    ]
    for way, axis in enumerate(stated[:3]):
        steps[axis] = np.eye(4)[way] * spacings[axis] * scales[axis]
        origin[way] = firsts[axis] * scales[axis]
    if "spaceorigin" in fields:
        origin = _vector(fields.words("spaceorigin")[0])
    return steps, origin


def _measure_axes(fields: _Fields) -> tuple[np.ndarray, np.ndarray]:
    """Each axis's spacing and first sample, in its own unit."""
    centres = fields.words("centers" if "centers" in fields else "centerings")
    is_cell = np.array(centres) != "node"
    spacings, lows, highs = map(fields.numbers, ("spacings", "axismins", "axismaxs"))
    intervals = np.maximum(fields.numbers("sizes") - 1 + is_cell, 1)
    spacings = np.where(np.isnan(spacings), (highs - lows) / intervals, spacings)
    return spacings, np.nan_to_num(lows + is_cell * spacings / 2)


def _assign_roles(fields: _Fields, steps: np.ndarray) -> list[Role]:
    is_placed = np.nan_to_num(steps[:, :3]).any(axis=1)
    roles: list[Role] = []
    for axis, (kind, placed) in enumerate(zip(fields.words("kinds"), is_placed, strict=True)):
        lacks_space = is_placed.sum() < 3 and roles.count(Role.SPACE) < 3
        if kind.endswith("color"):
            roles.append(Role.COLOURS)
        elif kind != "time" and (placed or (kind in _UNTOLD_KINDS and lacks_space)):
            roles.append(Role.SPACE)
        elif kind in ("list", "time") or (kind in _UNTOLD_KINDS and axis > 0):
            roles.append(Role.FRAMES)
        else:
            roles.append(Role.COMPONENTS)
    return roles


def _find_times_s(
    fields: _Fields, own: Mapping[str, str], roles: list[Role], steps_s: np.ndarray, start_s: float
) -> np.ndarray | None:
    """From Slicer's sequence or MultiVolume, from a space with time, or from the axis's spacing."""
    others = [axis for axis, role in enumerate(roles) if role not in (Role.SPACE, Role.COLOURS)]
    if not others:
        return None
    axis = others[-1]
    listed, unit = own.get(f"axis {axis} index values"), fields.words("units")[axis]
    if labels := own.get("MultiVolume.FrameLabels"):
        listed, unit = labels, own.get("MultiVolume.FrameIdentifyingDICOMTagUnits", "")
    if listed:
        with suppress(ValueError):  # an index can also be text
            return np.array(listed.replace(",", " ").split(), float) * to_seconds(unit)
        return None
    frames = np.arange(fields.numbers("sizes")[axis])
    if steps_s[axis] > 0:
        return np.nan_to_num(start_s) + frames * steps_s[axis]
    spacings, firsts = _measure_axes(fields)
    return (firsts[axis] + frames * spacings[axis]) * to_seconds(unit)
