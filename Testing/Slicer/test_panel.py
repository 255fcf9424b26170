"""The real `.ui` file and widget code. A run is a substitute's, unless the test says otherwise."""

import logging
import sys
from types import SimpleNamespace
from unittest.mock import Mock, call

import numpy as np
import pytest
import pythonqt
import SimpleITK as sitk
import slicer
import slicer_widgets
import smoke
import tubes
import user
from driver import Driver
from PySide6 import QtWidgets

import CatheterSeg
from CatheterSegLib import InputError
from CatheterSegLib.curves import distances_mm
from CatheterSegLib.gui.torch_install import offer_torch_install
from CatheterSegLib.io.volumes import write_volume
from CatheterSegLib.methods import METHODS
from CatheterSegLib.scene import session as session_module
from CatheterSegLib.scene.loading import add_volume
from CatheterSegLib.scene.settings import Settings
from CatheterSegLib.worker import tasks


@pytest.fixture
def confirm(monkeypatch):
    monkeypatch.setattr(slicer.util, "confirmOkCancelDisplay", dialog := Mock(return_value=False))
    return dialog


def test_the_module_describes_itself():
    parent = SimpleNamespace()
    CatheterSeg.CatheterSeg(parent)
    assert "not a medical device" in parent.helpText
    assert not parent.icon.pixmap(32).isNull()


def test_the_panel_opens_simple_and_every_control_has_a_tooltip(bare_panel):
    ui = vars(bare_panel.ui)
    assert all(widget.collapsed for name, widget in ui.items() if name.endswith("Section"))
    kinds = ("Button", "ComboBox", "Selector", "Slider", "Edit", "SpinBox", "CheckBox")
    assert all(widget.toolTip for name, widget in ui.items() if name.endswith(kinds))
    assert not ui["applyButton"].enabled
    assert "Load" in ui["applyButton"].toolTip
    labels = [w for name, w in ui.items() if name.endswith("Label") and name != "noticeLabel"]
    assert {label.textFormat.name for label in labels} == {"PlainText"}
    assert ui["methodComboBox"].count == len(METHODS)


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


@pytest.fixture
def open_file(panel, monkeypatch):
    def choose(path):
        dialog = SimpleNamespace(getOpenFileName=lambda _parent, _title: str(path))
        monkeypatch.setattr(pythonqt, "QFileDialog", dialog, raising=False)
        panel.press("open")

    return choose


@pytest.mark.parametrize(("frame_ms", "names"), [(40, ["0.0", "0.04"]), (0.5, ["0", "1"])])
def test_several_frames_open_as_a_sequence(panel, open_file, a_tube, tmp_path, frame_ms, names):
    slicer.modules.sequences.showSequenceBrowser = toolbar = Mock()
    frames = np.array([a_tube.voxels, tubes.echo().voxels])
    image = sitk.GetImageFromArray(frames, isVector=False)
    image.SetSpacing((0.7, 0.65, 0.6, frame_ms / 1000))
    sitk.WriteImage(image, str(tmp_path / "beat.nii"))
    open_file(tmp_path / "beat.nii")
    node = panel.ui.inputSelector.currentNode()
    assert np.array_equal(slicer.util.arrayFromVolume(node), frames[0])
    assert node.GetSpacing() == pytest.approx((0.7, 0.65, 0.6))
    panel.press("sequence")
    assert panel.session.nodes.frames.names == names
    toolbar.assert_called_once_with(panel.session.nodes.frames.browser)


def test_a_file_that_cannot_be_opened_names_the_way_out(scene, panel, open_file, tmp_path):
    before = scene.GetNumberOfNodes()
    (tmp_path / "echo.vol").write_bytes(b"KRETZFILE")
    open_file(tmp_path / "echo.vol")
    assert "SlicerHeart" in panel.ui.messageLabel.text
    assert scene.GetNumberOfNodes() == before


