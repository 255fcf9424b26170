"""Reads a whole folder before any work starts, and lists all that is wrong with it."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import replace
from hashlib import sha256
from pathlib import Path

import numpy as np

from ..core.case import Case
from ..core.curves import nearest_curve, resample
from ..io.cases import CaseFiles, case_name
from ..io.labels import LabelFile, Legend, fraction_inside
from ..io.markups import MarkupsFile
from ..io.results import is_unreviewed
from ..io.source import is_default_grid
from ..io.verdicts import is_half_written
from ..preprocessing.grid import GridPlan
from ..utils.errors import InputError, about
from ..utils.progress import Progress, silent
from .groups import assign_groups, find_groups_file
from .layouts import list_cases, root_of
from .likeness import Look, group_like_frames
from .problems import Problems

Dataset = tuple[CaseFiles, ...]
"""Cases that passed the checks, each with its group and its fingerprint."""

# The echo of a long, thick catheter fills about 4 mL.
LARGEST_INSTRUMENT_ML = 15.0
FARTHEST_FROM_CURVE_MM = 6.0

logger = logging.getLogger(__name__)


def read_dataset(
    folder: str | Path,
    *,
    segments: Sequence[str] = (),
    labels: Sequence[int] = (),
    skip_unlabelled: bool = False,
    progress: Progress = silent,
) -> Dataset:
    """Find the labelled cases in a folder, and check all of them.

    Args:
        folder: Volumes with their truth beside them, or a data set in nnU-Net's raw layout.
        segments: The segments that are instruments, if other things are labelled too.
        labels: The same by value, for label maps that do not name their segments.
        skip_unlabelled: Whether to leave out volumes without truth, instead of refusing them.
        progress: Called as the cases are read.

    Returns:
        The cases, each with its group.

    Raises:
        InputError: Something is wrong with the folder. The message lists every problem.
    """
    folder, problems = Path(folder), Problems()
    cases = list_cases(folder, Legend(tuple(segments), labels=tuple(labels)), problems)
    cases = _without_unreviewed(cases, skip_unlabelled, problems)
    if skip_unlabelled and not (cases := [case for case in cases if case.mask or case.curves]):
        raise InputError(f"No volume in {folder} has a mask or curves.")
    if groups_path := find_groups_file(root_of(folder)):
        with problems.collect():
            cases = assign_groups(cases, groups_path, problems)
    checked, looks, unscaled = [], [], []
    for index, files in enumerate(cases):
        progress(index / len(cases), "Checking the cases")
        if not (files.mask or files.curves):
            problems.append(f"{files.volume} has no mask and no curves. Label it, or move it away.")
        with problems.collect():
            volume = files.read_volume()
            with problems.collect(), about(files.volume):
                GridPlan(volume, voxel_mm=1.0)  # refuses what `segment` would
            problems += _faults_of_truth(files, case := files.on(volume))
            checked.append(_describe(files, case))
            looks.append(Look.of(volume))
            unscaled += [files.volume] if is_default_grid(volume.ijk_to_ras) else []
    problems += _mistaken_segments(checked)
    problems.refuse(folder)
    if unscaled:
        logger.warning(
            "%d case(s), such as %s, state voxels of exactly 1 mm. If that is only a default, "
            "all their distances are wrong: save them with their true spacing.",
            len(unscaled),
            unscaled[0],
        )
    return tuple(checked if groups_path else group_like_frames(checked, looks))


def fingerprint(voxels: np.ndarray) -> str:
    """The same whatever the file's format, scalar type and order of axes. It reveals nothing."""
    bits = np.ascontiguousarray(voxels, np.float32).view(np.uint32)
    # Whole numbers add up alike in any order. Squared, they wrap around and so mix well.
    mixed = np.square(bits + np.uint64(0x9E3779B97F4A7C15))
    profiles = [mixed.sum(axis=others) for others in ((1, 2), (0, 2), (0, 1))]
    either_way = sorted(min(each.tobytes(), each[::-1].tobytes()) for each in profiles)
    return sha256(b"".join(either_way)).hexdigest()[:20]


