"""The drafts of a case, one for each frame, in one file that is saved whole or not at all."""

import json
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ..core.volume import Volume
from ..io.atomic import atomically
from ..utils.errors import InputError
from .draft import Draft, is_same
from .records import FORMAT_VERSION, Record, bounds_lps, check_version, from_record, to_record

Notes = dict[str, Any]
"""What the writer wants to know again, as JSON values."""


def write_drafts(drafts: Sequence[Draft], path: Path, notes: Notes | None = None) -> None:
    """Write the record of each frame, with each instrument's voxels as flat indices."""
    content = {"format_version": FORMAT_VERSION, "notes": notes or {}}
    with atomically(path) as file:  # not indented, which would take ten times as long
        file.write_text(json.dumps(content | {"frames": list(map(_record, drafts))}), "utf-8")


def read_drafts(path: Path, volumes: Sequence[Volume]) -> tuple[list[Draft], Notes]:
    """Read the drafts. Raises an `InputError` if they are damaged, or are another volume's."""
    try:
        check_version(content := json.loads(path.read_bytes()))
        records = content["frames"] if content["format_version"] > 1 else [content]
        if len(records) != len(volumes):
            raise InputError("It was made for another volume.")
        return list(map(_draft, records, volumes)), dict(content.get("notes", {}))
    except (KeyError, TypeError, ValueError) as error:
        cause = error if isinstance(error, InputError) else "It is damaged."
        raise InputError(f"Cannot use {path}. {cause} Move it away to start afresh.") from error


def _record(draft: Draft) -> Record:
    record = to_record(draft)
    for entry, trace in zip(record["instruments"], draft.traces, strict=True):
        entry["voxels"] = np.ravel_multi_index(tuple(trace.voxels_kji.T), draft.shape).tolist()
    return {**record, "shape": draft.shape}


def _draft(record: Record, volume: Volume) -> Draft:
    draft = from_record(record, volume)
    fits = tuple(record["shape"]) == draft.shape
    if not (fits and is_same(record["bounds_lps"], bounds_lps(volume))):
        raise InputError("It was made for another volume.")
    return draft.with_traces(
        replace(trace, voxels_kji=_voxels_kji(entry["voxels"], draft.shape))
        for trace, entry in zip(draft.traces, record["instruments"], strict=True)
    )


def _voxels_kji(flat: list[int], shape: tuple[int, ...]) -> np.ndarray:
    return np.column_stack(np.unravel_index(np.array(flat, int), shape))
