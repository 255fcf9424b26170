"""Corrections on real nodes."""

import numpy as np
import pytest
import slicer
import tubes
import user

from CatheterSegLib import InputError
from CatheterSegLib.core.curves import distances_mm

ASIDE = tubes.at(5, 0, 0) - tubes.at(0, 0, 0)


def curve(editor):
    return editor.nodes.part("Curve1")


def assert_mask_follows_curve(editor):
    spline = slicer.util.arrayFromMarkupsCurvePoints(curve(editor), world=False)
    marked_ras = user.marked_ras(editor.nodes)
    assert distances_mm(marked_ras, spline).max() < 3.3
    assert np.linalg.norm(spline[:, None] - marked_ras, axis=2).min(axis=1).max() < 1
    assert np.allclose(user.points(editor.nodes.part("Tip1")), user.points(curve(editor))[0])


CHANGES = {
    "drag": lambda e: user.move_point(curve(e), 0, ASIDE),
    "add point": lambda e: curve(e).AddControlPoint(tubes.at(12, 14, 3)),
    "delete point": lambda e: curve(e).RemoveNthControlPoint(0),
    "swap": lambda e: e.swap_ends(1),
    "trim tip": lambda e: e.set_tip(1, tubes.arc()[10]),
    "trim tail": lambda e: e.set_tail(1, tubes.arc()[10]),
    "redraw": lambda e: e.redraw_mask(1),
    "candidate": lambda e: e.use_candidate(0, instead_of=1),
}


@pytest.mark.parametrize("output", ["segmentation", "labelmap"])
@pytest.mark.parametrize("change", CHANGES.values(), ids=CHANGES)
def test_the_mask_follows_a_change_that_can_be_undone_and_redone(editor, change, output):
    def state():
        return user.mask_of(editor.nodes).tobytes(), user.points(curve(editor)).round(6).tolist()

    editor.nodes.change_output(output)
    before = state()
    change(editor)
    editor.sync()
    after = state()
    assert after != before
    assert_mask_follows_curve(editor)
    editor.undo()
    assert state() == before
    assert not editor.nodes.is_corrected()
    editor.redo()
    assert state() == after


def test_a_whole_drag_is_one_step_and_dragging_back_loses_nothing(editor):
    before = user.mask_of(editor.nodes)
    editor.is_dragging = True
    for step in (ASIDE, ASIDE, -1.98 * ASIDE):
        user.move_point(curve(editor), 4, step)
        editor.sync()
    assert np.array_equal(user.mask_of(editor.nodes), before)
    assert len(editor.history.past) == 1


def test_the_surface_follows_too(editor):
    def bounds():
        return editor.nodes.mask_node.GetClosedSurfaceInternalRepresentation(
            "Instrument_1"
        ).GetBounds()

    before = bounds()
    editor.set_tip(1, tubes.arc()[20])
    assert np.abs(np.subtract(bounds(), before)).max() > 5


def test_deleting_an_instrument_keeps_the_others_label_and_can_be_undone(scene, editor):
    editor.draw(*tubes.FAINT_LINE[[0, -1]])
    editor.nodes.mask_node.GetDisplayNode().SetSegmentVisibility("Instrument_2", False)
    editor.delete(1)
    assert np.unique(editor.nodes.read().as_result().mask).tolist() == [0, 2]
    assert scene.GetNumberOfNodesByClass("vtkMRMLMarkupsCurveNode") == 1
    editor.undo()
    assert_mask_follows_curve(editor)


def test_a_catheter_can_be_drawn_without_a_run_and_under_a_transform(session, a_transform):
    node, to_world = a_transform
    session.settings.volume.SetAndObserveTransformNodeID(node.GetID())
    session.editing().draw(*to_world(tubes.arc()[[0, -1]]))
    assert distances_mm(session.line_world(), to_world(tubes.arc())).max() < 1


def test_a_click_outside_the_volume_gets_a_message(editor):
    with pytest.raises(InputError, match="outside the volume"):
        editor.set_tip(1, tubes.at(-5, 0, 0))
    assert not editor.nodes.is_corrected()


def test_a_point_dragged_out_of_the_volume_is_harmless(editor):
    user.move_point(curve(editor), 0, -100 * ASIDE)
    editor.sync()
    assert user.mask_of(editor.nodes).any()


def test_the_curve_is_refitted_to_a_painted_mask_and_painting_can_be_undone(editor, a_tube):
    painted = tubes.echo(tubes.arc(6)).voxels == 220
    user.paint(editor.nodes, "Instrument_1", painted)
    assert editor.nodes.is_corrected()
    editor.refit(1)
    assert np.array_equal(user.mask_of(editor.nodes), painted)
    assert np.linalg.norm(user.points(curve(editor))[0] - tubes.arc(6)[0]) < 2
    editor.undo()
    editor.undo()
    assert np.array_equal(user.mask_of(editor.nodes), a_tube.voxels == 220)


def test_a_mask_on_a_finer_grid_is_read_in_place(editor):
    segment = editor.nodes.mask_node.GetSegmentation().GetSegment("Instrument_1")
    image, finer = segment.GetRepresentation("Binary labelmap"), slicer.vtkOrientedImageData()
    finer.DeepCopy(image)
    finer.SetSpacing(np.array(image.GetSpacing()) / 3)
    finer.SetExtent((3 * np.array(image.GetExtent()) + [-2, 2] * 3).tolist())
    slicer.vtkOrientedImageDataResample.ResampleOrientedImageToReferenceOrientedImage(
        image, finer, image
    )
    assert image.GetSpacing()[0] < 0.3
    assert np.array_equal(editor.nodes.read().as_result().mask, editor.draft.as_result().mask)


def test_an_added_segment_can_become_an_instrument(editor, a_tube):
    user.paint(editor.nodes, "Mine", a_tube.voxels == 120)
    editor.adopt_other_segments()
    assert editor.nodes.mask_node.GetSegmentation().GetSegmentIDs() == (
        "Instrument_1",
        "Instrument_2",
    )
    assert np.array_equal(user.mask_of(editor.nodes, "Instrument_2"), a_tube.voxels == 120)


def test_the_surface_follows_a_drag(editor):
    user.move_point(curve(editor), 0, ASIDE)
    editor.sync()
    surface = editor.nodes.mask_node.GetClosedSurfaceInternalRepresentation("Instrument_1")
    marked_ras = user.marked_ras(editor.nodes)
    bounds_ras = np.column_stack([marked_ras.min(axis=0), marked_ras.max(axis=0)])
    assert np.allclose(surface.GetBounds(), bounds_ras.ravel(), atol=1)


def test_a_result_follows_a_transform_that_came_before_the_panel_saw_it(
    scene, session, editor, a_transform, tmp_path
):
    tip_ras = user.points(curve(editor))[0]
    user.save_and_reload(tmp_path)
    for transform in (scene.GetFirstNodeByName(a_transform[0].GetName()), None):
        session.settings.volume.SetAndObserveTransformNodeID(transform and transform.GetID())
        session.segment()
        session.wait()
        assert session.nodes.mask_node.GetParentTransformNode() is transform
        expected = a_transform[1](tip_ras) if transform else tip_ras
        assert np.allclose(user.points(curve(session.editor))[0], expected, atol=1e-3)
