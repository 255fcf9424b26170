"""Results, drafts and verdicts that 0.4.0 wrote. Its method left a gap in each mask."""

import shutil

import numpy as np
import pytest
from stored_files import RELEASE_0_4, as_it_was, contents

from CatheterSegLib import read_volume, write_result
from CatheterSegLib.annotation.open_case import OpenCase
from CatheterSegLib.annotation.review_folder import ReviewFolder
from CatheterSegLib.annotation.worklist import Worklist
from CatheterSegLib.io.cases import read_case
from CatheterSegLib.io.results import read_result

THEN = RELEASE_0_4 / "annotation"


@pytest.fixture
def folder(tmp_path):
    return ReviewFolder(shutil.copytree(THEN / "reviewed", tmp_path / "copy"), "Reader 1")


def whole(draft):
    return contents(draft) | {
        "unseen_mm": [list(map(list, each.unseen_mm)) for each in draft.instruments],
        "is_bridged": [each.is_bridged for each in draft.instruments],
        "tip_is_out_of_view": [each.tip_is_out_of_view for each in draft.instruments],
    }


def test_a_review_opens_whole(folder):
    assert folder.current == "edited"
    statuses = {row.name: row.status for row in Worklist(folder).rows}
    assert statuses == {
        "accepted": "accepted",
        "edited": "edited",
        "loop": "accepted",
        "marked": "corrected",
    }
    for name in folder.names:
        case = OpenCase(folder, name)
        case.load_prediction("request")
        assert list(map(whole, case.latest())) == as_it_was(name, THEN)
        assert whole(case.prediction[0]) == as_it_was("prediction", THEN)
    assert [each.reader for each in folder.entries("marked")] == ["Reader 1"]
    truth = read_case(folder.path / "marked.nrrd")
    assert np.allclose(truth.unseen_mm[0], as_it_was("marked", THEN)[0]["unseen_mm"][0], atol=0.2)


@pytest.mark.parametrize(("name", "frame"), [("gap", 0), ("bridged", 1)])
def test_a_result_opens_whole_and_is_known_as_ours(name, frame, tmp_path):
    copy, then = shutil.copytree(THEN / "result", tmp_path / "copy"), as_it_was("loop", THEN)[frame]
    result = read_result(copy, name, read_volume(THEN / "reviewed/accepted.nrrd"))
    (found,) = result.instruments
    assert np.count_nonzero(result.mask == 1) == then["mask"][0][0]
    assert np.allclose(found.tip_ras, then["points_ras"][0][0], atol=0.01)
    assert np.allclose(found.unseen_mm, then["unseen_mm"][0], atol=0.2)
    assert ([found.is_bridged], found.tip_confidence) == (then["is_bridged"], 0.7)
    write_result(result, copy, name)


@pytest.mark.parametrize(("name", "marks_mm"), [("accepted", []), ("marked", [(24, 30)])])
def test_accepting_again_keeps_the_readers_marks_and_drops_the_methods(folder, name, marks_mm):
    case = OpenCase(folder, name)
    case.accept(case.latest())
    unseen_mm = read_case(folder.path / f"{name}.nrrd").unseen_mm.get(0, ())
    assert np.ravel(unseen_mm) == pytest.approx(np.ravel(marks_mm), abs=1)
