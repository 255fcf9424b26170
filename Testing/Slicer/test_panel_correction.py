"""Correcting a result from the panel."""

from unittest.mock import Mock, call

import numpy as np
import pytest
import slicer
import tubes
import user

from CatheterSegLib.core.curves import distances_mm


def test_finding_nothing_offers_the_rejected_candidates(panel):
    slicer.util.updateVolumeFromArray(panel.session.settings.volume, tubes.echo().voxels)
    panel.press("apply")
    assert panel.ui.resultLabel.text.startswith("No instrument found.")
    assert not panel.ui.correctSection.collapsed
    assert panel.ui.candidateComboBox.currentText.endswith("confidence 0.30")
    panel.press("addCandidate")
    assert distances_mm(panel.session.line_world(), tubes.FAINT_LINE).max() < 2


def test_a_drag_moves_the_mask_and_one_key_undoes_it(done):
    curve, before = done.session.nodes.part("Curve1"), user.mask_of(done.session.nodes)
    curve.InvokeEvent(curve.PointStartInteractionEvent)
    for _ in range(3):
        user.move_point(curve, 0, [1, 1, 1])
        done.settle()
        assert not np.array_equal(user.mask_of(done.session.nodes), before)
    curve.InvokeEvent(curve.PointEndInteractionEvent)
    assert done.ui.resultLabel.text.endswith("edited")
    done.type("Ctrl+Z")
    assert np.array_equal(user.mask_of(done.session.nodes), before)
    assert (done.ui.undoButton.enabled, done.ui.redoButton.enabled) == (False, True)


def test_the_buttons_correct_the_chosen_instrument(scene, done):
    done.press("draw")
    user.click(tubes.FAINT_LINE[0])
    done.settle()
    assert done.ui.drawButton.checked
    user.click(tubes.FAINT_LINE[-1])
    done.settle()
    assert (done.ui.drawButton.checked, done.ui.instrumentComboBox.currentText) == (
        False,
        "Instrument 2",
    )
    done.press("swap")
    done.press("redraw")
    for button, point in (("tip", tubes.FAINT_LINE[20]), ("tail", tubes.FAINT_LINE[5])):
        done.press(button)
        user.click(point)
        done.settle()
    assert np.allclose(done.session.line_world()[[0, -1]], tubes.FAINT_LINE[[20, 5]], atol=0.7)
    done.set("instrumentComboBox", currentIndex=0)
    done.press("delete")
    assert done.session.draft.labels == [2]
    assert scene.GetNumberOfNodesByClass("vtkMRMLMarkupsFiducialNode") == 1


def test_a_click_outside_the_volume_or_a_right_click_changes_nothing(done):
    done.press("tip")
    user.click(tubes.at(-9, 0, 0))
    done.settle()
    assert done.ui.messageLabel.text == "That point is outside the volume."
    done.press("tip")
    slicer.app.applicationLogic().GetInteractionNode().SwitchToViewTransformMode()
    done.settle()
    assert not done.ui.tipButton.checked
    assert not done.ui.undoButton.enabled


@pytest.mark.parametrize("agrees", [False, True])
def test_a_new_run_asks_before_it_replaces_a_correction(done, confirm, agrees):
    done.press("swap")
    confirm.return_value = agrees
    done.press("apply")
    assert done.session.nodes.is_corrected() != agrees


def test_to_segment_editor_and_back(panel, monkeypatch):
    monkeypatch.setattr(slicer.util, "selectModule", select := Mock())
    monkeypatch.setattr(slicer.util, "getModuleWidget", find := Mock())
    panel.set("outputComboBox", currentIndex=1)
    panel.press("apply")
    panel.press("segmentEditor")
    nodes = panel.session.nodes
    select.assert_called_once_with("SegmentEditor")
    assert find("SegmentEditor").editor.mock_calls == [
        call.setSegmentationNode(nodes.mask_node),
        call.setSourceVolumeNode(nodes.volume_node),
        call.setCurrentSegmentID("Instrument_1"),
    ]
    user.paint(nodes, "Instrument_1", tubes.echo(tubes.arc(6)).voxels == 220)
    panel.press("refit")
    assert distances_mm(panel.session.line_world(), tubes.arc(6)).max() < 2
