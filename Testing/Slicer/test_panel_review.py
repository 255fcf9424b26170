"""Reviewing a folder from the panel."""

import pytest

from CatheterSegLib import InputError
from CatheterSegLib.io.volumes import write_volume


def test_a_folder_is_reviewed_from_the_keyboard(panel, a_folder, confirm):
    panel.set("folderEdit", currentPath=str(a_folder))
    panel.press("review")
    panel.type("PgDown")
    panel.press("swap")
    assert "not accepted yet" in panel.ui.reviewLabel.text
    panel.type("Ctrl+Shift+E")
    confirm.assert_called_once()
    for keys in ("Ctrl+Return", "Ctrl+Shift+E", "Ctrl+Shift+K", "PgDown", "PgUp"):
        panel.type(keys)
    cases = panel.ui.caseComboBox
    assert [cases.itemText(n) for n in range(3)] == ["a (skipped)", "b (corrected)", "c (empty)"]
    assert panel.ui.reviewLabel.text.startswith("3 of 3")
    panel.set("caseComboBox", currentIndex=1)
    assert panel.ui.inputSelector.currentNode().GetName().startswith("b")
    panel.press("review")
    assert not panel.ui.caseFrame.visible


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


def test_a_stroke_in_segment_editor_is_on_disk_at_once(panel, a_folder, a_tube):
    panel.set("folderEdit", currentPath=str(a_folder))
    panel.press("review")
    image = panel.session.nodes.mask_node.GetBinaryLabelmapInternalRepresentation("Instrument_1")
    image.GetPointData().GetScalars().Fill(1)
    image.Modified()
    panel.settle()
    kept = panel.session.review.folder.latest("a", a_tube)
    assert len(kept.traces[0].voxels_kji) == image.GetNumberOfPoints()
