import sys
from pathlib import Path

import headless_slicer
import pytest
import pythonqt
import slicer

headless_slicer.install()
sys.path.append(str(Path(__file__).parents[2] / "CatheterSeg"))


@pytest.fixture
def scene(tmp_path):
    yield headless_slicer.new_scene(tmp_path)
    errors, pythonqt.slot_errors[:] = pythonqt.slot_errors[:], []
    assert not errors


@pytest.fixture
def a_volume_node(scene, an_oblique_volume):
    volume = an_oblique_volume
    return slicer.util.addVolumeFromArray(volume.voxels.copy(), volume.ijk_to_ras, "Echo")
