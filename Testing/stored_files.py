"""Where the files of earlier releases are, and what those releases saw in them."""

import json
from pathlib import Path

import numpy as np

FORMAT_1 = Path(__file__).parent / "Unit" / "format_1"
RELEASE_0_2 = FORMAT_1.with_name("release_0.2")
RELEASE_0_3 = FORMAT_1.with_name("release_0.3")
RELEASE_0_4 = FORMAT_1.with_name("release_0.4")
RELEASE_0_5 = FORMAT_1.with_name("release_0.5")


def as_it_was(name, release=RELEASE_0_2):
    return json.loads((release / "contents.json").read_bytes())[name]


def contents(draft):
    """All that a draft holds, as JSON values."""

    def described(instrument):
        numbers = [instrument.radius_mm, instrument.confidence, *instrument.tip_ras]
        return [instrument.label, *np.round(numbers, 2).tolist()]

    def spread(voxels_ras):
        """Not their indices, since Slicer flips a left-handed volume as it loads it."""
        return [len(voxels_ras), *np.r_[voxels_ras.mean(0), voxels_ras.std(0)].round(3).tolist()]

    return {
        "instruments": [described(each) for each in draft.instruments],
        "points_ras": [trace.points_ras.round(2).tolist() for trace in draft.traces],
        "candidates": [described(each) for each in draft.candidates],
        "mask": [spread(draft.grid.to_ras(trace.voxels_kji)) for trace in draft.traces],
        "corrected": sorted(draft.corrected_labels),
        "method": draft.provenance.get("method"),
    }
