"""A result on disk: its mask, its curves, and `NAME.json` with the measurements."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np

from ..core.curves import nearest_curve, resample
from ..core.result import INSTRUMENT_NAME, Instrument, Result
from ..core.stretches import merge
from ..core.volume import Volume, nonzero_kji
from ..utils.errors import InputError
from .atomic import replacing_together, write_json
from .cases import truth_paths
from .coordinates import swap_lps_ras
from .digests import check_unedited, find_edited, hash_file
from .images import ImageFile
from .labels import LabelFile, Legend
from .markups import Curve, MarkupsFile, write_markups
from .segmentations import write_segmentation
from .verdicts import is_reviewed

FORMAT_VERSION = 1


def write_result(result: Result, folder: str | Path, name: str) -> None:
    """Write `NAME.seg.nrrd`, `NAME.mrk.json` and `NAME.json`.

    Args:
        result: What `segment` or a `Tracker` returned.
        folder: Where to write. It is made if need be.
        name: The files' name, without a suffix.

    Raises:
        InputError: Files of that name exist, and are not an unedited result of the same input.
    """
    folder = Path(folder)
    *others, record_path = paths = _paths(folder, name)
    with replacing_together(record_path, others) as drafts:
        check_replaceable(folder, name)
        check_same_input(folder, name, result.provenance)
        mask, curves, record = (drafts / path.name for path in paths)
        labels = [instrument.label for instrument in result.instruments]
        write_segmentation(Volume(result.mask, result.ijk_to_ras), labels, mask)
        write_markups(list(map(Curve.of, result.instruments)), curves)
        content = {
            "format_version": FORMAT_VERSION,
            "instruments": [_measurements(each) for each in result.instruments],
            **result.provenance,
            "sha256": {"mask": hash_file(mask), "curves": hash_file(curves)},
        }
        write_json(content, record)


def read_result(folder: Path, name: str, volume: Volume) -> Result:
    """A finished result of `volume`, with any corrections that a user has made to its files."""
    record, (mask_path, curves_path, _) = read_record(folder, name), _paths(folder, name)
    measured = {each["label"]: each for each in record["instruments"]}
    curves = [curve for curve in MarkupsFile(curves_path).curves if len(curve.points_ras) > 1]
    names = [INSTRUMENT_NAME.fullmatch(curve.markup.get("name", "")) for curve in curves]
    named = [int(match[1]) if match else 0 for match in names]
    unused = (label for label in count(1) if label not in (*measured, *named))
    labels = [n if n and n not in named[:i] else next(unused) for i, n in enumerate(named)]
    instruments = tuple(
        _instrument(c, n, measured.get(n)) for c, n in zip(curves, labels, strict=True)
    )
    if is_corrected := bool(find_edited(_recorded_digests(folder, name))):
        mask = _label_by_curves(mask_path, instruments, volume)
    else:
        (mask,) = ImageFile(mask_path).read_layers()
    return Result(mask, volume.ijk_to_ras, instruments, record | {"is_corrected": is_corrected})


def _label_by_curves(path: Path, instruments: Sequence[Instrument], volume: Volume) -> np.ndarray:
    """An editor may have cropped the mask and renumbered its segments."""
    mask = LabelFile(path, Legend(takes_every_label=True)).mask_on(volume)
    marked_kji, lines_ras = nonzero_kji(mask), [each.centreline_ras for each in instruments]
    nearest = nearest_curve(volume.to_ras(marked_kji), lines_ras)[0] if lines_ras else -1
    mask[tuple(marked_kji.T)] = np.array([*(each.label for each in instruments), 0])[nearest]
    return mask


def hash_result(folder: Path, name: str) -> str:
    """Text that changes with any of a finished result's files."""
    return "".join(map(hash_file, _paths(folder, name)))


def _instrument(curve: Curve, label: int, measured: Mapping[str, Any] | None) -> Instrument:
    """What a user drew is sure, and a tip that they moved has no confidence."""
    line_ras, unseen_mm = resample(curve.points_ras, 1.0), merge(curve.unseen_mm + curve.gaps_mm)
    drawn = Instrument(line_ras, 0.0, 1.0, label, False, unseen_mm, curve.tip_is_out_of_view)
    if not measured:
        return drawn
    is_same_tip = np.allclose(swap_lps_ras(drawn.tip_ras), measured["tip_lps"], atol=0.01)
    return replace(
        drawn,
        radius_mm=measured["radius_mm"],
        confidence=measured["confidence"],
        is_bridged=is_same_tip and measured.get("is_bridged", False),
        tip_confidence=measured.get("tip_confidence") if is_same_tip else None,
    )


