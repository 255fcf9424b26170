"""The real `.ui` file and widget code. A run is a substitute's, unless the test says otherwise."""

from types import SimpleNamespace
from unittest.mock import Mock, call

import numpy as np
import pytest
import slicer
import slicer_widgets
import smoke
from driver import Driver
from PySide6 import QtWidgets

import CatheterSeg
from CatheterSegLib.methods.registry import METHODS
from CatheterSegLib.scene.loading import add_volume


def test_the_module_describes_itself(scene):
    parent = SimpleNamespace()
    CatheterSeg.CatheterSeg(parent)
    assert "not a medical device" in parent.helpText
    assert not parent.icon.pixmap(32).isNull()


def test_the_panel_opens_simple_and_every_control_has_a_tooltip(bare_panel):
    ui = vars(bare_panel.ui)
    assert all(w.collapsed == (n != "viewSection") for n, w in ui.items() if n.endswith("Section"))
    kinds = ("Button", "ComboBox", "Selector", "Slider", "Edit", "SpinBox", "CheckBox")
    assert all(widget.toolTip for name, widget in ui.items() if name.endswith(kinds))
    assert not ui["applyButton"].enabled
    assert "Load" in ui["applyButton"].toolTip
    labels = [w for name, w in ui.items() if name.endswith("Label") and name != "noticeLabel"]
    assert {label.textFormat.name for label in labels} == {"PlainText"}
    assert ui["methodComboBox"].count == sum(method.is_shipped for method in METHODS)


def test_from_the_sample_to_a_result_with_the_real_worker_even_if_it_dies(scene, bare_panel):
    panel, ui = bare_panel, bare_panel.ui
    panel.press("sample")
    before = scene.GetNumberOfNodes()
    panel.press("apply", wait=False)
    assert ui.progressFrame.visible
    panel.session.runner.worker.process.child.kill()
    panel.settle()
    assert "The worker stopped" in ui.messageLabel.text
    assert scene.GetNumberOfNodes() == before

    panel.press("apply")
    assert ui.resultLabel.text.startswith("Instrument 1: tip at RAS")
    assert panel.session.settings.method in ui.provenanceLabel.text
    assert not ui.messageLabel.visible
    assert not ui.progressFrame.visible
    process = panel.session.runner.worker.process
    panel.press("apply")
    assert panel.session.runner.worker.process is process
    panel.session.close()
    assert process.child.wait(60) is not None


@pytest.mark.parametrize(("index", "kind"), [(0, "Segmentation"), (1, "LabelMapVolume")])
def test_segment_adds_the_chosen_output(scene, panel, index, kind):
    panel.set("outputComboBox", currentIndex=index)
    panel.press("apply")
    assert "echo diameter 3.2 mm, confidence 0.90" in panel.ui.resultLabel.text
    assert scene.GetNumberOfNodesByClass(f"vtkMRML{kind}Node") == 1


def test_the_tip_is_given_in_world_coordinates(done, a_transform):
    tip = done.session.line_world()[0]
    done.session.settings.volume.SetAndObserveTransformNodeID(a_transform[0].GetID())
    done.settle()
    assert "RAS ({:.1f}, {:.1f}, {:.1f})".format(*a_transform[1](tip)) in done.ui.resultLabel.text


@pytest.mark.parametrize("way", ["cancel", "delete the input", "close the scene"])
def test_a_run_can_be_broken_off(scene, panel, worker, a_tube, way):
    other = add_volume(a_tube, "Other")
    worker.is_held = True
    panel.press("apply", wait=False)
    assert not panel.ui.applyButton.enabled
    if way == "cancel":
        panel.press("cancel")
    elif way == "delete the input":
        scene.RemoveNode(panel.session.settings.volume)
    else:
        scene.Clear(False)
    panel.settle()
    assert not panel.ui.progressFrame.visible
    assert not scene.GetNumberOfNodesByClass("vtkMRMLSegmentationNode")
    assert panel.ui.inputSelector.currentNode() is not other


def test_a_2d_image_gets_a_message(panel):
    panel.ui.inputSelector.setCurrentNode(
        slicer.util.addVolumeFromArray(np.ones((1, 40, 40), "u1"))
    )
    panel.press("apply")
    assert "needs a 3D volume" in panel.ui.messageLabel.text


def test_a_refresh_leaves_the_selectors_alone(done, monkeypatch):
    monkeypatch.setattr(slicer_widgets.qMRMLNodeComboBox, "setCurrentNode", choose := Mock())
    done.press("swap")
    choose.assert_not_called()


def test_after_cleanup_nothing_wakes_the_panel(scene, worker, a_tube):
    driver = Driver()
    driver.close()
    add_volume(a_tube, "Echo")
    for button in driver.frame.target.findChildren(QtWidgets.QPushButton):
        button.click()
    assert not driver.widget.panel.timer.active


def test_the_desktop_smoke_test_passes_here_with_the_real_worker(bare_panel, monkeypatch, capsys):
    widgets = {"CatheterSeg": bare_panel.widget, "SegmentEditor": Mock()}
    monkeypatch.setattr(slicer.util, "selectModule", Mock())
    monkeypatch.setattr(slicer.util, "getModuleWidget", widgets.get)
    monkeypatch.setattr(slicer.util, "exit", leave := Mock())
    slicer.app.processEvents = QtWidgets.QApplication.processEvents
    slicer.mrmlScene.AddNewNodeByClass("vtkMRMLCameraNode")
    smoke.main()
    assert leave.call_args == call(0), capsys.readouterr().err
