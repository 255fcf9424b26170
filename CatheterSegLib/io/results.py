"""A result on disk: its mask, its curves, and `NAME.json` with the measurements."""

import json
from contextlib import ExitStack
from hashlib import sha256
from pathlib import Path
from typing import Any

from ..core.result import Instrument, Result
from ..core.volume import Volume
from ..utils.errors import InputError
from .atomic import atomically, write_json
from .cases import originals_path, truth_paths
from .coordinates import swap_lps_ras
from .markups import write_curves
from .segmentations import write_segmentation

FORMAT_VERSION = 1


def write_result(result: Result, folder: str | Path, name: str) -> None:
    """Write `NAME.seg.nrrd`, `NAME.mrk.json` and `NAME.json`, replacing only an unedited result."""
    check_replaceable(Path(folder), name)
    paths = _paths(Path(folder), name)
    with ExitStack() as stack:
        mask, curves, record = (stack.enter_context(atomically(path)) for path in paths)
        labels = [instrument.label for instrument in result.instruments]
        write_segmentation(Volume(result.mask, result.ijk_to_ras), labels, mask)
        write_curves([each.centreline_ras for each in result.instruments], curves, labels)
        content = {
            "format_version": FORMAT_VERSION,
            "instruments": [_measurements(each) for each in result.instruments],
            **result.provenance,
            "sha256": {"mask": _digest(mask), "curves": _digest(curves)},
        }
        write_json(content, record)
        # The record is put in place first. If the run ended just then, an old mask beside it
        # would pass for a user's correction.
        for path in paths[:2]:
            path.unlink(missing_ok=True)


def check_replaceable(folder: Path, name: str) -> None:
    """Results share their names with ground truth, and people correct them. Neither may be lost."""
    if originals_path(folder, name).exists():  # a result that was accepted as it is, too
        raise InputError(f"'{name}' in {folder} is a reviewed case. Choose another output folder.")
    for path in sorted(set(_paths(folder, name)) - _unedited(folder, name), reverse=True):
        if path.exists():
            raise InputError(
                f"{path} is not an unedited CatheterSeg result, so it was left as it is. "
                "Choose another output folder."
            )


def is_finished(folder: Path, name: str) -> bool:
    """Whether all of a result is there. A user may have corrected it since."""
    paths = _paths(folder, name)
    return paths[-1] in _unedited(folder, name) and all(path.exists() for path in paths)


def read_record(folder: Path, name: str) -> dict[str, Any]:
    """`NAME.json`, or nothing if there is no such result."""
    try:
        record = json.loads(_paths(folder, name)[-1].read_bytes())
        return record if {"mask", "curves"} <= record["sha256"].keys() else {}
    except (AttributeError, FileNotFoundError, KeyError, TypeError, ValueError):
        return {}


def _unedited(folder: Path, name: str) -> set[Path]:
    mask, curves, record = _paths(folder, name)
    if not (digests := read_record(folder, name).get("sha256")):
        return set()
    ours = {mask: digests["mask"], curves: digests["curves"]}
    return {record, *(p for p, digest in ours.items() if p.exists() and _digest(p) == digest)}


def _paths(folder: Path, name: str) -> tuple[Path, Path, Path]:
    return *truth_paths(folder, name), folder / f"{name}.json"


def _digest(path: Path) -> str:
    return sha256(path.read_bytes()).hexdigest()


def _measurements(instrument: Instrument) -> dict[str, object]:
    return {
        "label": instrument.label,
        "tip_lps": swap_lps_ras(instrument.tip_ras).round(3).tolist(),
        "length_mm": round(instrument.length_mm, 2),
        "radius_mm": round(instrument.radius_mm, 2),
        "confidence": round(instrument.confidence, 3),
        "is_bridged": instrument.is_bridged,
    }
