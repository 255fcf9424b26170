"""From the files and folders that a user names to the recordings in them."""

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple

from ..utils.errors import InputError
from .cases import MASK_SUFFIX, case_name, is_mask_file
from .signatures import is_dicom
from .volumes import VOLUME_SUFFIXES, has_known_suffix, recordings_among

# Results, truth, tables and settings. Nobody takes them for recordings.
_COMPANION_SUFFIXES = (MASK_SUFFIX, ".json", ".csv", ".html", ".xml")
_DETACHED_HEADERS, _DETACHED_VOXELS = (".mhd", ".nhdr"), (".raw", ".zraw", ".gz", ".bz2")
_NAMES_SHOWN = 5


class Input(NamedTuple):
    """A recording, and what its results are named."""

    name: str
    """With the subfolders that it lies in, as in `site/visit/echo`."""
    path: Path
    namesake: Path | None = None
    """Another recording whose results would be the same files."""


@dataclass
class Inputs:
    """The recordings that were found, and what was passed over on the way."""

    recordings: list[Input] = field(default_factory=list)
    left_out_files: list[Path] = field(default_factory=list)
    left_out_folders: list[Path] = field(default_factory=list)

    def shard(self, number: int, count: int) -> list[Input]:
        """Part `number` of `count`, from 1. Only its own name decides which part an input is in."""
        if not 1 <= number <= count:
            raise InputError(f"A shard must be one of 1 to {count}, not {number}.")
        return [each for each in self.recordings if _hash(each.name) % count == number - 1]

    def describe_left_out(self) -> str:
        """One line, or nothing if nothing was left out."""
        kinds = {
            "file(s) of another format, or converted already": self.left_out_files,
            "folder(s), not searched": self.left_out_folders,
        }
        parts = [f"{len(paths)} {kind} ({_list(paths)})" for kind, paths in kinds.items() if paths]
        return f"Left out: {'; '.join(parts)}." if parts else ""


def find_inputs(
    paths: Sequence[str | Path], *, recursive: bool = False, output: Path | None = None
) -> Inputs:
    """List the recordings among files and folders, without reading their voxels.

    Args:
        paths: Recordings, or folders of them.
        recursive: Whether to search the subfolders too.
        output: The folder for the results, which is not searched as a subfolder.

    Returns:
        The recordings in a fixed order, and what was left out.

    Raises:
        InputError: A folder holds no recording, or all the files are segmentations.
    """
    given = list(dict.fromkeys(map(Path, paths)))
    found, later_slices = Inputs(), _find_later_slices(given)
    visited = {output.resolve()} if output else set()
    for path in given:
        if not path.is_dir():
            if not (is_mask_file(path) or path in later_slices):
                found.recordings.append(Input(_name(path), path))
            continue
        visited.add(path.resolve())
        if not (recordings := list(_search(path, "", recursive, visited, found))):
            hint = " Add --recursive." if found.left_out_folders and not recursive else ""
            reason = f"{path} holds no volume in a format that CatheterSeg reads."
            raise InputError(f"{reason} {found.describe_left_out()}".strip() + hint)
        found.recordings += recordings
    if not found.recordings:
        raise InputError(f"{given[0]} is a segmentation. Give the echo volume.")
    found.recordings = _mark_namesakes(list(dict.fromkeys(found.recordings)))
    return found


def _find_later_slices(paths: Sequence[Path]) -> set[Path]:
    """A pattern such as `*` matches every slice of a series."""
    unnamed = [path for path in paths if not has_known_suffix(path) and path.is_file()]
    if len(unnamed) < 2:
        return set()
    return set(filter(is_dicom, unnamed)) - set(recordings_among(unnamed))


def _search(
    folder: Path, prefix: str, recursive: bool, visited: set[Path], found: Inputs
) -> Iterator[Input]:
    """Yield the recordings, and note in `found` what is left out."""
    entries = sorted(path for path in folder.iterdir() if not path.name.startswith("."))
    folders = dict.fromkeys(filter(Path.is_dir, entries))
    files = [path for path in entries if path not in folders and not _is_companion(path)]
    recordings = recordings_among(files)
    # A volume stands for the DICOM file or the array that it was converted from.
    volumes = {path for path in recordings if path.name.lower().endswith(VOLUME_SUFFIXES)}
    names = set(map(_name, volumes))
    for path in recordings:
        if path in volumes or _name(path) not in names:
            yield Input(prefix + _name(path), path)
        else:
            found.left_out_files.append(path)
    found.left_out_files += _find_unread(files, set(recordings))
    for subfolder in folders:
        if (real := subfolder.resolve()) in visited:  # links can run in circles
            continue
        if recursive and os.access(subfolder, os.R_OK | os.X_OK):
            visited.add(real)
            yield from _search(subfolder, f"{prefix}{subfolder.name}/", recursive, visited, found)
        else:
            found.left_out_folders.append(subfolder)


def _is_companion(path: Path) -> bool:
    return path.name.lower().endswith(_COMPANION_SUFFIXES)


def _find_unread(files: Sequence[Path], recordings: set[Path]) -> list[Path]:
    """The files that are no part of any recording."""
    headers = {path.stem for path in recordings if path.suffix.lower() in _DETACHED_HEADERS}

    def is_part(path: Path) -> bool:
        is_detached = path.suffix.lower() in _DETACHED_VOXELS and case_name(path) in headers
        return path in recordings or is_detached or (path.is_file() and is_dicom(path))

    return [path for path in files if not is_part(path)]


def _mark_namesakes(recordings: list[Input]) -> list[Input]:
    """Without regard to case, as on Windows and macOS."""
    by_name: dict[str, list[Input]] = {}
    for each in recordings:
        by_name.setdefault(each.name.lower(), []).append(each)
    return [
        each._replace(namesake=group[index - 1].path) if len(group) > 1 else each
        for group in by_name.values()
        for index, each in enumerate(group)
    ]


def _name(path: Path) -> str:
    """DICOM files are often named by a dotted number, which has no suffix to drop."""
    return path.name if path.suffix[1:].isdigit() else case_name(path)


def _hash(name: str) -> int:
    return int.from_bytes(sha256(os.fsencode(name.lower())).digest()[:8])


def _list(paths: Sequence[Path]) -> str:
    """By name if they are few, and else by suffix."""
    if len(paths) <= _NAMES_SHOWN:
        return ", ".join(map(str, paths))
    suffixes = Counter(path.suffix.lower() for path in paths if path.suffix)
    counts = [f"{count} {suffix}" for suffix, count in suffixes.most_common(_NAMES_SHOWN)]
    return ", ".join([f"such as {paths[0]}", *counts])
