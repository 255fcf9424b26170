"""A draft in one file, so that it is saved whole or not at all."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np

from ..core.volume import Volume
from ..io.atomic import write_json
from ..utils.errors import InputError
from .draft import Draft, is_same
from .records import bounds_lps, from_record, to_record


def write_draft(draft: Draft, path: Path) -> None:
    """Write the record of a draft, with each instrument's voxels as flat indices."""
    record = to_record(draft)
    for entry, trace in zip(record["instruments"], draft.traces, strict=True):
        entry["voxels"] = np.ravel_multi_index(tuple(trace.voxels_kji.T), draft.shape).tolist()
    write_json({**record, "shape": draft.shape}, path)


def read_draft(path: Path, volume: Volume) -> Draft:
    """Read a draft. Raises an `InputError` if it is damaged, or is another volume's."""
    try:
        record = json.loads(path.read_bytes())
        draft = from_record(record, volume)
        fits = tuple(record["shape"]) == draft.shape
        if not (fits and is_same(record["bounds_lps"], bounds_lps(volume))):
            raise InputError("It was made for another volume.")
        return draft.with_traces(
            replace(trace, voxels_kji=_voxels_kji(entry["voxels"], draft.shape))
            for trace, entry in zip(draft.traces, record["instruments"], strict=True)
        )
    except (KeyError, TypeError, ValueError) as error:
        cause = error if isinstance(error, InputError) else "It is damaged."
        raise InputError(f"Cannot use {path}. {cause} Move it away to start afresh.") from error


def _voxels_kji(flat: list[int], shape: tuple[int, ...]) -> np.ndarray:
    return np.column_stack(np.unravel_index(np.array(flat, int), shape))
