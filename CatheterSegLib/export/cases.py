"""Writes a data set anew from its voxels and its truth, so that no header field comes along."""

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from ..annotation.truth import draft_of_truth
from ..core.case import Case
from ..core.curves import nearest_curve, resample
from ..core.stretches import is_beside
from ..core.volume import nonzero_kji
from ..dataset import Dataset
from ..dataset.groups import GROUPS_FILE
from ..io.cases import CaseFiles
from ..io.tables import write_table
from ..preprocessing.intensity import as_numbers
from ..utils.errors import CatheterSegError, InputError
from ..utils.progress import Progress, silent
from . import nifti

# Of the cosine between two axes. Neither ITK's NIfTI nor DICOM can hold more.
_MAX_SHEAR = 1e-4


def export_cases(cases: Dataset, folder: Path, kind: str, progress: Progress = silent) -> None:
    """Write labelled cases for another tool. A case with curves alone gets a mask along them.

    Args:
        cases: From `read_dataset`. Their names are kept, and their groups become numbers.
        folder: A new or empty one. Its `groups.csv` is written last.
        kind: "nnunet", "nifti" or "dicom-seg".
        progress: Called with the fraction that is done, and the name of the step.

    Raises:
        InputError: The folder holds files, two names clash, or a volume's grid is sheared.
        CatheterSegError: DICOM SEG is asked for, and highdicom is not installed.
    """
    write = _writer(kind)
    if folder.exists() and any(folder.iterdir()):
        raise InputError(f"{folder} is not empty. Choose a new folder for the export.")
    public = _with_public_names(cases)
    for index, files in enumerate(public):
        progress(index / len(public), "Exporting")
        write(_with_mask(files), files, folder)
    if kind == "nnunet":
        nifti.write_nnunet_index(public, folder)
    write_table([{"case": each.name, "group": each.group} for each in public], folder / GROUPS_FILE)


def _writer(kind: str) -> Callable[[Case, CaseFiles, Path], None]:
    if kind == "dicom-seg":
        if find_spec("highdicom") is None:
            raise CatheterSegError(
                "DICOM SEG needs highdicom: pip install 'catheterseg[dicom-seg]'."
            )
        from .dicom_seg import DicomWriter

        return DicomWriter().write_case
    if kind not in (writers := {"nnunet": nifti.write_nnunet_case, "nifti": nifti.write_case}):
        raise InputError(f"There is no format '{kind}'. Choose nnunet, nifti or dicom-seg.")
    return writers[kind]


def _with_public_names(cases: Dataset) -> Dataset:
    """A group is often named after its patient."""
    numbers = {group: n for n, group in enumerate(dict.fromkeys(c.group for c in cases), start=1)}
    public = tuple(
        replace(
            case, name=re.sub(r"[^\w-]", "_", case.name), group=f"group_{numbers[case.group]:04}"
        )
        for case in cases
    )
    name, count = Counter(case.name.casefold() for case in public).most_common(1)[0]
    if count > 1:
        raise InputError(f"{count} cases would be exported as '{name}'. Rename one.")
    return public


def _with_mask(files: CaseFiles) -> Case:
    case = files.read()
    axes = case.volume.steps_ras / case.volume.spacing_kji_mm[:, None]
    if not np.allclose(axes @ axes.T, np.eye(3), rtol=0, atol=_MAX_SHEAR):
        raise InputError(f"{files.volume} has a sheared grid. Resample it, and export again.")
    mask = draft_of_truth(case).as_result().mask if case.mask is None else _seen_mask(case)
    return replace(case, volume=case.volume.with_voxels(as_numbers(case.volume.voxels)), mask=mask)


def _seen_mask(case: Case) -> np.ndarray:
    """Without the voxels of unseen stretches: a bridged instrument's are another frame's."""
    mask = np.array(case.mask)
    if case.unseen_mm:
        marked_kji = nonzero_kji(mask)
        marked_ras = case.volume.to_ras(marked_kji)
        lines_ras = [resample(line, 1.0) for line in case.centrelines_ras or ()]
        owners = nearest_curve(marked_ras, lines_ras)[0]
        for index, stretches in case.unseen_mm.items():
            is_unseen = (owners == index) & is_beside(marked_ras, lines_ras[index], stretches)
            mask[tuple(marked_kji[is_unseen].T)] = 0
    return mask
