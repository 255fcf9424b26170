"""Folders of probability maps: writing a method's own, and scoring any as a compared method."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from scipy.spatial.distance import cdist

from ..core.volume import Volume
from ..dataset.problems import Problems
from ..io.cases import CaseFiles, case_name
from ..io.volumes import VOLUME_SUFFIXES, read_volume, write_volume
from ..methods.loading import load_function
from ..methods.own_function import check_probabilities
from ..utils.errors import InputError, reporting_damage
from ..utils.progress import Progress, silent
from .compared_methods import Answer, Runner
from .stored import NO_FILE

SUFFIX = ".probabilities.nrrd"


def write_probabilities(
    runner: Runner, volume: Volume, path: Path, progress: Progress = silent
) -> None:
    """Write the scores that the runner's curves are fitted to, as float32 on the volume's grid."""
    scores = runner.run(volume, progress).voxel_scores
    assert scores is not None
    write_volume(scores.resample_like(volume), path)


class StoredProbabilities:
    """A folder of probability maps, which get our curves, tips and confidence.

    Args:
        folder: For each case, `NAME.probabilities.nrrd`, another volume file such as
            `NAME.nii.gz` over the same box, or `NAME.npy` with the shape of the case's voxels.
        name: What tables call it. By default the folder's name.

    Raises:
        InputError: There is no such folder.
    """

    def __init__(self, folder: Path, name: str | None = None) -> None:
        if not folder.is_dir():
            raise InputError(f"There is no folder {folder}.")
        self.name, self._folder = name or folder.resolve().name, folder

    def provenance(self) -> dict[str, Any]:
        """The folder's name, without its path."""
        return {"probabilities from": self._folder.resolve().name}

    def check(self, cases: Sequence[CaseFiles], problems: Problems) -> None:
        """Note the maps that cannot be used."""
        stored = [(case, path) for case in cases if (path := self._path_of(case))]
        if not stored:
            problems.append(f"{self._folder} holds no probability map named like a case.")
        for case, path in stored:
            with problems.collect():
                _read_probabilities(path, case.read_volume())

    def answer(self, files: CaseFiles, volume: Volume, progress: Progress) -> Answer:
        """What our fitting makes of the map. A case without one counts as nothing found."""
        path = self._path_of(files)
        scores = _read_probabilities(path, volume) if path else np.zeros(volume.voxels.shape)
        runner = Runner(self.name, load_function(lambda _volume: scores, self.name))
        return replace(runner.run(volume, progress), time_s=None, note="" if path else NO_FILE)

    def _path_of(self, case: CaseFiles) -> Path | None:
        # Maps may be named after the image, which in nnU-Net's layout ends in _0000.
        names = (case.name, case_name(case.volume))[: 2 if case.frame is None else 1]
        suffixes = (SUFFIX, *VOLUME_SUFFIXES, ".npy")
        paths = (self._folder / (name + suffix) for name in names for suffix in suffixes)
        return next(filter(Path.is_file, paths), None)


def _read_probabilities(path: Path, volume: Volume) -> np.ndarray:
    if path.suffix == ".npy":
        with reporting_damage((EOFError, ValueError), f"{path} is not a plain array."):
            return check_probabilities(np.load(path), volume, str(path))
    stored = read_volume(path, trust_1_mm=True)
    stored = stored.with_voxels(check_probabilities(stored.voxels, stored, str(path)))
    voxel_mm = np.linalg.norm(np.maximum(stored.spacing_kji_mm.max(), volume.spacing_kji_mm))
    if cdist(volume.corners_ras, stored.corners_ras).min(axis=1).max() > voxel_mm:
        raise InputError(
            f"{path} does not lie over its case's volume. "
            "Save it with the volume's origin, spacing and directions."
        )
    return stored.resample_like(volume).voxels
