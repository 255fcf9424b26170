"""Which files make up each case: in our layout, or in nnU-Net's raw one."""

import json
import re
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np

from ..io.cases import CURVES_SUFFIX, MASK_SUFFIX, CaseFiles, case_name, volumes_in
from ..io.labels import Legend, Segment
from ..utils.errors import InputError, about
from .problems import Problems

_NNUNET_INDEX = "dataset.json"
_NNUNET_LABELS = {"imagesTr": "labelsTr", "imagesTs": "labelsTs"}


def root_of(folder: Path) -> Path:
    """nnU-Net's `imagesTr` or `imagesTs` stands for that part of the data set above it."""
    return folder.parent if folder.name in _NNUNET_LABELS else folder


def list_cases(folder: Path, wanted: tuple[str, ...], problems: Problems) -> list[CaseFiles]:
    """`wanted` names the segments that are instruments."""
    if not folder.is_dir():
        raise InputError(f"There is no folder {folder}.")
    images = folder if folder.name in _NNUNET_LABELS else folder / "imagesTr"
    if images.is_dir():
        cases, truths = _nnunet_cases(images, wanted, problems)
    else:
        found = (case for path in volumes_in(folder) for case in CaseFiles.all_in(path))
        cases = [replace(case, legend=Legend(wanted)) for case in found]
        truths = [p for end in (MASK_SUFFIX, CURVES_SUFFIX) for p in folder.glob(f"[!.]*{end}")]
    if not cases:
        raise InputError(f"{folder} is not a folder of NRRD, NIfTI or MetaImage volumes.")
    paired = {path for case in cases for path in (case.mask, case.curves)}
    problems += [f"{path} belongs to no volume." for path in sorted(set(truths) - paired)]
    for name, copies in Counter(case.name.lower() for case in cases).items():
        if copies > 1:
            problems.append(f"{copies} volumes are named '{name}'. Keep one, or rename them.")
    return cases


def _nnunet_cases(
    images: Path, wanted: tuple[str, ...], problems: Problems
) -> tuple[list[CaseFiles], list[Path]]:
    labels = images.parent / _NNUNET_LABELS[images.name]
    truths = volumes_in(labels) if labels.is_dir() else []
    masks = {case_name(path): path for path in truths}
    legend, cases = _nnunet_legend(images.parent / _NNUNET_INDEX, wanted), []
    for path in volumes_in(images):
        if match := re.fullmatch(r"(.+)_0000", case_name(path)):
            name = match[1]
            cases.append(CaseFiles(name, path, masks.get(name), None, legend, group=name))
        else:
            problems.append(f"{path} is not named NAME_0000. Only one channel can be used.")
    return cases, truths


def _nnunet_legend(path: Path, wanted: tuple[str, ...]) -> Legend:
    try:
        labels = json.loads(path.read_bytes())["labels"]
        if all(key.isdecimal() for key in labels):  # nnU-Net 1 lists them the other way round
            labels = {name: value for value, name in labels.items()}
        # Voxels marked "ignore" get no class, so a file that has any is refused.
        segments = tuple(
            Segment(name, value)
            for name, values in labels.items()
            for value in np.array(values, int, ndmin=1).tolist()
            if value and name != "ignore"
        )
    except (AttributeError, KeyError, OSError, OverflowError, TypeError, ValueError) as error:
        raise InputError(f"{path} is missing, or does not list nnU-Net's labels.") from error
    legend = Legend(wanted, segments)
    with about(path):
        legend.instruments_among(list(segments))
    return legend
