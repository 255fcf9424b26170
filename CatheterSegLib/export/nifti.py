"""NIfTI files: in three plain folders, or in nnU-Net's raw layout."""

from pathlib import Path

import numpy as np

from ..core.case import Case
from ..dataset import Dataset
from ..dataset.splits import count_groups, folds
from ..io.atomic import write_json
from ..io.cases import CURVES_SUFFIX, CaseFiles, curves_of
from ..io.markups import write_markups
from ..io.volumes import write_volume

_SUFFIX = ".nii.gz"
_NNUNET_FOLDS = 5


def write_case(case: Case, files: CaseFiles, folder: Path) -> None:
    """The nth instrument has the label n. The curves keep the tips, and what is unseen."""
    write_volume(case.volume, folder / "images" / f"{files.name}{_SUFFIX}")
    labels = case.volume.with_voxels(np.asarray(case.mask))
    write_volume(labels, folder / "labels" / f"{files.name}{_SUFFIX}")
    if case.centrelines_ras is not None:
        write_markups(curves_of(case), folder / "curves" / f"{files.name}{CURVES_SUFFIX}")


def write_nnunet_case(case: Case, files: CaseFiles, folder: Path) -> None:
    """All instruments are one class, since their numbers mean nothing to a network."""
    write_volume(case.volume, folder / "imagesTr" / f"{files.name}_0000{_SUFFIX}")
    labels = case.volume.with_voxels((np.asarray(case.mask) > 0).astype(np.uint8))
    write_volume(labels, folder / "labelsTr" / f"{files.name}{_SUFFIX}")


def write_nnunet_index(cases: Dataset, folder: Path) -> None:
    """With folds by group: nnU-Net's own would put frames of one recording on both sides."""
    index = {
        "channel_names": {"0": "ultrasound"},
        "labels": {"background": 0, "catheter": 1},
        "numTraining": len(cases),
        "file_ending": _SUFFIX,
    }
    write_json(index, folder / "dataset.json")
    if (count := min(_NNUNET_FOLDS, count_groups(cases))) > 1:
        splits = [
            {"train": [case.name for case in training], "val": [case.name for case in held_out]}
            for training, held_out in folds(cases, count, seed=0)
        ]
        write_json(splits, folder / "splits_final.json")
