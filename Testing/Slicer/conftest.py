import sys
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import Mock

TESTING = Path(__file__).parents[1]
sys.path += [str(TESTING), str(TESTING.parent / "CatheterSeg")]

import headless_slicer
import numpy as np
import pytest
import pythonqt
import slicer
import tubes
from inline_worker import GreyLoop, GreyTracker, InlineWorker
from scipy.spatial.transform import Rotation

from CatheterSegLib import Volume
from CatheterSegLib.io.cases import read_case
from CatheterSegLib.io.volumes import write_volume
from CatheterSegLib.methods.registry import DEFAULT_METHOD
from CatheterSegLib.worker import tasks

headless_slicer.install()
from driver import Driver

import CatheterSeg
from CatheterSegLib.scene.loading import add_volume
from CatheterSegLib.utils.resources import SAMPLE_PATH


@pytest.fixture
def scene(tmp_path):
    yield headless_slicer.new_scene(tmp_path)
    errors, pythonqt.slot_errors[:] = pythonqt.slot_errors[:], []
    assert not errors


@pytest.fixture(scope="session")
def method():
    """It also runs with Slicer 5.10's packages, among which is no torch."""
    return DEFAULT_METHOD


@pytest.fixture(scope="session")
def an_oblique_sample():
    """The sample, cropped around its catheter: tilted, shifted, anisotropic and left-handed."""
    case = read_case(SAMPLE_PATH)
    crop = case.volume.around(case.centrelines_ras[0], 14)
    steps_ras = tubes.GRID.steps_ras * 1.08
    return Volume.from_steps(np.ascontiguousarray(crop.voxels), steps_ras, [12, -30, 7])


@pytest.fixture(scope="session")
def a_tube():
    return tubes.echo(tubes.arc())


@pytest.fixture
def a_folder(a_tube, tmp_path):
    folder = tmp_path / "Fälle 症例" / ("a long way down " * 14).strip()
    for name, volume in {"a": a_tube, "b": a_tube, "c": tubes.echo()}.items():
        write_volume(volume, folder / f"{name}.nrrd")
    return folder


@pytest.fixture
def worker(monkeypatch):
    """Puts the substitute in the real worker's place."""
    worker = InlineWorker()
    monkeypatch.setattr(CatheterSeg, "shared_worker", lambda: worker)
    monkeypatch.setattr(tasks, "segment", tubes.segment_by_grey)
    monkeypatch.setattr(tasks, "Tracker", GreyTracker)
    monkeypatch.setattr(tasks, "RecordingTracker", GreyLoop)
    return worker


@pytest.fixture
def session(scene, worker, a_tube):
    session = CatheterSeg.CatheterSegLogic().session
    session.choose_volume(add_volume(a_tube, "Echo"))
    yield session
    for runner in session.runners:  # or they would end in a later test, when they are collected
        runner.cancel()


@pytest.fixture
def editor(session):
    session.segment()
    session.wait()
    return session.editor


@pytest.fixture
def a_transform(scene):
    """A transform node, and the function that it applies."""
    matrix = np.eye(4)
    matrix[:3, :3] = Rotation.from_euler("zx", [70, 25], degrees=True).as_matrix()
    matrix[:3, 3] = [100, -40, 15]
    node = scene.AddNewNodeByClass("vtkMRMLLinearTransformNode")
    slicer.util.updateTransformMatrixFromArray(node, matrix)
    return node, lambda points: points @ matrix[:3, :3].T + matrix[:3, 3]


@pytest.fixture
def bare_panel(scene, method):
    driver = Driver()
    driver.session.settings.method = method
    yield driver
    driver.close()


@pytest.fixture
def panel(worker, bare_panel, a_tube):
    add_volume(a_tube, "Echo")
    bare_panel.settle()
    return bare_panel


@pytest.fixture
def done(panel):
    panel.press("apply")
    return panel


@pytest.fixture
def confirm(monkeypatch):
    monkeypatch.setattr(slicer.util, "confirmOkCancelDisplay", dialog := Mock(return_value=False))
    monkeypatch.setattr(slicer.util, "confirmYesNoDisplay", dialog)
    return dialog


@pytest.fixture
def clock(monkeypatch):
    """By which a result's age is told. It moves only when `now_s` is set."""
    clock = SimpleNamespace(now_s=0.0)
    monkeypatch.setattr("CatheterSegLib.scene.status.monotonic", lambda: clock.now_s)
    return clock