@pytest.mark.parametrize(
    ("answer", "spacing_mm", "message"),
    [
        ("0,5", (0.5, 0.5, 0.5), ""),
        ("0.4, 0.5, 0.6", (0.4, 0.5, 0.6), ""),
        ("", None, ""),
        ("half", None, "Give one voxel size"),
        ("1 -1 1", None, "three positive numbers"),
    ],
)
def test_a_missing_voxel_size_is_asked_for(
    panel, open_file, a_tube, tmp_path, monkeypatch, answer, spacing_mm, message
):
    dialog = SimpleNamespace(getText=lambda _parent, _title, _question: answer)
    monkeypatch.setattr(pythonqt, "QInputDialog", dialog, raising=False)
    np.save(tmp_path / "bare.npy", a_tube.voxels)
    open_file(tmp_path / "bare.npy")
    node = slicer.mrmlScene.GetFirstNodeByName("bare")
    assert (node and node.GetSpacing()) == spacing_mm
    assert panel.ui.messageLabel.visible == bool(message)
    assert message in panel.ui.messageLabel.text


def test_a_2d_image_gets_a_message(panel):
    panel.ui.inputSelector.setCurrentNode(
        slicer.util.addVolumeFromArray(np.ones((1, 40, 40), "u1"))
    )
    panel.press("apply")
    assert "needs a 3D volume" in panel.ui.messageLabel.text


def test_finding_nothing_offers_the_rejected_candidates(panel):
    slicer.util.updateVolumeFromArray(panel.session.settings.volume, tubes.echo().voxels)
    panel.press("apply")
    assert panel.ui.resultLabel.text.startswith("No instrument found.")
    assert not panel.ui.correctSection.collapsed
    assert panel.ui.candidateComboBox.currentText.endswith("confidence 0.30")
    panel.press("addCandidate")
    assert distances_mm(panel.session.line_world(), tubes.FAINT_LINE).max() < 2


@pytest.fixture
def without_torch(panel, monkeypatch):
    monkeypatch.setattr(session_module, "find_spec", lambda name: None)
    panel.session.settings.method = next(each.name for each in METHODS if each.needs_torch)
    panel.widget.panel.wake()
    panel.settle()
    return panel


def test_without_torch_the_classic_method_is_one_click_away(without_torch):
    without_torch.press("classic")
    assert "Ran classic" in without_torch.ui.provenanceLabel.text
    assert not without_torch.ui.torchFrame.visible


@pytest.mark.parametrize("agrees", [False, True])
def test_torch_is_installed_only_after_a_yes(without_torch, confirm, monkeypatch, agrees):
    monkeypatch.setattr(slicer.util, "pip_install", install := Mock(), raising=False)
    confirm.return_value = agrees
    without_torch.press("install")
    assert "GB" in confirm.call_args.args[0]
    assert install.call_args_list == [call("torch")] * agrees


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
        back_then.setattr(session_module, "find_spec", lambda name: True)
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
    monkeypatch.setattr(session_module, "find_spec", lambda name: True)
    monkeypatch.setattr(tasks._device_warnings, "buffer", [])
    panel.set("methodComboBox", currentText=next(m.name for m in METHODS if m.needs_torch))
    panel.press("apply")
    assert panel.ui.provenanceLabel.text.endswith("on cpu. PyTorch sees no CUDA GPU.")
    logging.getLogger("CatheterSegLib.tensors").warning("The GPU is too old.")
    panel.press("apply")
    assert panel.ui.provenanceLabel.text.endswith("on cpu. The GPU is too old.")


def test_a_refresh_leaves_the_selectors_alone(done, monkeypatch):
    monkeypatch.setattr(slicer_widgets.qMRMLNodeComboBox, "setCurrentNode", choose := Mock())
    done.press("swap")
    choose.assert_not_called()


def test_a_bad_model_is_reported_when_it_is_chosen(panel, tmp_path):
    panel.set("modelEdit", currentPath=str(tmp_path))
    assert "Cannot read the model" in panel.ui.messageLabel.text
    panel.set("modelEdit", currentPath="")
    assert not panel.ui.messageLabel.visible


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


