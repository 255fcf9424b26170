"""A scene that was saved by an earlier release. It must never be regenerated."""

import shutil

import pytest
from stored_files import RELEASE_0_2, as_it_was, contents


@pytest.fixture
def opened(scene, worker, bare_panel, tmp_path):
    assert scene.ReadFromMRB(str(shutil.copy(RELEASE_0_2 / "scene.mrb", tmp_path)), False)
    bare_panel.settle()
    return bare_panel


def test_its_settings_and_every_frame_are_there(opened):
    session, settings = opened.session, opened.session.settings
    assert (settings.method, settings.max_instruments, settings.sensitivity) == ("classic", 1, 0.7)
    assert session.nodes.frames.names == ["0", "40"]
    for index, frame in enumerate(as_it_was("frames")):
        session.nodes.frames.browser.SetSelectedItemNumber(index)
        opened.settle()
        assert contents(session.draft) == frame


def test_both_kinds_of_mask_are_there_and_can_be_corrected(scene, opened):
    for name in ("Label map", "Segmentation"):
        opened.session.choose_volume(scene.GetFirstNodeByName(name))
        opened.settle()
        assert contents(opened.session.draft) == as_it_was(name)
        opened.press("swap")
        assert contents(opened.session.draft)["points_ras"] == [
            points[::-1] for points in as_it_was(name)["points_ras"]
        ]
