"""Placing and dragging with real mouse events, in Slicer's own slice and 3D views."""

import numpy as np
import pytest
import tubes
import user
from rendered_views import SliceView, ThreeDView

from CatheterSegLib.core.curves import distances_mm

LINE = tubes.arc()


@pytest.fixture
def red(done):
    """A slice view that holds the whole curve."""
    view = SliceView("Red", "Axial", size=300)
    done.press("align")
    return view


def instrument(panel):
    return panel.session.draft.instruments[0]


def test_clicks_trim_mark_split_join_and_draw(done, red):
    def use(button, *points):
        done.press(button)
        for point in points:
            red.click(point)
            done.settle()
        assert done.ui.messageLabel.text == ""

    use("tip", LINE[5])
    assert np.linalg.norm(instrument(done).tip_ras - LINE[5]) < 0.5
    use("unseen", LINE[10], LINE[15])
    assert np.allclose(instrument(done).unseen_mm, [(5, 10)], atol=0.7)
    assert distances_mm(user.points(done.session.nodes.part("Unseen1")), LINE[10:16]).max() < 0.7
    assert "mm marked unseen" in done.ui.resultLabel.text
    use("split", LINE[25])
    assert done.session.draft.labels == [1, 2]
    use("join", LINE[30])
    assert done.session.draft.labels == [1]
    use("delete")
    use("draw", LINE[0], LINE[-1])
    assert distances_mm(done.session.line_world(), LINE).max() < 1.5


def test_a_right_click_ends_the_placing(done, red):
    done.press("draw")
    red.click(LINE[0])
    red.click(LINE[20], "Right")
    done.settle()
    assert (done.ui.drawButton.checked, done.session.draft.corrected_labels) == (False, set())


@pytest.mark.parametrize("in_3d", [False, True])
def test_a_drag_moves_the_mask_and_is_one_undo(done, in_3d):
    view = ThreeDView(size=300) if in_3d else SliceView("Red", "Axial", size=300)
    done.press("align")
    start = user.points(done.session.nodes.part("Curve1"))[4]
    aside = tubes.at(0, 1, 0) - tubes.at(0, 0, 0)
    for _ in view.drag([start + mm * aside for mm in range(5)]):
        done.settle()
    assert np.linalg.norm(done.session.draft.traces[0].points_ras[4] - start - 4 * aside) < 0.7
    assert np.linalg.norm(user.marked_ras(done.session.nodes) - start - 4 * aside, axis=1).min() < 1
    done.press("undo")
    assert not done.session.nodes.is_corrected()


def test_grabbing_a_point_stops_the_playback(panel):
    view = SliceView("Red", "Axial", size=300)
    browser, proxy = user.load_sequence([tubes.echo(LINE)] * 2)
    panel.session.choose_volume(proxy)
    panel.settle()
    panel.press("sequence")
    panel.press("align")
    start = user.points(panel.session.nodes.part("Curve1"))[4]
    browser.SetPlaybackActive(True)
    for _ in view.drag([start, start + (tubes.at(0, 3, 0) - tubes.at(0, 0, 0))]):
        assert not browser.GetPlaybackActive()
    panel.settle()
    assert [bool(draft.corrected_labels) for draft in panel.session.editor.drafts()] == [
        True,
        False,
    ]
