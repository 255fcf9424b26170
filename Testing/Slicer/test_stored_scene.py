"""Scenes that were saved by earlier releases. They must never be regenerated."""

import shutil

import pytest
from stored_files import RELEASE_0_2, RELEASE_0_3, RELEASE_0_4, as_it_was, contents

SETTINGS_OF_0_2 = {"method": "classic", "max_instruments": 1, "sensitivity": 0.7}


@pytest.fixture(params=[RELEASE_0_2, RELEASE_0_3, RELEASE_0_4], ids=lambda folder: folder.name)
def release(request):
    return request.param


@pytest.fixture
def opened(release, scene, worker, bare_panel, tmp_path):
    assert scene.ReadFromMRB(str(shutil.copy(release / "scene.mrb", tmp_path)), False)
    bare_panel.settle()
    return bare_panel


def test_its_settings_and_every_frame_are_there(release, opened):
    session, settings = opened.session, opened.session.settings
    then = SETTINGS_OF_0_2 if release == RELEASE_0_2 else as_it_was("settings", release)
    assert {name: getattr(settings, name) for name in then} == then
    if release == RELEASE_0_3:
        assert (settings.hint.GetName(), settings.target.GetName()) == ("hint", "target")
    assert session.nodes.frames.names == ["0", "40"]
    for index, frame in enumerate(as_it_was("frames", release)):
        session.nodes.frames.browser.SetSelectedItemNumber(index)
        opened.settle()
        assert contents(session.draft) == frame


def test_both_kinds_of_mask_are_there_and_can_be_corrected(release, scene, opened):
    for name in ("Label map", "Segmentation"):
        opened.session.choose_volume(scene.GetFirstNodeByName(name))
        opened.settle()
        assert contents(opened.session.draft) == as_it_was(name, release)
        opened.press("swap")
        assert contents(opened.session.draft)["points_ras"] == [
            points[::-1] for points in as_it_was(name, release)["points_ras"]
        ]


@pytest.mark.parametrize("release", [RELEASE_0_4])
def test_the_guides_the_marks_and_the_tips_path_of_0_4_are_there(release, opened):
    session = opened.session
    names = as_it_was("guides", release)
    assert {role: getattr(session.settings, role).GetName() for role in names} == names
    then_mm = as_it_was("distance_to_target_mm", release)
    assert session.distance_to_target_mm() == pytest.approx(then_mm, abs=0.05)
    (instrument,) = session.draft.instruments
    assert (instrument.tip_confidence, len(instrument.unseen_mm)) == (0.4, 1)
    assert session.nodes.part("Table").GetNumberOfRows() == 2
    chart = session.nodes.part("Chart")
    for series in map(chart.GetNthPlotSeriesNode, range(chart.GetNumberOfPlotSeriesNodes())):
        assert series.GetTableNode().GetTable().GetColumnByName(series.GetYColumnName())


def test_a_reviewed_folder_of_0_3_resumes_in_the_panel(scene, worker, bare_panel, tmp_path):
    folder = shutil.copytree(RELEASE_0_3 / "reviewed", tmp_path / "copy")
    bare_panel.set("folderEdit", currentPath=str(folder))
    bare_panel.press("review")
    assert all(row.split()[0] == row.split()[1] for row in bare_panel.listed())  # as they are named
    assert contents(bare_panel.session.draft) == as_it_was("edited", RELEASE_0_3)
    bare_panel.press("accept")
    assert bare_panel.ui.reviewLabel.text.startswith("3 of 3")
