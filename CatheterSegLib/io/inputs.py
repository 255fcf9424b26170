"""From the files and folders that a user names to the recordings in them."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from ..utils.errors import InputError
from .cases import case_name, is_mask_file, volumes_in
from .signatures import is_dicom
from .volumes import has_known_suffix, recordings_among


def name_recordings(inputs: Sequence[Path]) -> dict[str, Path]:
    """The recordings, each under the name that its results take."""
    by_name: dict[str, Path] = {}
    for path in _recordings(inputs):
        # Without regard to case, as on Windows and macOS.
        if (other := by_name.setdefault(_name(path).lower(), path)) != path:
            raise InputError(
                f"{other} and {path} would write the same files. Use two output folders."
            )
    if not by_name:
        raise InputError(f"{inputs[0]} is a segmentation. Give the echo volume.")
    return {_name(path): path for path in by_name.values()}


def _recordings(inputs: Sequence[Path]) -> Iterator[Path]:
    """A pattern such as `*` also matches masks, and every slice of a series."""
    unnamed = [path for path in inputs if path.is_file() and not has_known_suffix(path)]
    later_slices: set[Path] = set()
    if len(unnamed) > 1:
        later_slices = set(filter(is_dicom, unnamed)) - set(recordings_among(unnamed))
    for given in inputs:
        paths = _recordings_in(given) if given.is_dir() else [given]
        if not paths:
            raise InputError(f"{given} holds no volume in a format that CatheterSeg reads.")
        yield from (path for path in paths if not is_mask_file(path) and path not in later_slices)


def _recordings_in(folder: Path) -> list[Path]:
    """Without the DICOM file or the array that a volume of the same name was converted from."""
    volumes = set(volumes_in(folder))
    names = set(map(_name, volumes))
    paths = recordings_among(list(folder.iterdir()))
    return [path for path in paths if path in volumes or _name(path) not in names]


def _name(path: Path) -> str:
    """DICOM files are often named by a dotted number, which has no suffix to drop."""
    return path.name if path.suffix[1:].isdigit() else case_name(path)
