"""Results that were written earlier, or by another tool, as a compared method."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ..core.case import Case
from ..core.curves import resample
from ..core.result import Instrument, Result
from ..core.volume import Volume
from ..dataset.checks import find_faults_of_curves
from ..dataset.problems import Problems
from ..fitting.from_mask import fit_instruments, resample_mask
from ..io.cases import CaseFiles, case_name, truth_paths, volumes_in
from ..preprocessing.grid import to_working_grid
from ..utils.errors import InputError
from ..utils.progress import Progress
from .compared_methods import Answer

NO_FILE = "No result file, so counted as no answer"
_FITTING_VOXEL_MM = 0.8


class StoredResults:
    """A folder of results, to be scored as if a method had just given them.

    Args:
        folder: For each case, `NAME.seg.nrrd`, `NAME.mrk.json`, both, or a label map such as
            `NAME.nii.gz`. Curves are fitted to a mask that has none.
        name: What tables call it. By default the folder's name.
        labels: The instruments' values, in label maps that hold other classes too.

    Raises:
        InputError: There is no such folder.
    """

    def __init__(
        self, folder: Path, name: str | None = None, *, labels: Sequence[int] = ()
    ) -> None:
        if not folder.is_dir():
            raise InputError(f"There is no folder {folder}.")
        self.name, self._folder = name or folder.resolve().name, folder
        self._label_maps = {case_name(path): path for path in volumes_in(folder)}
        self._labels, self._has_masks = tuple(labels), True

    def provenance(self) -> dict[str, Any]:
        """The folder's name, without its path."""
        labels = {"labels": list(self._labels)} if self._labels else {}
        return {"files from": self._folder.resolve().name, **labels}

    def check(self, cases: Sequence[CaseFiles], problems: Problems) -> None:
        """Note the files that cannot be used, and find out whether any of them is a mask."""
        stored = [files for case in cases if (files := self._files_of(case))]
        if not stored:
            problems.append(f"{self._folder} holds no result named like a case.")
        self._has_masks = any(files.mask for files in stored)
        for files in stored:
            with problems.collect():
                marked = files.on(files.read_volume())
                problems += find_faults_of_curves(files.curves, marked) if files.curves else []

    def answer(self, files: CaseFiles, volume: Volume, _progress: Progress) -> Answer:
        """The stored mask and curves. A case without a file counts as nothing found."""
        stored = self._files_of(files)
        marked = stored.on(volume) if stored else Case(volume, None, ())
        mask = np.zeros(volume.voxels.shape, np.uint8) if marked.mask is None else marked.mask
        if marked.centrelines_ras is None:
            # A tool that gives only masks gets the curves and tips that our own methods would.
            grid = to_working_grid(volume, _FITTING_VOXEL_MM)
            instruments = fit_instruments(grid, resample_mask(volume.with_voxels(mask), grid))
        else:
            instruments = tuple(
                Instrument(resample(line_ras, 1.0), np.nan, np.nan, label)
                for label, line_ras in enumerate(marked.centrelines_ras, start=1)
            )
        result = Result(mask, volume.ijk_to_ras, instruments, {})
        return Answer(result, has_mask=self._has_masks, note="" if stored else NO_FILE)

    def _files_of(self, case: CaseFiles) -> CaseFiles | None:
        # `segment` names its results after the image, which in nnU-Net's layout ends in _0000.
        for name in (case.name, case_name(case.volume))[: 2 if case.frame is None else 1]:
            mask, curves = (p if p.exists() else None for p in truth_paths(self._folder, name))
            if not (mask or curves):
                mask = self._label_maps.get(name)
            if mask or curves:
                legend = replace(case.legend, labels=self._labels or case.legend.labels)
                return replace(case, mask=mask, curves=curves, legend=legend)
        return None
