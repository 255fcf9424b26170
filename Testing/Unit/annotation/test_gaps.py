"""A gap in a method's mask may be its own miss. Only a reader can rule a stretch out."""

from dataclasses import replace

import numpy as np
import pytest
import tubes
from case_folders import tube_case

from CatheterSegLib import write_result
from CatheterSegLib.annotation import edits
from CatheterSegLib.annotation.draft import Draft
from CatheterSegLib.annotation.draft_files import read_drafts, write_drafts
from CatheterSegLib.annotation.open_case import OpenCase
from CatheterSegLib.annotation.review_folder import ReviewFolder
from CatheterSegLib.annotation.truth import draft_of_truth
from CatheterSegLib.fitting.masks import mark_gaps
from CatheterSegLib.io.cases import read_case
from CatheterSegLib.io.markups import MarkupsFile
from CatheterSegLib.io.volumes import write_volume

VOLUME, LINE = tube_case(0).volume, tubes.arc()


def predicted():
    """Its mask breaks off about 12 mm from the tip."""
    result = draft_of_truth(tube_case(0)).as_result()
    voxels_kji = np.argwhere(result.mask)
    is_missed = np.linalg.norm(VOLUME.to_ras(voxels_kji) - LINE[12], axis=1) < 3.5
    result.mask[tuple(voxels_kji[is_missed].T)] = 0
    instrument = mark_gaps(result.instruments[0], VOLUME.with_voxels(result.mask))
    return Draft.of(replace(result, instruments=(instrument,)))


GAPPED = predicted()
MARKED = edits.mark_unseen(GAPPED, 1, LINE[24], LINE[30])


def has_mask_at(draft, station):
    voxels_ras = VOLUME.to_ras(draft.trace(1).voxels_kji)
    return np.linalg.norm(voxels_ras - LINE[station], axis=1).min() < 1


def unscored_after_accepting(draft, folder):
    write_volume(VOLUME, folder / "a.nrrd")
    OpenCase(ReviewFolder(folder, "Reader"), "a").accept([draft])
    return np.ravel(read_case(folder / "a.nrrd").unseen_mm.get(0, ()))


@pytest.mark.parametrize(
    ("edit", "marks_mm"),
    [
        (lambda: GAPPED, []),
        (lambda: edits.move_tip(GAPPED, VOLUME, 1, LINE[4]), []),
        (lambda: edits.join(edits.split(GAPPED, 1, LINE[20]), 1, 2), []),
        (lambda: edits.refit(GAPPED, 1, GAPPED.trace(1).voxels_kji), []),
        (lambda: MARKED, [24, 30]),
        (lambda: edits.move_tip(MARKED, VOLUME, 1, LINE[4]), [20, 26]),
        (lambda: edits.join(edits.split(MARKED, 1, LINE[20]), 1, 2), [24, 30]),
        (lambda: edits.refit(MARKED, 1, MARKED.trace(1).voxels_kji), [24, 30]),
    ],
)
def test_only_what_the_reader_marked_is_left_out_of_the_truth(edit, marks_mm, tmp_path):
    draft = edit()
    assert len(draft.instruments[0].unseen_mm) == 1 + bool(marks_mm)
    assert unscored_after_accepting(draft, tmp_path) == pytest.approx(marks_mm, abs=1.3)


def test_redrawing_fills_a_gap_but_not_a_mark():
    redrawn = edits.redraw(MARKED, VOLUME, 1)
    assert [has_mask_at(each, 12) for each in (MARKED, redrawn)] == [False, True]
    assert not has_mask_at(redrawn, 27)
    assert redrawn.instruments[0].unseen_mm == MARKED.instruments[0].marked_mm


def test_marking_a_part_of_a_gap_is_a_correction_that_is_saved(tmp_path):
    marked = edits.mark_unseen(GAPPED, 1, LINE[11], LINE[13])
    assert marked.instruments[0].unseen_mm == GAPPED.instruments[0].unseen_mm
    write_drafts([marked], tmp_path / "a.json")
    (again,), _ = read_drafts(tmp_path / "a.json", [VOLUME])
    assert again.corrected_labels == {1}
    assert unscored_after_accepting(again, tmp_path) == pytest.approx([11, 13], abs=1)


def test_a_results_file_tells_gaps_from_marks(tmp_path):
    """It becomes truth once a user has edited it."""
    write_result(MARKED.as_result(), tmp_path, "a")
    (curve,) = MarkupsFile(tmp_path / "a.mrk.json").curves
    assert np.allclose(curve.gaps_mm, GAPPED.instruments[0].unseen_mm, atol=0.2)
    assert np.allclose(curve.unseen_mm, MARKED.instruments[0].marked_mm, atol=0.2)
