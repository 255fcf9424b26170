"""Scenes that were saved by earlier releases. They must never be regenerated."""

import shutil

import pytest
from stored_files import RELEASE_0_2, RELEASE_0_3, as_it_was, contents

SETTINGS_OF_0_2 = {"method": "classic", "max_instruments": 1, "sensitivity": 0.7}


@pytest.fixture(params=[RELEASE_0_2, RELEASE_0_3], ids=lambda folder: folder.name)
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


def test_a_reviewed_folder_of_0_3_resumes_in_the_panel(scene, worker, bare_panel, tmp_path):
    folder = shutil.copytree(RELEASE_0_3 / "reviewed", tmp_path / "copy")
    bare_panel.set("folderEdit", currentPath=str(folder))
    bare_panel.press("review")
    assert all(row.split()[0] == row.split()[1] for row in bare_panel.listed())  # as they are named
    assert contents(bare_panel.session.draft) == as_it_was("edited", RELEASE_0_3)
    bare_panel.press("accept")
    assert bare_panel.ui.reviewLabel.text.startswith("3 of 3")
