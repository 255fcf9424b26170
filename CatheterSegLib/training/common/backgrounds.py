"""The real recordings with no instrument that a user gives to training. They need no labels."""

from pathlib import Path
from typing import NamedTuple

from ...dataset.checks import fingerprint
from ...io.cases import CaseFiles
from ...io.inputs import find_inputs
from ...io.volumes import read_recording
from ...preprocessing.grid import GridPlan
from ...utils.errors import InputError, about
from ...utils.progress import Progress


class Backgrounds(NamedTuple):
    """Recordings that passed the checks."""

    paths: tuple[Path, ...] = ()
    fingerprints: tuple[str, ...] = ()
    """Of the first frame of each."""


NO_BACKGROUNDS = Backgrounds()


def read_backgrounds(folder: Path, progress: Progress) -> Backgrounds:
    """Check each recording in the folder now, by its first frame and any truth beside it."""
    if not folder.is_dir():
        raise InputError(f"There is no folder {folder} of backgrounds.")
    paths, fingerprints = tuple(each.path for each in find_inputs([folder]).recordings), []
    for index, path in enumerate(paths):
        progress(index / len(paths), "Checking backgrounds")
        volume = read_recording(path).frames[0]
        truths = (files.on(volume) for files in CaseFiles.all_in(path))
        with about(path):
            GridPlan(volume, 1.0)
            if any(t.centrelines_ras or (t.mask is not None and t.mask.any()) for t in truths):
                raise InputError(
                    "An instrument is marked beside it, but a background must show none. "
                    "Move it out, or give it as a case."
                )
        fingerprints.append(fingerprint(volume.voxels))
    return Backgrounds(paths, tuple(fingerprints))
