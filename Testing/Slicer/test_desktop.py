"""What desktop Slicer does around the module, as its source has it."""

import ast
import re
import runpy
import sys
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import Mock, call
from urllib.parse import urlparse
from urllib.request import url2pathname

import dicom_files
import numpy as np
import pytest
import pythonqt
import scipy.io
import SimpleITK as sitk
import slicer
import tubes
import user
from PIL import Image
from rendered_views import SliceView, ThreeDView

import CatheterSeg
from CatheterSegLib import CatheterSegError, write_result
from CatheterSegLib.gui import torch_install
from CatheterSegLib.scene import guides, layout
from CatheterSegLib.scene.loading import add_volume
from CatheterSegLib.utils.resources import RESOURCES
from CatheterSegLib.worker import client, process

MODULE_FILE = Path(CatheterSeg.__file__)


def test_the_worker_is_pythonslicer_even_while_slicer_starts(monkeypatch, tmp_path):
    launcher = tmp_path / "PythonSlicer"
    launcher.write_text('#!/bin/sh\necho "Fatal Python error: Aborted" >&2\n')
    with launcher.open("a") as file:  # as ctkAppLauncher.cpp words it
        file.write('echo "error: [$0] exit abnormally - Report the problem." >&2\nexit 1\n')
    launcher.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(sys, "executable", "")
    cause = str(client._cause_of(process.Process().replies.get(timeout=60)))
    assert "Fatal Python error: Aborted" in cause
    assert "abnormally" not in cause


def test_adding_a_scene_keeps_the_volume_and_its_guides(scene, panel, tmp_path):
    other = slicer.vtkMRMLScene()
    other.AddNewNodeByClass("vtkMRMLTextNode")
    other.Commit(path := str(tmp_path / "other.mrml"))
    settings = panel.session.settings
    panel.press("region")
    guides.place_hint(settings, tubes.arc()[3])
    guides.place_target(settings, tubes.arc()[3])
    panel.settle()
    before = [settings.volume, settings.hint, settings.region, settings.target]
    scene.SetURL(path)
    assert scene.Import()
    assert panel.ui.inputSelector.currentNode() is None
    panel.settle()
    assert [settings.volume, settings.hint, settings.region, settings.target] == before
    assert panel.ui.inputSelector.currentNode() is settings.volume


@pytest.fixture
def pip(scene, confirm, monkeypatch):
    confirm.return_value = True
    monkeypatch.setattr(slicer.util, "pip_install", install := Mock(), raising=False)
    return install


def test_on_macos_the_pytorch_extension_is_passed_over(pip, monkeypatch):
    monkeypatch.setitem(sys.modules, "PyTorchUtils", extension := Mock())
    monkeypatch.setattr(torch_install.platform, "system", lambda: "Darwin")
    torch_install.offer_torch_install()
    assert (pip.call_args_list, extension.mock_calls) == ([call("torch")], [])


def test_an_install_that_changes_numpy_asks_for_a_restart(pip, monkeypatch):
    monkeypatch.setattr(torch_install, "version", lambda _name: "1.0")
    with pytest.raises(CatheterSegError, match="restart Slicer"):
        torch_install.offer_torch_install()


def test_nothing_can_be_started_while_pip_processes_events(panel, pip, worker):
    seen = []

    def install(_name):
        panel.ui.applyButton.click()
        panel.widget.exit()
        panel.widget.enter()
        pythonqt.application.processEvents()
        seen.append((panel.ui.applyButton.enabled, worker.is_busy))

    pip.side_effect = install
    panel.ui.installButton.click()
    panel.settle()
    assert (seen, panel.ui.applyButton.enabled) == ([(False, False)], True)