def test_views_and_target(scene, done):
    yellow = slicer.vtkMRMLSliceNode()
    yellow.SetLayoutName("Yellow")
    scene.AddNode(yellow)
    done.press("align")
    done.set("travelSlider", value=10.0)
    centre = slicer.util.arrayFromVTKMatrix(yellow.GetSliceToRAS())[:3, 3]
    assert np.linalg.norm(centre - done.session.line_world()[0]) == pytest.approx(10, abs=0.2)
    done.press("restore")
    assert yellow.GetSliceOffset() == 0

    done.press("target")
    user.click(done.session.line_world()[0] + [0, 3, 4])
    done.settle()
    assert done.ui.distanceLabel.text == "Tip to target: 5.0 mm"
    scene.RemoveNode(done.ui.targetSelector.currentNode())
    done.settle()
    assert not done.ui.distanceLabel.visible, "the selector's jump to the tip is no choice"


def test_a_sequence_is_segmented_whole_and_the_panel_follows_its_frames(panel, a_tube):
    assert not panel.ui.sequenceButton.visible
    browser, proxy = user.load_sequence([a_tube, tubes.echo()])
    panel.ui.inputSelector.setCurrentNode(proxy)
    panel.settle()
    panel.press("sequence")
    assert panel.ui.resultLabel.text.startswith("Instrument 1")
    browser.SelectNextItem()
    panel.settle()
    assert panel.ui.resultLabel.text.startswith("No instrument found")
    slicer.app.layoutManager = Mock()
    panel.press("plot")
    slicer.app.layoutManager().setLayout.assert_called_once()


def test_live_follows_the_input_until_it_is_switched_off(panel):
    panel.press("live", wait=False)
    panel.until(lambda: panel.ui.resultLabel.text.startswith("Instrument 1"))
    assert not panel.ui.swapButton.enabled
    slicer.util.updateVolumeFromArray(panel.session.settings.volume, tubes.echo().voxels)
    panel.until(lambda: panel.ui.resultLabel.text.startswith("No instrument"))
    panel.press("live")
    assert panel.ui.applyButton.enabled


def test_a_folder_is_reviewed_from_the_keyboard(panel, a_folder, confirm):
    panel.set("folderEdit", currentPath=str(a_folder))
    panel.press("review")
    panel.type("PgDown")
    panel.press("swap")
    assert "not accepted yet" in panel.ui.reviewLabel.text
    panel.type("Ctrl+Shift+E")
    confirm.assert_called_once()
    for keys in ("Ctrl+Return", "Ctrl+Shift+E", "Ctrl+Shift+K", "PgDown", "PgUp"):
        panel.type(keys)
    cases = panel.ui.caseComboBox
    assert [cases.itemText(n) for n in range(3)] == ["a (skipped)", "b (corrected)", "c (empty)"]
    assert panel.ui.reviewLabel.text.startswith("3 of 3")
    panel.set("caseComboBox", currentIndex=1)
    assert panel.ui.inputSelector.currentNode().GetName().startswith("b")
    panel.press("review")
    assert not panel.ui.caseFrame.visible


def test_a_guessed_tip_becomes_truth_only_after_a_yes(panel, a_folder, a_tube, confirm):
    write_volume(a_tube.with_voxels((a_tube.voxels == 220).astype("u1")), a_folder / "a.seg.nrrd")
    panel.set("folderEdit", currentPath=str(a_folder))
    panel.press("review")
    assert "the tip is a guess" in panel.ui.reviewLabel.text
    with pytest.raises(InputError, match="Check its tip"):
        panel.session.review.accept()
    for confirm.return_value in (False, True):
        panel.press("accept")
        assert (a_folder / "a.mrk.json").exists() == confirm.return_value
    assert "guess" not in panel.ui.reviewLabel.text


def test_a_stroke_in_segment_editor_is_on_disk_at_once(panel, a_folder, a_tube):
    panel.set("folderEdit", currentPath=str(a_folder))
    panel.press("review")
    image = panel.session.nodes.mask_node.GetBinaryLabelmapInternalRepresentation("Instrument_1")
    image.GetPointData().GetScalars().Fill(1)
    image.Modified()
    panel.settle()
    kept = panel.session.review.folder.latest("a", a_tube)
    assert len(kept.traces[0].voxels_kji) == image.GetNumberOfPoints()


def test_a_scene_that_names_an_unknown_method_gets_a_message(panel):
    panel.session.settings.method = "from-the-future"
    panel.press("hint")
    user.click(tubes.arc()[0])
    panel.settle()
    assert "no method 'from-the-future'" in panel.ui.messageLabel.text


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