def check_replaceable(folder: Path, name: str) -> None:
    """Refuse to replace ground truth, which shares a result's names, or a corrected result."""
    if _is_reviewed(folder, name):  # a result that was accepted as it is, too
        raise InputError(f"'{name}' in {folder} is a reviewed case. Choose another output folder.")
    check_unedited(_recorded_digests(folder, name), "result")


def is_unreviewed(folder: Path, name: str) -> bool:
    """Whether the files of this name are a result that nobody has corrected or accepted."""
    digests = _recorded_digests(folder, name)
    present = [path for path in truth_paths(folder, name) if path.exists()]
    is_unedited = all(digests[path] and hash_file(path) == digests[path] for path in present)
    return bool(present) and is_unedited and not _is_reviewed(folder, name)


def check_same_input(folder: Path, name: str, provenance: Mapping[str, Any]) -> None:
    """Refuse to replace the result of another recording. Scanners reuse names."""
    record = read_record(folder, name)
    for key in ("input_sha256", "frame_sha256"):
        if key in record and key in provenance and record[key] != provenance[key]:
            raise InputError(
                f"{folder} holds results of another '{name}'. "
                "Choose another output folder, or delete them."
            )


def is_finished(folder: Path, name: str) -> bool:
    """Whether all of a result is there. A user may have corrected it since."""
    return bool(read_record(folder, name)) and all(path.exists() for path in _paths(folder, name))


def is_made_with(folder: Path, name: str, provenance: Mapping[str, Any], volume: Volume) -> bool:
    """Whether a finished result has this method, model and settings, and this volume's grid."""
    if _pick_choices(read_record(folder, name)) != _pick_choices(provenance):
        return False
    mask = _paths(folder, name)[0]
    if mask in find_edited(_recorded_digests(folder, name)):  # Slicer crops it as it saves
        return True
    return np.allclose(ImageFile(mask).ijk_to_ras, volume.ijk_to_ras, rtol=0, atol=1e-4)


def read_record(folder: Path, name: str) -> dict[str, Any]:
    """`NAME.json`, or nothing if there is no such result."""
    try:
        record = json.loads(_paths(folder, name)[-1].read_bytes())
        return record if {"mask", "curves"} <= record["sha256"].keys() else {}
    except (AttributeError, FileNotFoundError, KeyError, TypeError, ValueError):
        return {}


def _pick_choices(provenance: Mapping[str, Any]) -> dict[str, Any]:
    """Not the device: a batch may go on with another. A setting of `None` is one not made."""
    choices = {key: provenance.get(key) for key in ("method", "model", "reconstruction_sha256")}
    choices |= provenance.get("settings", {})
    return {key: value for key, value in choices.items() if key != "device" and value is not None}


def _is_reviewed(folder: Path, name: str) -> bool:
    """The verdict on a frame is its recording's."""
    parent = (folder / name).parent
    is_frame = Path(name).name.startswith("frame_")
    return is_reviewed(folder, name) or (is_frame and is_reviewed(parent.parent, parent.name))


def _recorded_digests(folder: Path, name: str) -> dict[Path, str | None]:
    mask, curves, _ = paths = _paths(folder, name)
    if not (digests := read_record(folder, name).get("sha256")):
        return dict.fromkeys(paths)
    return {mask: digests["mask"], curves: digests["curves"]}


def _paths(folder: Path, name: str) -> tuple[Path, Path, Path]:
    return *truth_paths(folder, name), folder / f"{name}.json"


def _measurements(instrument: Instrument) -> dict[str, object]:
    return {
        "label": instrument.label,
        "tip_lps": swap_lps_ras(instrument.tip_ras).round(3).tolist(),
        "length_mm": round(instrument.length_mm, 2),
        "radius_mm": round(instrument.radius_mm, 2),
        "confidence": round(instrument.confidence, 3),
        "tip_confidence": instrument.tip_confidence and round(instrument.tip_confidence, 3),
        "is_bridged": instrument.is_bridged,
        "unseen_mm": instrument.unseen_mm,
    }
