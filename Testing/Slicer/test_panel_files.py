"""Opening files from the panel."""

from types import SimpleNamespace
from unittest.mock import Mock

import numpy as np
import pytest
import pythonqt
import SimpleITK as sitk
import slicer
import sweep_files
import tubes

from CatheterSegLib import read_volume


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


@pytest.mark.parametrize("is_given", [True, False])
def test_a_sweep_asks_for_its_calibration(panel, tmp_path, monkeypatch, is_given):
    sweep = sweep_files.write_wire_sweep(tmp_path / "wire.igs.mha")
    settings = sweep_files.write_settings(tmp_path / "plus.xml")
    choose = Mock(side_effect=[str(sweep), str(settings) if is_given else ""])
    monkeypatch.setattr(pythonqt, "QFileDialog", Mock(getOpenFileName=choose), raising=False)
    panel.press("open")
    if is_given:
        voxels = slicer.util.arrayFromVolume(panel.ui.inputSelector.currentNode())
        assert np.array_equal(voxels, read_volume(sweep, calibration=settings).voxels)
    else:
        assert "needs its probe's calibration" in panel.ui.messageLabel.text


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
