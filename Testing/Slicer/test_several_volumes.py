"""Only the chosen volume, its result and its guides are on show."""

import numpy as np
import pytest
import slicer
import tubes
import user
from rendered_views import SliceView

from CatheterSegLib.scene import guides
from CatheterSegLib.scene.loading import add_volume


def on_show():
    kinds = ("vtkMRMLMarkupsNode", "vtkMRMLSegmentationNode")
    nodes = [node for kind in kinds for node in slicer.util.getNodesByClass(kind)]
    layers = slicer.util.getNodesByClass("vtkMRMLSliceCompositeNode")[0]
    ids = filter(None, (layers.GetBackgroundVolumeID(), layers.GetLabelVolumeID()))
    shown = [
        *map(slicer.mrmlScene.GetNodeByID, ids),
        *(n for n in nodes if n.GetDisplayVisibility()),
    ]
    return {node.GetName() for node in shown}


def choose(panel, name):
    panel.ui.inputSelector.setCurrentNode(slicer.util.getNode(name))
    panel.settle()


@pytest.mark.parametrize("output", ["segmentation", "labelmap"])
def test_a_result_and_its_target_leave_and_return_with_their_volume(panel, output, tmp_path):
    session, red = panel.session, SliceView("Red", "Axial", 100)
    session.settings.output = output
    panel.press("apply")
    guides.place_target(session.settings, session.line_world()[0] + [3, 4, 0])
    first = on_show()
    assert {"Echo", "Echo instruments", "Echo Instrument 1", "Echo target"} < first
    panel.press("region")

    add_volume(tubes.echo(tubes.arc(6)), "Other")
    choose(panel, "Other")
    assert on_show() == {"Other"}
    panel.press("apply")
    assert all(name.startswith("Other") for name in on_show())
    assert session.distance_to_target_mm() is None

    user.save_and_reload(tmp_path)
    panel.settle()
    choose(panel, "Echo")
    assert on_show() == first
    assert session.distance_to_target_mm() == pytest.approx(5, abs=0.01)
    assert red.node.GetSliceOffset() == pytest.approx(session.line_world()[0, 2])


def test_what_a_user_has_hidden_stays_hidden(session, editor, a_tube):
    first, curve = session.settings.volume, editor.nodes.part("Curve1")
    curve.SetDisplayVisibility(False)
    session.choose_volume(add_volume(a_tube, "Other"))
    session.choose_volume(first)
    assert editor.nodes.mask_node.GetDisplayVisibility()
    assert not curve.GetDisplayVisibility()


def test_turned_views_go_to_the_next_volumes_catheter_or_else_back(session, editor, a_tube):
    red, first = SliceView("Red", "Axial", 100), session.settings.volume
    session.choose_volume(add_volume(tubes.echo(tubes.arc(6)), "Other"))
    session.segment()
    session.wait()
    session.align_views()
    session.choose_volume(first)
    pose = slicer.util.arrayFromVTKMatrix(red.node.GetSliceToRAS())
    assert np.abs((session.line_world() - pose[:3, 3]) @ pose[:3, 2]).max() < 0.3
    session.choose_volume(add_volume(a_tube, "Not segmented"))
    assert red.node.GetOrientation() == "Axial"
