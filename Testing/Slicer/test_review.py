import numpy as np
import pytest
import slicer
import tubes
import user

from CatheterSeg import CatheterSegLogic
from CatheterSegLib import InputError
from CatheterSegLib.annotation import truth_files
from CatheterSegLib.core.curves import distances_mm, length_mm
from CatheterSegLib.io.cases import read_case
from CatheterSegLib.io.markups import write_curves
from CatheterSegLib.io.segmentations import write_segments
from CatheterSegLib.io.volumes import write_volume
from CatheterSegLib.scene.loading import add_volume


def start(folder):
    session = CatheterSegLogic().session
    session.start_review(folder)
    session.wait()
    return session, session.review


def statuses(review):
    return {row.name: row.status for row in review.worklist.rows}


@pytest.fixture
def started(scene, worker, a_folder):
    return start(a_folder)


def test_verdicts_write_cases_that_training_reads(scene, started, a_folder, a_tube):
    session, review = started
    review.accept()
    assert not review.is_waiting, "the next case was segmented ahead"
    session.editing().set_tip(1, tubes.arc()[15])
    review.accept()
    session.wait()
    with pytest.raises(InputError, match="no instrument to accept"):
        review.accept()
    review.mark_empty()

    assert statuses(review) == {"a": "accepted", "b": "corrected", "c": "empty"}
    a, b, c = (read_case(a_folder / f"{name}.nrrd") for name in "abc")
    assert np.array_equal(a.mask, a_tube.voxels == 220)
    assert np.linalg.norm(b.centrelines_ras[0][0] - tubes.arc()[15]) < 0.5
    assert 0 < b.mask.sum() < 0.7 * a.mask.sum()
    assert (c.mask.any(), c.centrelines_ras) == (False, ())
    assert np.array_equal(
        review.folder.predictions.read("b", [a_tube], None)[0].as_result().mask, a.mask
    )
    for kind in ("ScalarVolume", "Segmentation", "SegmentationDisplay", "ScalarVolumeDisplay"):
        assert scene.GetNumberOfNodesByClass(f"vtkMRML{kind}Node") == 1


def test_an_edit_outlives_the_scene_and_the_review_resumes_there(scene, started, a_folder):
    session, review = started
    review.step(1)
    session.editing().swap_ends(1)
    session.update()
    scene.Clear(False)
    session.update()
    assert session.review is None
    assert not list(a_folder.glob("*.json"))

    session, review = start(a_folder)
    assert review.name == "b"
    assert np.linalg.norm(session.line_world()[0] - tubes.arc()[-1]) < 2


def test_leaving_a_case_keeps_even_a_segment_that_was_just_painted(started, a_tube):
    session, review = started
    user.paint(session.nodes, "Mine", a_tube.voxels == 120)
    with pytest.raises(InputError, match="no instrument yet"):
        review.accept()
    review.step(1)
    review.step(-1)
    assert np.array_equal(
        user.mask_of(session.editing().nodes, "Instrument_2"), a_tube.voxels == 120
    )


def test_paint_on_an_unseen_stretch_counts_and_outlasts_the_next_edit(started, a_folder):
    session, review = started
    editor, whole = session.editing(), user.mask_of(session.nodes, "Instrument_1").copy()
    editor.mark_unseen(1, *tubes.arc()[[10, 16]])
    editor.mark_unseen(1, *tubes.arc()[[24, 28]])
    with_gaps = user.mask_of(session.nodes, "Instrument_1").copy()
    editor.undo()
    with_one_gap = user.mask_of(session.nodes, "Instrument_1").copy()
    editor.redo()
    user.paint(session.nodes, "Instrument_1", with_one_gap)
    editor.undo()
    assert np.array_equal(user.mask_of(session.nodes, "Instrument_1"), with_gaps)
    first, _ = editor.draft.instruments[0].unseen_mm
    editor.redo()
    assert editor.draft.instruments[0].unseen_mm == (first,)
    user.paint(session.nodes, "Instrument_1", whole)
    editor.set_tail(1, tubes.arc()[-3])
    review.accept()
    case = read_case(a_folder / "a.nrrd")
    assert (case.unseen_mm, case.mask.sum() > 0.85 * whole.sum()) == ({}, True)


def test_prediction_and_correction_can_both_be_reopened(started):
    session, review = started
    whole_mm = length_mm(session.line_world())
    session.editor.set_tip(1, tubes.arc()[15])
    review.show_prediction()
    assert length_mm(session.line_world()) == pytest.approx(whole_mm, abs=0.1)
    review.step(1)
    review.step(-1)
    session.update()
    assert length_mm(session.line_world()) < whole_mm - 10
    review.show_prediction()
    review.show_correction()
    assert length_mm(session.line_world()) < whole_mm - 10


def test_showing_the_prediction_keeps_a_correction_with_an_added_segment(started, a_tube):
    session, review = started
    session.editor.swap_ends(1)
    user.paint(session.nodes, "Mine", a_tube.voxels == 120)
    review.show_prediction()
    session.update()
    assert (session.draft.labels, session.editor.other_segments()) == ([1], {})
    review.show_correction()
    assert np.linalg.norm(session.line_world(1)[0] - tubes.arc()[-1]) < 2
    assert np.array_equal(user.mask_of(session.nodes, "Instrument_2"), a_tube.voxels == 120)


def test_marking_a_case_empty_by_mistake_can_be_undone(started):
    session, review = started
    review.mark_empty()
    review.step(-1)
    assert session.editing().draft.traces == ()
    session.editor.undo()
    review.accept()
    assert statuses(review)["a"] == "accepted"


