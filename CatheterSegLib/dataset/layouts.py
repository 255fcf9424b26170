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


def list_cases(folder: Path, legend: Legend, problems: Problems) -> list[CaseFiles]:
    """The cases in a folder, unchecked. `legend` holds what the user said of the instruments."""
    if not folder.is_dir():
        raise InputError(f"There is no folder {folder}.")
    images = folder if folder.name in _NNUNET_LABELS else folder / "imagesTr"
    if images.is_dir():
        cases, truths = _nnunet_cases(images, legend, problems)
    else:
        found = (case for path in volumes_in(folder) for case in CaseFiles.all_in(path))
        cases = [replace(case, legend=legend) for case in found]
        ends = (MASK_SUFFIX, CURVES_SUFFIX)
        truths = [path for path in folder.glob("[!.]*") if path.name.lower().endswith(ends)]
    if not cases:
        raise InputError(f"{folder} is not a folder of NRRD, NIfTI or MetaImage volumes.")
    paired = {str(path).casefold() for case in cases for path in (case.mask, case.curves) if path}
    problems += [
        f"{path} belongs to no volume. Check its name, capitals too."
        for path in sorted(truths)
        if str(path).casefold() not in paired
    ]
    for name, copies in Counter(case.name.lower() for case in cases).items():
        if copies > 1:
            problems.append(f"{copies} volumes are named '{name}'. Keep one, or rename them.")
    return cases


def _nnunet_cases(
    images: Path, legend: Legend, problems: Problems
) -> tuple[list[CaseFiles], list[Path]]:
    labels = images.parent / _NNUNET_LABELS[images.name]
    truths = volumes_in(labels) if labels.is_dir() else []
    masks = {case_name(path): path for path in truths}
    legend, cases = _nnunet_legend(images.parent / _NNUNET_INDEX, legend), []
    for path in volumes_in(images):
        if match := re.fullmatch(r"(.+)_0000", case_name(path)):
            name = match[1]
            cases.append(CaseFiles(name, path, masks.get(name), None, legend, group=name))
        else:
            problems.append(f"{path} is not named NAME_0000. Only one channel can be used.")
    return cases, truths


def _nnunet_legend(path: Path, legend: Legend) -> Legend:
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
    if not legend.labels:
        with about(path):
            legend.instruments_among(list(segments))
    return replace(legend, segments=segments)
