"""The panel's options: method, model, device and the search, and what they do without torch."""

import logging
import sys
from unittest.mock import Mock, call

import numpy as np
import pytest
import slicer
import tubes
import user

from CatheterSegLib.gui import bench_section
from CatheterSegLib.gui.torch_install import offer_torch_install
from CatheterSegLib.methods.registry import METHODS
from CatheterSegLib.scene import session as session_module
from CatheterSegLib.scene.settings import Settings
from CatheterSegLib.worker import tasks


@pytest.fixture
def without_torch(panel, monkeypatch):
    monkeypatch.setattr(session_module, "has_torch", lambda: False)
    panel.session.settings.method = next(each.name for each in METHODS if each.needs_torch)
    panel.widget.panel.wake()
    panel.settle()
    return panel


def test_without_torch_scout_on_a_gpu_offers_it_too(without_torch):
    settings = without_torch.session.settings
    settings.method, settings.device = "scout", "cuda"
    assert without_torch.ui.torchFrame.visible
    without_torch.press("fallback")
    assert "Ran scout" in without_torch.ui.provenanceLabel.text


def test_without_torch_a_method_that_needs_none_is_one_click_away(without_torch):
    name = without_torch.ui.fallbackButton.text.removeprefix("Use ")
    without_torch.press("fallback")
    assert f"Ran {name}" in without_torch.ui.provenanceLabel.text
    assert not without_torch.ui.torchFrame.visible


@pytest.mark.parametrize("agrees", [False, True])
def test_torch_is_installed_only_after_a_yes(without_torch, confirm, monkeypatch, agrees):
    monkeypatch.setattr(slicer.util, "pip_install", install := Mock(), raising=False)
    confirm.return_value = agrees
    without_torch.press("install")
    assert "GB" in confirm.call_args.args[0]
    assert install.call_args_list == [call("torch")] * agrees


@pytest.mark.parametrize(
    ("name", "button", "asks"),
    [("scout", "tune", True), ("scout", "learnBackgrounds", True), ("classic", "tune", False)],
)
def test_training_a_network_offers_torch(panel, confirm, monkeypatch, tmp_path, name, button, asks):
    monkeypatch.setattr(bench_section, "has_torch", lambda: False)
    monkeypatch.setattr(panel.session.bench.runner, "start", start := Mock())
    settings = panel.session.settings
    settings.method, settings.review_folder, settings.backgrounds_folder = name, tmp_path, tmp_path
    panel.settle()
    panel.press(button)
    assert (confirm.called, start.called) == (asks, not asks)


def test_a_method_without_weights_is_listed_only_once_it_is_chosen(panel):
    name = next(each.name for each in METHODS if not each.is_shipped)
    assert panel.ui.methodComboBox.findText(name) < 0
    panel.session.settings.method = name
    panel.settle()
    assert panel.ui.methodComboBox.currentText == name


def test_the_pytorch_extension_installs_torch_when_it_is_there(scene, confirm, monkeypatch):
    monkeypatch.setitem(sys.modules, "PyTorchUtils", extension := Mock())
    confirm.return_value = True
    offer_torch_install()
    extension.PyTorchUtilsLogic().installTorch.assert_called_once_with(askConfirmation=False)


def test_the_options_reach_the_run_and_survive_saving_the_scene(scene, panel, worker, tmp_path):
    panel.set("sensitivitySlider", value=0.8)
    panel.set("countSpinBox", value=2)
    panel.press("region")
    panel.press("hint")
    user.click(tubes.arc()[3])
    panel.settle()
    options = worker.done[-1].args[1]
    assert (options["sensitivity"], options["max_instruments"]) == (0.8, 2)
    assert options["region"].holds(tubes.at(12, 18, 25))
    assert np.allclose(options["hint_ras"], tubes.arc()[3])

    text = panel.ui.resultLabel.text
    assert scene.WriteToMRB(str(tmp_path / "scene.mrb"))
    scene.Clear(False)
    panel.settle()
    assert (panel.ui.sensitivitySlider.value, panel.ui.resultLabel.text) == (0.5, "")
    assert scene.ReadFromMRB(str(tmp_path / "scene.mrb"), False)
    panel.settle()
    assert (panel.ui.sensitivitySlider.value, panel.ui.resultLabel.text) == (0.8, text)
    assert panel.ui.regionSelector.currentNode().GetName() == "Echo region"


@pytest.mark.parametrize("was_default", [False, True])
def test_a_saved_scene_keeps_its_method(scene, panel, monkeypatch, tmp_path, was_default):
    with monkeypatch.context() as back_then:
        back_then.setattr(session_module, "has_torch", lambda: True)
        if was_default:
            back_then.setattr(vars(Settings)["method"], "_default", "poi-fusenet")
            panel.session.settings.node().UnsetParameter("method")
        else:
            panel.set("methodComboBox", currentText="poi-fusenet")
        panel.press("apply")
        assert scene.WriteToMRB(str(tmp_path / "scene.mrb"))
    scene.Clear(False)
    panel.settle()
    assert panel.ui.methodComboBox.currentText != "poi-fusenet"
    assert scene.ReadFromMRB(str(tmp_path / "scene.mrb"), False)
    panel.settle()
    assert panel.ui.methodComboBox.currentText == panel.session.settings.method == "poi-fusenet"


def test_the_panel_says_why_the_gpu_was_not_used(panel, monkeypatch):
    monkeypatch.setattr(session_module, "has_torch", lambda: True)
    monkeypatch.setattr(tasks._device_warnings, "buffer", [])
    panel.set("methodComboBox", currentText=next(m.name for m in METHODS if m.needs_torch))
    panel.press("apply")
    assert panel.ui.provenanceLabel.text.endswith("on cpu. PyTorch sees no CUDA GPU.")
    logging.getLogger("CatheterSegLib.utils.tensors").warning("The GPU is too old.")
    panel.press("apply")
    assert panel.ui.provenanceLabel.text.endswith("on cpu. The GPU is too old.")


def test_a_bad_model_is_reported_when_it_is_chosen(panel, tmp_path):
    panel.set("modelEdit", currentPath=str(tmp_path))
    assert "Cannot read the model" in panel.ui.messageLabel.text
    panel.set("modelEdit", currentPath="")
    assert not panel.ui.messageLabel.visible


def test_a_scene_that_names_an_unknown_method_gets_a_message(panel):
    panel.session.settings.method = "from-the-future"
    panel.press("hint")
    user.click(tubes.arc()[0])
    panel.settle()
    assert "no method 'from-the-future'" in panel.ui.messageLabel.text