def test_an_accepted_case_that_is_edited_again_awaits_a_new_verdict(started):
    session, review = started
    review.accept()
    review.step(-1)
    session.editing().swap_ends(1)
    review.open("c")
    assert (statuses(review)["a"], review.worklist.next_open("c")) == ("edited", "a")


def test_the_nth_curve_of_a_case_goes_with_the_nth_mask(started, a_folder):
    session, review = started
    session.editor.use_candidate(0)
    session.editor.delete(1)
    review.accept()
    case = read_case(a_folder / "a.nrrd")
    marked_ras = case.volume.to_ras(np.argwhere(case.mask == 1))
    assert distances_mm(marked_ras, case.centrelines_ras[0]).max() < 3.3


def test_truth_that_was_there_is_shown_and_comes_back_only_by_withdrawing(scene, worker, a_folder):
    write_curves([tubes.FAINT_LINE], a_folder / "a.mrk.json")
    original = (a_folder / "a.mrk.json").read_bytes()
    session, review = start(a_folder)
    assert distances_mm(user.marked_ras(session.nodes), tubes.FAINT_LINE).max() < 3.3
    session.editor.swap_ends(1)
    review.accept()
    assert (a_folder / "a.mrk.json").read_bytes() != original
    review.step(-1)
    review.skip()
    assert (a_folder / "a.seg.nrrd").exists()
    review.open("a")
    review.withdraw()
    assert (a_folder / "a.mrk.json").read_bytes() == original
    assert not (a_folder / "a.seg.nrrd").exists()
    assert [entry.kind for entry in review.history] == [
        "found",
        "corrected",
        "skipped",
        "withdrawn",
    ]


def test_a_failed_save_leaves_no_half_case_and_loses_nothing(started, a_folder, monkeypatch):
    def fail(*_):
        raise OSError("No space left on device")

    session, review = started
    session.editor.swap_ends(1)
    monkeypatch.setattr(truth_files, "write_markups", fail)
    with pytest.raises(OSError, match="No space"):
        review.accept()
    assert (review.name, review.history) == ("a", [])
    assert not list(a_folder.glob("a.*.*"))
    assert review.shown.case.has_edits


def test_what_is_drawn_while_waiting_is_not_replaced(session, a_folder):
    review = session.start_review(a_folder)
    session.editing().draw(*tubes.FAINT_LINE[[0, -1]])
    session.wait()
    assert review.shown.case.prediction
    assert distances_mm(session.line_world(), tubes.FAINT_LINE).max() < 1


def test_a_case_is_predicted_again_if_its_voxels_or_the_settings_change(started, a_folder, worker):
    session, review = started
    write_volume(tubes.echo(tubes.arc(6)), a_folder / "a.nrrd")
    review.open("a")
    session.wait()
    assert distances_mm(session.line_world(), tubes.arc(6)).max() < 1.5
    session.settings.method = "pca"
    session.update()
    session.wait()
    assert session.draft.provenance["method"] == "pca"
    worker.done.clear()
    review.open("a")
    session.wait()
    assert not worker.done


def test_slicer_reads_the_layers_and_keeps_the_marks_of_a_verdict(scene, started, a_folder, a_tube):
    session, review = started
    wall = {"ID": "Wall", "Name": "wall"}, np.argwhere(a_tube.voxels > 100)
    write_segments(
        [wall, ({"ID": "C", "Name": "catheter"}, wall[1][:0])], a_tube, a_folder / "a.seg.nrrd"
    )
    session.editor.mark_unseen(1, *tubes.arc()[[10, 15]])
    session.editor.mark_tip(1)
    review.accept(tip_is_checked=True, overrule=True)
    case, echo = read_case(a_folder / "a.nrrd"), add_volume(a_tube, "Echo")
    node = slicer.modules.segmentations.logic().LoadSegmentationFromFile(
        str(a_folder / "a.seg.nrrd")
    )
    for identifier, expected in (("Wall", a_tube.voxels > 100), ("Instrument_1", case.mask)):
        assert np.array_equal(
            slicer.util.arrayFromSegmentBinaryLabelmap(node, identifier, echo), expected
        )

    curve = scene.GetNodeByID(
        slicer.modules.markups.logic().LoadMarkups(str(a_folder / "a.mrk.json"))
    )
    curve.GetStorageNode().SetFileName(str(a_folder / "b.mrk.json"))
    assert curve.GetStorageNode().WriteData(curve)
    saved = read_case(a_folder / "b.nrrd")
    assert (saved.unseen_mm, saved.tips_out_of_view) == (case.unseen_mm, {0})
    assert saved.is_unseen(tubes.arc()[[8, 12, 17]]).tolist() == [False, True, False]


def test_an_unreadable_case_can_be_skipped(scene, worker, a_folder):
    (a_folder / "a.nrrd").write_text("damaged")
    _, review = start(a_folder)
    assert "Cannot read" in review.failures["a"]
    review.skip()
    assert slicer.util.getNode("b") is review.editor.nodes.volume_node


def test_a_case_without_a_voxel_size_gets_no_command_line_advice(scene, worker, a_folder):
    header = b"NRRD0004\ntype: uchar\ndimension: 3\nsizes: 4 4 4\nencoding: raw\n\n"
    (a_folder / "a.nrrd").write_bytes(header + bytes(64))
    _, review = start(a_folder)
    assert review.failures["a"].endswith("does not state its voxel size.")
