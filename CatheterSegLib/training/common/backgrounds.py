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
    """Check every recording in the folder now, so that none ends a long run."""
    if not folder.is_dir():
        raise InputError(f"There is no folder {folder} of backgrounds.")
    paths, fingerprints = tuple(each.path for each in find_inputs([folder]).recordings), []
    for index, path in enumerate(paths):
        progress(index / len(paths), "Checking backgrounds")
        volume = read_recording(path).frames[0]
        truth = CaseFiles.beside(path).on(volume)
        with about(path):
            GridPlan(volume, 1.0)
            if truth.centrelines_ras or (truth.mask is not None and truth.mask.any()):
                raise InputError(
                    "An instrument is marked beside it, but a background must show none. "
                    "Move it out, or give it as a case."
                )
        fingerprints.append(fingerprint(volume.voxels))
    return Backgrounds(paths, tuple(fingerprints))