def test_a_point_off_the_slice_can_be_dragged_and_keeps_its_depth(done):
    red = SliceView("Red", "Axial", size=300)
    done.press("align")
    red.node.SetSliceOffset(red.node.GetSliceOffset() + 2)
    right, up, normal = slicer.util.arrayFromVTKMatrix(red.node.GetSliceToRAS())[:3, :3].T
    start = user.points(done.session.nodes.part("Curve1"))[4]
    for _ in red.drag([start + mm * up for mm in range(4)]):
        done.settle()
    moved = done.session.draft.traces[0].points_ras[4] - start
    assert [moved @ right, moved @ up, moved @ normal] == pytest.approx([0, 3, 0], abs=0.4)


def test_the_users_own_list_stays_the_active_one(scene, panel):
    own = scene.AddNewNodeByClass("vtkMRMLMarkupsLineNode")
    selection = slicer.app.applicationLogic().GetSelectionNode()
    for button in ("apply", "region", "target"):
        panel.press(button)
        if button == "target":
            user.click(tubes.arc()[0])
            panel.settle()
        assert selection.GetActivePlaceNodeID() == own.GetID()
        assert selection.GetActivePlaceNodeClassName() == own.GetClassName()


def test_a_click_in_3d_places_nothing_and_one_in_a_slice_does(done):
    red, three_d = SliceView("Red", "Axial", size=200), ThreeDView(size=200)
    done.press("align")
    done.press("target")
    three_d.click(point := done.session.line_world()[10])
    done.settle()
    assert (done.session.settings.target, done.ui.targetButton.checked) == (None, True)
    red.click(point)
    done.settle()
    assert np.linalg.norm(user.points(done.session.settings.target)[0] - point) < 0.6


def test_a_colour_volume_is_offered_and_segmented(scene, worker, bare_panel, a_tube):
    rgb = np.repeat(a_tube.voxels[..., None], 3, axis=-1)
    node = slicer.util.addVolumeFromArray(rgb, a_tube.ijk_to_ras, "RGB", "vtkMRMLVectorVolumeNode")
    bare_panel.settle()
    assert bare_panel.ui.inputSelector.currentNode() is node
    bare_panel.press("apply")
    assert bare_panel.session.draft.labels == [1]


@pytest.mark.parametrize(
    ("edit", "setting"),
    [
        ("modelEdit", "model"),
        ("folderEdit", "review_folder"),
        ("backgroundsEdit", "backgrounds_folder"),
    ],
)
def test_emptying_a_path_is_noticed(panel, tmp_path, edit, setting):
    for path in (str(tmp_path), ""):
        panel.set(edit, currentPath=path)
        assert getattr(panel.session.settings, setting) == path


def test_an_older_slicer_is_told_what_is_needed(monkeypatch):
    ast.parse(MODULE_FILE.read_text(encoding="utf-8"), feature_version=(3, 9))
    with monkeypatch.context() as slicer_5_8:
        slicer_5_8.setattr(sys, "version_info", (3, 9, 10))
        with pytest.raises(RuntimeError, match=r"needs Slicer 5\.10"):
            runpy.run_path(str(MODULE_FILE))


def test_a_segment_is_a_catheter_in_the_scene_and_in_a_file(editor, tmp_path):
    write_result(editor.draft.as_result(), tmp_path, "echo")
    logic = slicer.modules.segmentations.logic()
    for node in (
        editor.nodes.mask_node,
        logic.LoadSegmentationFromFile(str(tmp_path / "echo.seg.nrrd")),
    ):
        entry = node.GetSegmentation().GetSegment("Instrument_1").GetTerminology()
        assert "DICOM master list~SCT^260787004^Physical object~SCT^19923001^Catheter" in entry


