"""Cine loops: carrying a change along a track, and reviewing one with two readers."""

import numpy as np
import pytest
import tubes
import user
from case_folders import tube_case, write_loop

from CatheterSegLib.dataset import read_dataset

SHIFTS_MM = (0, 2, 4)
VOLUMES = [tube_case(mm).volume for mm in SHIFTS_MM]


def tips(drafts):
    """In each frame, the index of the point of the true curve that is nearest to the tip."""
    return [
        int(np.linalg.norm(tubes.arc(mm) - draft.traces[0].points_ras[0], axis=1).argmin())
        for draft, mm in zip(drafts, SHIFTS_MM, strict=True)
        if draft.traces
    ]


@pytest.fixture
def tracked(panel):
    """With the middle frame on show."""
    panel.session.choose_volume(user.load_sequence(VOLUMES)[1])
    panel.settle()
    panel.press("sequence")
    panel.press("nextFrame")
    return panel


@pytest.fixture
def a_loop(tmp_path):
    write_loop(VOLUMES, tmp_path / "cases" / "beat.nrrd")
    return tmp_path / "cases"


@pytest.mark.parametrize(("button", "carried"), [("swap", [37] * 3), ("delete", [])])
def test_the_whole_track_is_offered_and_is_one_undo(tracked, confirm, button, carried):
    editor, confirm.return_value = tracked.session.editor, True
    tracked.press(button)
    for then, expected in (("undo", [0] * 3), ("redo", carried), ("sequence", carried)):
        tracked.press(then)
        assert tips(editor.drafts()) == expected


def test_undoing_a_carry_spares_a_frame_that_was_corrected_since(tracked):
    editor = tracked.session.editor
    editor.set_tip(1, tubes.arc(2)[8])
    tracked.press("carry")
    assert tips(editor.drafts()) == [8] * 3
    tracked.press("nextFrame")
    editor.set_tip(1, tubes.arc(4)[12])
    tracked.press("previousFrame")
    tracked.press("undo")
    assert tips(editor.drafts()) == [0, 0, 12]


def test_two_readers_label_a_loop_and_a_third_look_settles_it(scene, panel, a_loop, worker):
    def start(reader, blind):
        panel.set("readerEdit", text=reader)
        panel.set("blindCheckBox", checked=blind)
        panel.press("review")

    before = {node.GetID() for node in scene.GetNodes()}
    panel.set("folderEdit", currentPath=str(a_loop))
    start("Ann", blind=False)
    panel.press("accept")
    panel.press("review")
    assert {node.GetID() for node in scene.GetNodes()} == before, "the loop has left the scene"

    worker.done.clear()
    start("<b>Bo</b>", blind=True)
    assert (panel.session.draft.traces, worker.done) == ((), [])
    for widget in ("applyButton", "predictionButton", "compareButton"):
        assert not getattr(panel.ui, widget).enabled
    assert "Ann" not in panel.listed()[0]
    panel.session.editor.draw(tubes.arc()[6], tubes.arc()[-1])
    for button in ("carry", "accept", "review"):
        panel.press(button)

    start("Ann", blind=False)
    panel.set("orderComboBox", currentText="Disputed first")
    assert panel.listed()[0].split() == ["beat", "to", "settle", "0.90", "Ann,", "<b>Bo</b>"]
    assert "&lt;b&gt;Bo" in panel.ui.readerLegend.text
    assert len(panel.session.review.shown.overlay.nodes) == 3
    panel.press("entry")
    panel.press("accept")
    assert panel.ui.reviewLabel.text.startswith("1 of 1 cases reviewed, 0 skipped, 0 to settle")
    for files, mm in zip(read_dataset(a_loop), SHIFTS_MM, strict=True):
        assert np.linalg.norm(files.read().centrelines_ras[0][0] - tubes.arc(mm)[6]) < 2


def test_a_loop_opens_at_its_doubtful_frame_and_asks_about_empty_ones(panel, tmp_path, confirm):
    write_loop([VOLUMES[0], tubes.echo(faint=None), VOLUMES[1]], tmp_path / "beat.nrrd")
    panel.set("folderEdit", currentPath=str(tmp_path))
    panel.press("review")
    assert panel.ui.frameLabel.text == "Frame 2 of 3"
    panel.press("accept")
    assert "1 of the 3 frames" in confirm.call_args.args[0]
    assert not (tmp_path / "beat").exists()


def test_work_in_a_frame_that_is_not_on_show_is_kept(session, a_loop):
    review = session.start_review(a_loop)
    session.wait()
    session.nodes.frames.go_to(0)
    user.move_point(session.nodes.part("Curve1"), 3, [0, 0, 3])
    user.paint(session.nodes, "Mine", tubes.echo().voxels == 120)
    session.nodes.frames.go_to(2)
    review.open("beat")
    assert [draft.corrected_labels for draft in review.editor.drafts()] == [{1, 2}, set(), set()]
