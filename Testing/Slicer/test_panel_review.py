"""Reviewing a folder from the panel."""

import numpy as np
import pytest
import tubes

from CatheterSegLib import InputError
from CatheterSegLib.annotation.open_case import OpenCase
from CatheterSegLib.annotation.review_folder import ReviewFolder
from CatheterSegLib.io.markups import read_curves
from CatheterSegLib.io.volumes import write_volume


def test_a_folder_is_reviewed_from_the_keyboard(panel, a_folder, confirm):
    panel.set("folderEdit", currentPath=str(a_folder))
    panel.press("review")
    panel.widget.panel.widget.hide()  # as in Segment Editor, or with its sections collapsed
    for keys in ("PgDown", "Ctrl+Shift+W"):
        panel.type(keys)
    assert "not accepted yet" in panel.ui.reviewLabel.text
    panel.type("Ctrl+Shift+E")
    confirm.assert_called_once()
    for keys in ("Ctrl+Return", "Ctrl+Shift+E", "Ctrl+Shift+K", "PgDown", "PgUp"):
        panel.type(keys)
    panel.widget.panel.widget.show()
    rows = [row.split()[:3] for row in panel.listed()]
    assert rows == [["a", "skipped", "0.90"], ["b", "corrected", "0.90"], ["c", "empty", "0.30"]]
    assert panel.ui.reviewLabel.text.startswith("2 of 3 cases reviewed, 1 skipped")
    panel.set("caseList", currentRow=1)
    assert panel.ui.inputSelector.currentNode().GetName().startswith("b")
    panel.press("review")
    assert not panel.ui.caseFrame.visible
    panel.type("Ctrl+Shift+K")
    assert panel.ui.messageLabel.text == "", "the keys are free again"


def test_the_worklist_is_filtered_and_puts_the_most_doubtful_first(panel, a_folder):
    def names():
        return "".join(row[0] for row in panel.listed())

    panel.set("folderEdit", currentPath=str(a_folder))
    write_volume(tubes.echo(tubes.arc(), faint=None), a_folder / "a.nrrd")
    panel.set("readerEdit", text="Zoe")
    panel.press("review")
    panel.set("orderComboBox", currentText="Doubtful first")
    assert names() == "bca"
    panel.press("accept")
    assert panel.session.review.name == "b"
    panel.set("statusComboBox", currentText="open")
    assert names() == "bc"
    panel.set("statusComboBox", currentText="All cases")
    panel.set("findEdit", text="zo")
    assert (names(), panel.session.review.name) == ("a", "b")


def test_accepting_the_prediction_over_a_correction_asks_and_keeps_it(panel, a_folder, confirm):
    panel.set("folderEdit", currentPath=str(a_folder))
    for button in ("review", "swap", "prediction"):
        panel.press(button)
    for confirm.return_value in (False, True):
        panel.press("accept")
        assert (a_folder / "a.mrk.json").exists() == confirm.return_value
    panel.press("previous")
    panel.set("historyComboBox", currentIndex=1)
    panel.press("entry")
    assert np.linalg.norm(panel.session.line_world()[0] - tubes.arc()[-1]) < 2


def test_a_verdict_that_came_meanwhile_is_replaced_only_after_a_yes(panel, a_folder, confirm):
    panel.set("folderEdit", currentPath=str(a_folder))
    panel.press("review")
    (other := OpenCase(ReviewFolder(a_folder, "Bo"), "a")).accept(other.latest())
    for confirm.return_value in (False, True):
        panel.press("accept")
        assert "Bo has changed" in confirm.call_args.args[0]
        assert len(read_curves(a_folder / "a.mrk.json")) == confirm.return_value


def test_a_guessed_tip_becomes_truth_only_after_a_yes(panel, a_folder, a_tube, confirm):
    write_volume(a_tube.with_voxels((a_tube.voxels == 220).astype("u1")), a_folder / "a.seg.nrrd")
    panel.set("folderEdit", currentPath=str(a_folder))
    panel.press("review")
    assert "the tip is a guess" in panel.ui.reviewLabel.text
    with pytest.raises(InputError, match="Check its tip"):
        panel.session.review.accept()
    for confirm.return_value in (False, True):
        panel.press("accept")
        assert (a_folder / "a.mrk.json").exists() == confirm.return_value
    assert "guess" not in panel.ui.reviewLabel.text


def test_a_stroke_in_segment_editor_is_on_disk_at_once(panel, a_folder):
    panel.set("folderEdit", currentPath=str(a_folder))
    panel.press("review")
    image = panel.session.nodes.mask_node.GetBinaryLabelmapInternalRepresentation("Instrument_1")
    image.GetPointData().GetScalars().Fill(1)
    image.Modified()
    panel.settle()
    (kept,) = OpenCase(ReviewFolder(a_folder), "a").latest()
    assert len(kept.traces[0].voxels_kji) == image.GetNumberOfPoints()
