import sys
from types import SimpleNamespace

import numpy as np
import pytest
import pythonqt
import slicer
from slice_views import SliceView

from CatheterSeg import CatheterSeg, CatheterSegWidget
from CatheterSegLib.gui import panel
from CatheterSegLib.gui.torch_install import offer_torch_install


@pytest.fixture
def ui(scene):
    widget = CatheterSegWidget(pythonqt.module_frame())
    widget.setup()
    yield widget.panel.ui
    widget.cleanup()


def test_the_module_describes_itself():
    parent = SimpleNamespace()
    CatheterSeg(parent)
    assert "not a medical device" in parent.helpText
    assert not parent.icon.pixmap(32).isNull()


def test_apply_waits_for_an_input(ui, a_volume_node):
    assert not ui.applyButton.enabled
    assert "Load" in ui.applyButton.toolTip
    ui.inputSelector.setCurrentNode(a_volume_node)
    assert ui.applyButton.enabled


@pytest.mark.parametrize(("index", "kind"), [(0, "Segmentation"), (1, "LabelMapVolume")])
def test_apply_adds_the_chosen_output(scene, ui, a_volume_node, index, kind):
    ui.inputSelector.setCurrentNode(a_volume_node)
    ui.outputComboBox.currentIndex = index
    ui.applyButton.click()
    assert ui.resultLabel.text.startswith("Instrument 1: tip at")
    assert scene.GetNumberOfNodesByClass(f"vtkMRML{kind}Node") == 1


def test_apply_shows_the_tip_in_the_slice_view(ui, a_volume_node):
    view = SliceView("Red", "Axial")
    view.logic.GetSliceCompositeNode().SetBackgroundVolumeID(a_volume_node.GetID())
    view.logic.FitSliceToAll()
    assert not np.ptp(view.pixels(), axis=2).any()
    ui.inputSelector.setCurrentNode(a_volume_node)
    ui.applyButton.click()
    tip = slicer.util.arrayFromMarkupsControlPoints(slicer.util.getNode("Echo Instrument 1 tip"))[0]
    assert view.node.GetSliceOffset() == pytest.approx(tip[2])
    assert (np.ptp(view.pixels(), axis=2) > 50).sum() > 20


def test_a_2d_image_gets_a_message(ui):
    ui.inputSelector.setCurrentNode(slicer.util.addVolumeFromArray(np.ones((1, 40, 40), np.uint8)))
    ui.applyButton.click()
    assert "needs a 3D volume" in ui.resultLabel.text


@pytest.mark.parametrize("agrees", [False, True])
def test_torch_is_installed_only_after_a_yes(ui, a_volume_node, monkeypatch, agrees):
    installed = []
    monkeypatch.setattr(panel, "find_spec", lambda name: None)
    monkeypatch.setattr(slicer.util, "confirmOkCancelDisplay", lambda question: agrees)
    monkeypatch.setattr(slicer.util, "pip_install", installed.append)
    ui.inputSelector.setCurrentNode(a_volume_node)
    ui.applyButton.click()
    assert installed == ["torch"] * agrees


def test_the_pytorch_extension_installs_torch_when_it_is_there(scene, monkeypatch):
    calls = []
    logic = SimpleNamespace(installTorch=lambda **options: calls.append(options))
    monkeypatch.setitem(
        sys.modules, "PyTorchUtils", SimpleNamespace(PyTorchUtilsLogic=lambda: logic)
    )
    monkeypatch.setattr(slicer.util, "confirmOkCancelDisplay", lambda question: True)
    offer_torch_install()
    assert calls == [{"askConfirmation": False}]


def test_the_panel_gives_the_tip_in_world_coordinates(scene, ui, a_volume_node):
    shift = np.eye(4)
    shift[0, 3] = 1000
    transform = scene.AddNewNodeByClass("vtkMRMLLinearTransformNode")
    slicer.util.updateTransformMatrixFromArray(transform, shift)
    a_volume_node.SetAndObserveTransformNodeID(transform.GetID())
    ui.inputSelector.setCurrentNode(a_volume_node)
    ui.applyButton.click()
    local = slicer.util.arrayFromMarkupsControlPoints(slicer.util.getNode("Echo Instrument 1 tip"))
    assert f"RAS ({local[0, 0] + 1000:.1f}," in ui.resultLabel.text
