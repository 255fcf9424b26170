import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from scipy.ndimage import gaussian_filter

from CatheterSegLib import Volume, segment
from CatheterSegLib.io.volumes import write_volume

SCRIPT = """
import sys

sys.modules.update(dict.fromkeys(["matplotlib", "skimage", "sklearn", "torch", "tqdm"]))
method, volume_path, folder, *sys.path[:0] = sys.argv[1:]

import headless_slicer
import slicer

headless_slicer.install()
from CatheterSeg import CatheterSegLogic
from CatheterSegLib import read_volume

headless_slicer.new_scene(folder)
volume = read_volume(volume_path)
node = slicer.util.addVolumeFromArray(volume.voxels, volume.ijk_to_ras)
print(CatheterSegLogic().segment(node, method).result.summary())
"""


@pytest.mark.parametrize("method", ["scout", "classic"])
def test_it_runs_on_the_packages_that_slicer_bundles(method, tmp_path):
    voxels = np.full((40, 40, 40), 0.05)
    voxels[18:21, 18:22, 5:35] = 1
    volume = Volume(gaussian_filter(voxels, 1), np.diag([0.8, 0.8, 0.8, 1]))
    here, volume_path = Path(__file__).parent, tmp_path / "echo.nrrd"
    write_volume(volume, volume_path)
    imports = [here, here.parents[1], here.parents[1] / "CatheterSeg"]
    command = [sys.executable, "-c", SCRIPT, method, volume_path, tmp_path, *imports]
    expected = segment(volume, method)
    assert expected.instruments
    assert expected.summary() in subprocess.check_output(command, text=True)
