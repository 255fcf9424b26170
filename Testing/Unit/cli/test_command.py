import json
import shutil
from contextlib import redirect_stdout

import numpy as np
import pytest
import SimpleITK as sitk
from matplotlib.image import imread

from CatheterSegLib import Volume, read_volume, segment
from CatheterSegLib.cli import main
from CatheterSegLib.evaluation.pictures import write_picture
from CatheterSegLib.io.volumes import write_volume


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def an_echo_file(an_oblique_volume, tmp_path):
    write_volume(an_oblique_volume, tmp_path / "echo.v2.nii.gz")
    return "echo.v2.nii.gz"


def names_in(folder):
    return sorted(path.name for path in folder.iterdir())


def test_segment_writes_the_three_files(an_echo_file, tmp_path):
    assert main(["segment", an_echo_file, "-o", "out"]) == 0
    assert names_in(tmp_path / "out") == ["echo.v2.json", "echo.v2.mrk.json", "echo.v2.seg.nrrd"]
    expected = segment(read_volume(an_echo_file))
    assert np.array_equal(read_volume("out/echo.v2.seg.nrrd").voxels, expected.mask)
    record = json.loads((tmp_path / "out/echo.v2.json").read_text())
    curve = json.loads((tmp_path / "out/echo.v2.mrk.json").read_text())["markups"][0]
    tip_lps = expected.instruments[0].tip_ras * [-1, -1, 1]
    assert np.allclose(
        [record["instruments"][0]["tip_lps"], curve["controlPoints"][0]["position"]],
        tip_lps,
        atol=1e-3,
    )
    assert {"method", "model", "settings", "version"} <= record.keys()


@pytest.mark.parametrize(
    ("name", "image", "message"),
    [
        ("absent.nrrd", None, "There is no file"),
        ("text.nrrd", b"hello", "Cannot read"),
        ("empty.nii.gz", b"", "Cannot read"),
        ("notes.txt", b"hello", "Cannot read"),
        ("flat.png", sitk.Image(20, 20, sitk.sitkUInt8), "is 2D"),
        ("colour.png", sitk.Image([20, 20], sitk.sitkVectorUInt8, 3), "is 2D"),
        ("slice.nrrd", sitk.Image(20, 20, 1, sitk.sitkUInt8), "is 2D"),
        ("voluson.vol", b"KRETZFILE 1.0", "SlicerHeart"),
    ],
)
def test_bad_input_gets_one_line_and_status_2(tmp_path, capfd, name, image, message):
    if isinstance(image, bytes):
        (tmp_path / name).write_bytes(image)
    elif image is not None:
        sitk.WriteImage(image, name)
    assert main(["segment", name, "-o", "out"]) == 2
    (line,) = capfd.readouterr().err.splitlines()
    assert name in line
    assert message in line
    assert not (tmp_path / "out").exists()


def test_a_batch_goes_on_past_a_bad_file(an_echo_file, tmp_path):
    assert main(["segment", "absent.nrrd", an_echo_file, "-o", "out"]) == 2
    assert (tmp_path / "out/echo.v2.json").exists()


def test_a_resumed_batch_keeps_what_was_done_and_corrected(an_echo_file, tmp_path, capsys):
    assert main(["segment", an_echo_file, "-o", "out"]) == 0
    (tmp_path / "out/echo.v2.mrk.json").write_text("corrected")
    shutil.copy(an_echo_file, "later.nii.gz")
    assert main(["segment", ".", "-o", "out", "--resume"]) == 0
    assert "Already done" in capsys.readouterr().out
    assert (tmp_path / "out/echo.v2.mrk.json").read_text() == "corrected"
    assert (tmp_path / "out/later.json").exists()


@pytest.mark.parametrize("options", [[], ["--resume"]])
def test_a_result_is_not_replaced_by_that_of_a_namesake(tmp_path, capsys, options):
    for grey, name in enumerate(("a/echo.nrrd", "b/echo.mha")):
        write_volume(Volume(np.full((9, 9, 9), grey, np.uint8), np.eye(4)), tmp_path / name)
    assert main(["segment", "a", "-o", "out"]) == 0
    assert main(["segment", "a", "-o", "out", "--spacing", "1", "1", "2"]) == 0
    before = (tmp_path / "out/echo.json").read_text()
    assert main(["segment", "b", "-o", "out", *options]) == 2
    assert "another 'echo'" in capsys.readouterr().err
    assert (tmp_path / "out/echo.json").read_text() == before


def test_a_name_that_the_log_cannot_hold_does_not_stop_a_batch(tmp_path):
    write_volume(Volume(np.ones((9, 9, 9), np.uint8), np.eye(4)), tmp_path / "症 1.nrrd")
    with (tmp_path / "log").open("w", encoding="cp1252") as log, redirect_stdout(log):
        assert main(["segment", "症 1.nrrd", "-o", "out"]) == 0
    assert (tmp_path / "log").read_text().startswith("\\u75c7 1")


def test_two_inputs_of_one_name_are_refused(capsys):
    assert main(["segment", "a/echo.nrrd", "b/echo.mha", "-o", "out"]) == 2
    assert "same files" in capsys.readouterr().err


def test_simulated_cases_can_be_segmented_but_their_truth_is_safe(tmp_path):
    assert main(["simulate", "-o", "cases", "-n", "2", "--view", "sectorless"]) == 0
    before = {path: path.read_bytes() for path in (tmp_path / "cases").iterdir()}
    assert main(["segment", "cases", "-o", "cases"]) == 2
    assert {path: path.read_bytes() for path in (tmp_path / "cases").iterdir()} == before
    assert main(["segment", *map(str, tmp_path.glob("cases/*.nrrd")), "-o", "out"]) == 0
    assert len(names_in(tmp_path / "out")) == len(before) == 6


def test_the_demo_measures_and_draws(tmp_path, capsys):
    assert main(["demo"]) == 0
    assert "tip error" in capsys.readouterr().out
    assert (
        np.ptp(imread(tmp_path / "catheterseg-demo/simulated_demo.png")[..., :3], axis=2).max()
        > 0.5
    )


def test_the_demo_leaves_a_users_volume_alone(tmp_path):
    (tmp_path / "simulated_demo.nrrd").write_bytes(b"mine")
    assert main(["demo", "-o", "."]) == 2
    assert (tmp_path / "simulated_demo.nrrd").read_bytes() == b"mine"


def test_an_empty_result_can_be_drawn(tmp_path):
    volume = Volume(np.zeros((20, 20, 20)), np.eye(4))
    write_picture(volume, segment(volume), tmp_path / "none.png")
    assert not np.ptp(imread(tmp_path / "none.png")[..., :3], axis=2).any()


def test_methods_lists_the_default(capsys):
    assert main(["methods"]) == 0
    assert "[default]" in capsys.readouterr().out


@pytest.mark.parametrize("option", [["--effort", "0"], ["--simulated", "1"], ["--seed", "-1"]])
def test_train_checks_its_settings_before_it_starts(tmp_path, option):
    assert main(["train", "-o", "run", *option]) == 2
    assert names_in(tmp_path) == []
