"""What a method made of the cases of a folder. All readers share it."""

import json
import zlib
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ..core.volume import Volume
from ..io.atomic import write_json
from ..io.cases import REVIEW_FOLDER, truth_names
from ..io.results import write_result
from ..utils.errors import InputError
from .doubt import rate_doubt
from .draft import Draft
from .draft_files import read_drafts, write_drafts


class Rating(NamedTuple):
    """What a list of cases needs to know of a prediction."""

    request: str
    confidence: float
    """Of its best instrument or candidate. In a cine loop, of the frame where that is least."""
    doubt: float


class Predictions:
    """A `request` is any text that changes with the method, its model and its settings."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder / REVIEW_FOLDER / "predictions"

    def write(
        self, name: str, drafts: Sequence[Draft], volumes: Sequence[Volume], request: str
    ) -> None:
        """Keep a prediction, in the place of any earlier one."""
        notes = {"request": request, "voxels": _checksum(volumes)}
        write_drafts(drafts, self._folder / f"{name}.draft.json", notes)
        confidence = min(
            max((each.confidence for each in (*draft.instruments, *draft.candidates)), default=0)
            for draft in drafts
        )
        rating = Rating(request, float(confidence), max(rate_doubt(drafts)))
        write_json(rating._asdict(), self._folder / f"{name}.rating.json")
        for draft, each in zip(drafts, truth_names(name, len(drafts)), strict=True):
            with suppress(InputError):  # someone has edited these copies, so they stay
                write_result(draft.as_result(), (self._folder / each).parent, Path(each).name)

    def read(self, name: str, volumes: Sequence[Volume], request: str | None) -> list[Draft] | None:
        """The prediction, if it was made of these voxels by this request. `None` takes any."""
        try:
            drafts, notes = read_drafts(self._folder / f"{name}.draft.json", volumes)
        except (FileNotFoundError, InputError):  # it can be made again
            return None
        is_current = request is None or notes == {"request": request, "voxels": _checksum(volumes)}
        return drafts if is_current else None

    def rating(self, name: str) -> Rating | None:
        """Of the latest prediction, whatever its request was."""
        try:
            return Rating(**json.loads((self._folder / f"{name}.rating.json").read_bytes()))
        except (FileNotFoundError, TypeError, ValueError):
            return None


def _checksum(volumes: Sequence[Volume]) -> list[int]:
    return [zlib.crc32(np.ascontiguousarray(volume.voxels).data) for volume in volumes]