def find_faults_of_curves(path: Path, case: Case) -> Iterator[str]:
    """Say what is wrong with the curves of a case, which were read from `path`."""
    has_points = not case.centrelines_ras and b'"position"' in path.read_bytes()
    if has_points and not MarkupsFile(path).says_none:
        yield f"{path} holds points or lines but no curve. Trace the instrument as an open curve."
    for number, line_ras in enumerate(case.centrelines_ras or (), start=1):
        if len(np.unique(line_ras, axis=0)) < 2:
            yield f"{path}: curve {number} needs at least two points."
        elif fraction_inside(resample(line_ras, 1.0), case.volume) < 0.5:
            yield f"{path}: curve {number} lies mostly outside its image. Is LPS taken for RAS?"


def _without_unreviewed(
    cases: list[CaseFiles], skip_unlabelled: bool, problems: Problems
) -> list[CaseFiles]:
    """A result has the names of truth, but a method that is judged by one only meets itself."""
    problems += [
        f"A verdict on {path} was cut short. Start a review, which finishes it."
        for path in dict.fromkeys(case.volume for case in cases)
        if is_half_written(path.parent, case_name(path))
    ]
    trusted = [case for case in cases if not is_unreviewed(case.volume.parent, case.name)]
    if not (skip_unlabelled and any(case.mask or case.curves for case in trusted)):
        names = {case.name for case in trusted}
        Problems(
            f"'{case.name}' has a result that nobody has reviewed, and that is no truth. "
            "Accept or correct it in a review, or move it away."
            for case in cases
            if case.name not in names
        ).refuse(cases[0].volume.parent)
    return trusted


def _describe(files: CaseFiles, case: Case) -> CaseFiles:
    marked = np.empty(0) if case.mask is None else np.flatnonzero(case.mask)
    truth = b"".join(part.tobytes() for part in (marked, *(case.centrelines_ras or ())))
    if case.unseen_mm or case.tips_out_of_view:
        truth += repr((case.unseen_mm, sorted(case.tips_out_of_view))).encode()
    return replace(
        files,
        fingerprint=fingerprint(case.volume.voxels),
        truth_digest=sha256(truth).hexdigest(),
        has_instrument=bool(truth),
    )


def _faults_of_truth(files: CaseFiles, case: Case) -> Iterator[str]:
    curve_faults = list(find_faults_of_curves(files.curves, case)) if files.curves else []
    yield from curve_faults
    if case.mask is None:
        return
    marked_kji = np.argwhere(case.mask)
    voxel_ml = abs(np.linalg.det(case.volume.steps_ras)) / 1000
    largest_ml = voxel_ml * np.bincount(case.mask[tuple(marked_kji.T)], minlength=1).max()
    if largest_ml > LARGEST_INSTRUMENT_ML:
        yield f"{files.mask} marks {largest_ml:.0f} mL as one instrument. Is that anatomy?"
    if case.centrelines_ras is None or curve_faults:
        return
    if not (len(marked_kji) or any(_is_seen(case, n) for n in range(len(case.centrelines_ras)))):
        return
    if not _agree(case.volume.to_ras(marked_kji), case.centrelines_ras):
        yield f"{files.mask} and {files.curves} do not mark the same instruments."


def _is_seen(case: Case, index: int) -> bool:
    """A curve that is unseen from end to end has no mask."""
    return len(case.seen_points_ras(index, step_mm=1.0)) > 2


def _agree(marked_ras: np.ndarray, lines_ras: Sequence[np.ndarray]) -> bool:
    if not (len(marked_ras) and lines_ras):
        return False
    lines_ras = [resample(line, 1.0) for line in lines_ras]
    return bool(np.median(nearest_curve(marked_ras, lines_ras)[1]) <= FARTHEST_FROM_CURVE_MM)


def _mistaken_segments(cases: Sequence[CaseFiles]) -> Iterator[str]:
    """A file's only segment is taken as the instrument, unless other files show that it is not."""
    taken, passed_over, by_value = {}, set(), []
    for case in cases:
        if case.mask and (case.legend.labels or not case.legend.segments):
            file = LabelFile(case.mask, case.legend)
            by_value += [] if file.is_named else [file]
            taken[case.mask] = {segment.name for segment in file.instruments}
            passed_over |= {segment.name for segment in file.segments} - taken[case.mask]
    if any(file.segments for file in by_value) and not any(file.instruments for file in by_value):
        yield "No mask holds the value that --label gives. For --results, use --result-label."
    for path, names in taken.items():
        for name in names & passed_over:
            yield (
                f"{path} holds only '{name}', which is no instrument in other files. "
                "Add a segment named 'catheter', even if it stays empty."
            )
