"""A file gives the same volume, whether the library reads it, the panel opens it, or Slicer."""

import json

import numpy as np
import pytest
import slicer
import user
from dicom_files import write_enhanced
from image_files import write_4d, write_sequence
from scipy.spatial.transform import Rotation

from CatheterSegLib import InputError, Volume, read_recording
from CatheterSegLib.io.volumes import write_volume
from CatheterSegLib.scene.frames import Frames
from CatheterSegLib.scene.inputs import volume_from_node
from CatheterSegLib.scene.loading import add_file

FRAMES = np.random.default_rng(0).integers(0, 255, (3, 12, 7, 5), np.uint8)
TILT = Rotation.from_euler("xyz", [20, -35, 50], degrees=True).as_matrix()
VOLUME = Volume.from_steps(FRAMES[0], np.diag([0.6, 0.5, 0.4]) @ TILT, [12, -30, 7])


def assert_holds(volume, voxels):
    assert np.array_equal(volume.resample_like(VOLUME, nearest=True).voxels, voxels)


@pytest.mark.parametrize("name", ["écho 1.nrrd", "a.nii.gz", "a.mha"])
@pytest.mark.parametrize("dtype", ["u1", "i2", "f4"])
def test_slicers_reader_and_the_panels_agree(scene, tmp_path, name, dtype):
    voxels = FRAMES[0].astype(dtype) - np.dtype(dtype).type(100)
    write_volume(VOLUME.with_voxels(voxels), tmp_path / name)
    loaded = slicer.modules.volumes.logic().AddArchetypeVolume(str(tmp_path / name), "Echo")
    for node in (loaded, add_file(tmp_path / name)):
        assert_holds(volume_from_node(node), voxels)


def test_grey_that_slicer_loaded_as_rgb_is_used_and_colour_is_refused(session, a_tube):
    node = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLVectorVolumeNode")
    node.SetIJKToRASMatrix(slicer.util.vtkMatrixFromArray(a_tube.ijk_to_ras))
    slicer.util.updateVolumeFromArray(node, np.stack([a_tube.voxels] * 3, axis=-1))
    session.choose_volume(node)
    session.segment()
    session.wait()
    assert np.array_equal(user.mask_of(session.nodes), a_tube.voxels == 220)
    slicer.util.updateVolumeFromArray(node, np.stack(FRAMES, axis=-1))
    with pytest.raises(InputError, match="Doppler"):
        volume_from_node(node)


@pytest.mark.parametrize(
    ("name", "write"),
    [("a.seq.nrrd", write_sequence), ("a.nii.gz", write_4d), ("a", write_enhanced)],
)
def test_an_opened_recording_is_a_sequence_that_slicer_saves_readably(scene, tmp_path, name, write):
    write(tmp_path / name, VOLUME, FRAMES)
    frames = Frames(proxy := add_file(tmp_path / name))
    assert list(map(float, frames.names)) == [0, 0.04, 0.08]
    storage = scene.AddNewNodeByClass("vtkMRMLVolumeSequenceStorageNode")
    storage.SetFileName(str(tmp_path / "saved.seq.nrrd"))
    assert storage.WriteData(frames.master)
    saved = read_recording(tmp_path / "saved.seq.nrrd")
    assert saved.times_s == (0, 0.04, 0.08)
    for time, frame, voxels in zip(frames.names, saved.frames, FRAMES, strict=True):
        assert_holds(volume_from_node(frames.item(proxy, time)), voxels)
        assert_holds(frame, voxels)


def test_a_frame_that_is_refused_leaves_the_scene_unchanged(scene, tmp_path):
    colours = np.stack([FRAMES] * 3, axis=-1)
    colours[1, ..., 0] = 0
    np.save(tmp_path / "a.npy", colours)
    before = scene.GetNumberOfNodes()
    with pytest.raises(InputError, match="Doppler"):
        add_file(tmp_path / "a.npy", (1, 1, 1))
    assert scene.GetNumberOfNodes() == before


@pytest.mark.parametrize("count", [1, 2])
def test_a_beam_space_volume_keeps_its_apex_until_it_is_moved(scene, tmp_path, count):
    np.save(tmp_path / "a.npy", FRAMES[:count])
    geometry = {"range_mm": [5, 20], "azimuth_deg": [-30, 30], "elevation_deg": [-20, 20]}
    geometry |= {"steering": "sine", "axes": ["frame", "range", "azimuth", "elevation"]}
    (tmp_path / "a.beams.json").write_text(json.dumps(geometry))
    node = add_file(tmp_path / "a.npy")
    assert volume_from_node(node).apex_ras.tolist() == [0, 0, 0]
    node.SetOrigin(1, 2, 3)
    assert volume_from_node(node).apex_ras is None
