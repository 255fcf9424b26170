import tracemalloc

import numpy as np
import pytest
from dicom_files import write_enhanced, write_philips, write_series
from image_files import write_4d, write_sequence

from CatheterSegLib import InputError, Volume, read_recording
from CatheterSegLib.io import stored

FRAMES = np.random.default_rng(0).integers(0, 4, (24, 2, 250, 400), np.uint8)
SPACING_MM = (0.4, 0.5, 0.6)
VOLUME = Volume(FRAMES[0], np.diag([*SPACING_MM, 1]))


def write_timed_series(folder):
    for index, frame in enumerate(FRAMES):
        write_series(folder, VOLUME.with_voxels(frame), prefix=f"{index}_", TriggerTime=40 * index)


WRITERS = {
    "a.seq.nrrd": lambda path: write_sequence(path, VOLUME, FRAMES, pack=None),
    "a.nii.gz": lambda path: write_4d(path, VOLUME, FRAMES),
    "a.mha": lambda path: write_4d(path, VOLUME, FRAMES),
    "a.npy": lambda path: np.save(path, FRAMES),
    "philips": lambda path: write_philips(path, FRAMES, SPACING_MM),
    "enhanced": lambda path: write_enhanced(path, VOLUME, FRAMES),
    "series": write_timed_series,
}


@pytest.mark.parametrize("name", WRITERS)
def test_frames_are_not_all_held_at_once(tmp_path, name):
    WRITERS[name](tmp_path / name)
    tracemalloc.start()
    try:
        frames = read_recording(tmp_path / name, SPACING_MM).frames
        assert all(np.array_equal(a.voxels, b) for a, b in zip(frames, FRAMES, strict=True))
        assert tracemalloc.get_traced_memory()[1] < FRAMES.nbytes / 2
    finally:
        tracemalloc.stop()


def test_frames_in_order_are_unpacked_in_one_pass(tmp_path, monkeypatch):
    write_sequence(tmp_path / "a.nrrd", VOLUME, FRAMES[:, :, :9])
    frames, streams = read_recording(tmp_path / "a.nrrd").frames, []
    start = stored.zlib.decompressobj
    monkeypatch.setattr(stored.zlib, "decompressobj", lambda bits: streams.append(1) or start(bits))
    for index in range(1, len(frames)):
        assert not np.array_equal(frames[index - 1].voxels, frames[index].voxels)
    assert len(streams) == 1


def test_frames_index_and_slice_as_a_tuple_does(tmp_path):
    np.save(tmp_path / "a.npy", FRAMES[:5])
    frames = read_recording(tmp_path / "a.npy", SPACING_MM).frames
    assert np.array_equal([each.voxels for each in frames[-2::-2]], FRAMES[3::-2])
    with pytest.raises(IndexError):
        frames[5]


def test_a_file_that_changes_while_it_is_open_is_not_mixed_in(tmp_path):
    np.save(tmp_path / "a.npy", FRAMES[:3])
    frames = read_recording(tmp_path / "a.npy", SPACING_MM).frames
    np.save(tmp_path / "a.npy", FRAMES[3:7])
    with pytest.raises(InputError, match=r"a\.npy: It has changed"):
        frames[0]
