import json

import numpy as np
from dicom_files import PATIENT, write_philips, write_series

from CatheterSegLib import Volume
from CatheterSegLib.cli import main

FRAMES = np.random.default_rng(0).integers(0, 255, (3, 12, 7, 5), np.uint8)


def test_the_command_tracks_a_dicom_sequence_and_copies_no_name(an_oblique_volume, tmp_path, capfd):
    (tmp_path / "in").mkdir()
    write_philips(tmp_path / "in/1.2.7", np.stack([an_oblique_volume.voxels] * 2), (0.6, 0.55, 0.5))
    assert main(["segment", str(tmp_path / "in"), "-o", str(tmp_path / "out")]) == 0
    record = json.loads((tmp_path / "out/1.2.7/frame_0001.json").read_text())
    assert (record["time_s"], record["instruments"][0]["label"]) == (0.04, 1)
    written = b"".join(path.read_bytes() for path in (tmp_path / "out/1.2.7").iterdir())
    assert PATIENT[:6].encode() not in written + "".join(capfd.readouterr()).encode()


def test_the_slices_of_a_series_are_segmented_once(tmp_path, capsys):
    write_series(tmp_path / "series", Volume(FRAMES[0], 2 * np.eye(4)))
    slices = map(str, sorted((tmp_path / "series").iterdir()))
    assert main(["segment", *slices, "-o", str(tmp_path / "out")]) == 0
    assert capsys.readouterr().out.count("IM") == 1


def test_a_sequence_that_has_no_room_for_its_folder_does_not_stop_a_batch(tmp_path, capsys):
    for name in ("IM_0001", "IM_0002.dcm"):
        write_philips(tmp_path / name, FRAMES, (2, 2, 2))
    assert main(["segment", str(tmp_path), "-o", str(tmp_path), "--method", "classic"]) == 2
    assert "Choose another output folder" in capsys.readouterr().err
    assert (tmp_path / "IM_0002/frame_0002.json").exists()


def test_the_frames_of_two_recordings_are_not_mixed(tmp_path, capsys):
    command = ["segment", str(tmp_path / "a.dcm"), "-o", str(tmp_path), "--method", "classic"]
    for count, status in ((3, 0), (3, 0), (2, 2)):
        write_philips(tmp_path / "a.dcm", FRAMES[:count], (2, 2, 2))
        assert main(command) == status
    assert "longer recording" in capsys.readouterr().err
    write_philips(tmp_path / "a.dcm", FRAMES[[0, 2, 1]], (2, 2, 2))
    assert main(command) == 2
    assert "another 'frame_0001'" in capsys.readouterr().err
