"""How far what is on show can be trusted."""

from enum import StrEnum
from time import monotonic
from zlib import crc32

import slicer

from ..annotation.draft import Draft
from ..core.result import Instrument
from ..inference.search import is_only_hinted
from .inputs import has_image
from .nodes import Node

STALE_AFTER_S = 2.0


class Status(StrEnum):
    """Of one instrument, in the frame on show."""

    SEEN = "seen"
    EDITED = "edited"
    """A user has drawn, corrected or labelled it."""
    OUT_OF_VIEW = "out of view"
    DOUBTFUL = "doubtful tip"
    HINTED = "hinted"
    """It would have been rejected without the hint."""
    BRIDGED = "bridged"
    LOST = "lost"
    STALE = "stale"


def status_of(instrument: Instrument, draft: Draft) -> Status:
    """The gravest that applies, as far as the draft can tell."""
    is_users = instrument.label in draft.corrected_labels or not draft.provenance
    applies = {
        Status.BRIDGED: instrument.is_bridged,
        Status.HINTED: not is_users and is_only_hinted(instrument, draft.provenance),
        Status.OUT_OF_VIEW: instrument.tip_is_out_of_view,
        Status.DOUBTFUL: instrument.is_tip_doubtful,
        Status.EDITED: is_users,
    }
    return next((status for status, is_so in applies.items() if is_so), Status.SEEN)


class Snapshot:
    """When a volume was taken for segmenting, and enough to tell whether it has changed since."""

    def __init__(self, volume_node: Node) -> None:
        self._node, self._time_s = volume_node, monotonic()
        self._checksum = self._take_checksum()

    @property
    def age_s(self) -> float:
        """Since it was taken."""
        return monotonic() - self._time_s

    @property
    def is_on_show(self) -> bool:
        """Whether the volume still holds the same echo."""
        return self._checksum == self._take_checksum()

    def _take_checksum(self) -> int | None:
        if not has_image(self._node):
            return None
        return crc32(slicer.util.arrayFromVolume(self._node)[::3, ::3, ::3].tobytes())