def test_dropped_files_are_claimed_only_if_slicer_cannot_read_them(scene, a_tube, tmp_path):
    dicom_files.write_philips(tmp_path / "IM_0001", a_tube.voxels[None], (0.5, 0.6, 0.7))
    np.save(tmp_path / "a.npy", a_tube.voxels)
    scipy.io.savemat(tmp_path / "a.mat", {"echo": a_tube.voxels})
    sitk.WriteTransform(sitk.AffineTransform(3), str(tmp_path / "affine.mat"))
    dicom_files.save(tmp_path / "ct.dcm", "1.2.840.10008.5.1.4.1.1.2", a_tube.voxels[0])
    (tmp_path / "cut.dcm").write_bytes(bytes(128) + b"DICM")
    (tmp_path / "folder").mkdir()
    reader = CatheterSeg.CatheterSegFileReader(parent := Mock())
    claims = {path.name: reader.canLoadFileConfidence(str(path)) for path in tmp_path.iterdir()}
    assert {type(claim) for claim in claims.values()} == {float}
    assert {name for name, claim in claims.items() if claim} == {"IM_0001", "a.npy", "a.mat"}
    assert claims["IM_0001"] > 0.6

    assert reader.load({"fileName": str(tmp_path / "IM_0001")}) is True
    assert scene.GetNodeByID(*parent.loadedNodes).GetSpacing() == pytest.approx((0.5, 0.6, 0.7))
    assert reader.load({"fileName": str(tmp_path / "cut.dcm")}) is False
    assert "cut.dcm" in parent.userMessages().AddMessage.call_args.args[1]


def test_a_result_is_one_folder_beside_its_volume(scene, session, a_tube):
    tree = scene.GetSubjectHierarchyNode()
    study = tree.CreateStudyItem(tree.CreateSubjectItem(tree.GetSceneItemID(), "Case"), "Study")
    tree.CreateItem(study, node := add_volume(a_tube, "Listed"))
    session.choose_volume(node)
    session.segment()
    session.wait()
    (folder,) = {tree.GetItemParent(tree.GetItemByDataNode(n)) for n in session.nodes.outputs()}
    assert (tree.GetItemName(folder), tree.GetItemParent(folder)) == ("Listed result", study)
    session.nodes.remove_with_volume()
    assert tree.GetNumberOfItemChildren(study) == 0


def test_the_sample_is_in_sample_data_once_slicer_has_started(scene, monkeypatch):
    monkeypatch.setitem(sys.modules, "SampleData", module := Mock())
    CatheterSeg.CatheterSeg(SimpleNamespace())
    assert not module.mock_calls
    slicer.app.slots["startupCompleted()"]()
    source = module.SampleDataLogic.registerCustomSampleDataSource.call_args.kwargs
    assert source["uris"].startswith("file:")
    assert Image.open(source["thumbnailFileName"]).size == (128, 128)
    source["customDownloader"](source)
    assert scene.GetFirstNodeByName("Simulated echo").GetImageData()


def test_slicer_that_ended_with_the_screen_starts_with_views(scene, monkeypatch):
    monkeypatch.setitem(sys.modules, "SampleData", Mock())
    layout.layout_node().SetViewArrangement(layout.STILL)
    CatheterSeg.CatheterSeg(SimpleNamespace())
    slicer.app.slots["startupCompleted()"]()
    assert layout.layout_node().IsLayoutDescription(layout.STILL)
    assert "Red" in layout.layout_node().GetCurrentLayoutDescription()


def test_the_help_links_to_our_own_guide(scene):
    CatheterSeg.CatheterSeg(parent := SimpleNamespace())
    (link,) = re.findall('href="(.*?)"', parent.helpText)
    assert "Segment" in Path(url2pathname(urlparse(link).path)).read_text(encoding="utf-8")


def test_every_message_of_the_scene_and_the_panel_can_be_translated():
    library = RESOURCES.parent / "CatheterSegLib"
    plain = [
        f"{path.name}:{node.lineno}"
        for path in (*library.glob("scene/*.py"), *library.glob("gui/*.py"))
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8")))
        if isinstance(node, ast.Raise) and isinstance(node.exc, ast.Call)
        if isinstance(node.exc.args[0], ast.Constant | ast.JoinedStr)
    ]
    assert not plain
