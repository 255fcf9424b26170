"""`segment` on whole archives: trees, shards, resuming, and runs that share a folder."""

import json
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from threading import Barrier

import numpy as np
import pytest
import sweep_files
import tubes
from dicom_files import write_series

from CatheterSegLib import InputError, Volume, read_volume, write_result
from CatheterSegLib.cli import main
from CatheterSegLib.io.inputs import find_inputs
from CatheterSegLib.io.volumes import write_volume

VOLUME = Volume(np.random.default_rng(0).integers(0, 255, (9, 9, 9), np.uint8), np.eye(4))


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def segment(*arguments):
    return main(["segment", "in", "-o", "out", "--method", "pca", *arguments])


def write_volumes(*names):
    for name in names:
        write_volume(VOLUME, Path("in", name))


def results(folder="out"):
    masks = Path(folder).rglob("*.seg.nrrd")
    return sorted(path.relative_to(folder).as_posix().removesuffix(".seg.nrrd") for path in masks)


def record(name):
    return json.loads(Path(f"out/{name}.json").read_text())


def test_one_line_says_what_was_left_out(capsys):
    write_volumes("read.nrrd", "read.seg.nrrd", "visit/nested.nrrd")
    Path("in/legacy.vtk").touch()
    Path("in/native.vol").write_bytes(b"KRETZFILE 1.0")
    np.save("in/read.npy", VOLUME.voxels)
    assert segment() == 0
    (line,) = capsys.readouterr().err.splitlines()
    for word in ("3 file", "legacy.vtk", "native.vol", "read.npy", "visit", "--recursive"):
        assert word in line


def test_the_parts_of_a_recording_are_not_said_to_be_left_out():
    write_series(Path("in"), VOLUME)
    for name in ("a.nhdr", "a.raw.gz", "b.mhd", "b.zraw", "c.npy", "c.beams.json", "d.raw"):
        Path("in", name).touch()
    found = find_inputs(["in"])
    assert [each.name for each in found.recordings] == ["IM0", "a", "b", "c"]
    assert found.left_out_files == [Path("in/d.raw")]


def test_a_tree_is_mirrored_and_its_table_has_the_failures(capsys):
    write_volumes("a/echo.nrrd", "b/c/echo.nrrd", "b/twin.nrrd", "b/twin.mha", ".trash/old.nrrd")
    write_series(Path("in/series"), VOLUME)
    Path("in/a/cut.nrrd").write_bytes(b"NRRD")
    Path("in/b/loop").symlink_to("..")
    assert segment() == 2
    assert "Add --recursive" in capsys.readouterr().err
    assert segment("--recursive") == 2
    assert results() == ["a/echo", "b/c/echo", "series/IM0"]
    *_, cut, twin, _, totals = capsys.readouterr().out.splitlines()
    assert cut.startswith("| a/cut ")
    assert "failed: Cannot read it" in cut
    assert "would write the same files" in twin
    assert totals == "6 input(s): 3 failed, 3 segmented."


def test_an_output_folder_inside_the_archive_is_not_searched():
    write_volumes("a.nrrd", "out/kept.nrrd")
    assert main(["segment", "in", "-o", "in/out", "--method", "pca", "--recursive"]) == 0
    assert results("in/out") == ["a"]


def test_shards_do_each_input_once(capsys):
    write_volumes(*(f"{n}/echo.nrrd" for n in range(6)))
    for number in "123":
        assert segment("--recursive", "--shard", f"{number}/3") == 0
    assert results() == [f"{n}/echo" for n in range(6)]
    assert capsys.readouterr().out.count("| segmented") == 6


def test_an_input_keeps_its_shard_as_the_archive_grows_or_moves():
    def shard_of(folder, count):
        Path(folder).mkdir()
        for n in range(count):
            Path(folder, f"{n}.nrrd").touch()
        return {each.name for each in find_inputs([folder]).shard(2, 4)}

    before, after = shard_of("here", 12), shard_of("there", 400)
    assert before == {name for name in after if int(name) < 12} != set()
    assert 70 < len(after) < 130


@pytest.mark.parametrize("shard", ["0/4", "5/4", "2", "a/b"])
def test_a_shard_is_counted_from_one(shard, capsys):
    with pytest.raises(SystemExit, match="2"):
        segment("--shard", shard)
    assert "from 1 to N" in capsys.readouterr().err


@pytest.mark.parametrize(
    "change",
    [
        ["--method", "line-ransac"],
        ["--sensitivity", "0.9"],
        ["--max-instruments", "1"],
        ["--spacing", "1", "1", "2"],
    ],
)
def test_resuming_redoes_what_other_settings_made(capsys, change):
    write_volumes("a.nrrd")
    for options, is_kept in (([], False), ([], True), (change, False), (change, True)):
        assert segment("--resume", *options) == 0
        assert ("Already done" in capsys.readouterr().out) == is_kept


def test_resuming_with_other_settings_leaves_a_corrected_result(capsys):
    write_volumes("a.nrrd")
    assert segment() == 0
    Path("out/a.mrk.json").write_text("corrected")
    assert segment("--resume", "--sensitivity", "0.9") == 2
    assert "left as it is" in capsys.readouterr().err
    assert Path("out/a.mrk.json").read_text() == "corrected"


def test_a_sweep_is_segmented_and_redone_with_another_calibration(capsys):
    Path("in").mkdir()
    sweep_files.write_wire_sweep(Path("in/wire.igs.mha"))
    assert segment() == 2
    assert "--calibration" in capsys.readouterr().err
    for clip, is_kept in ((160, False), (160, True), (150, False)):
        sweep_files.write_settings(Path("plus.xml"), f'ClipRectangleSize="{clip} 120"')
        assert segment("--resume", "--calibration", "plus.xml") == 0
        assert ("Already done" in capsys.readouterr().out) == is_kept
    tip_lps = np.array(record("wire.igs")["instruments"][0]["tip_lps"])
    assert sweep_files.distance_to_wire_mm(tip_lps) < 1.5


def test_a_sheared_volume_gets_its_mask_in_place():
    volume = tubes.echo(tubes.arc(), None)
    steps_ras = volume.steps_ras + np.outer([0.4, 0, 0], volume.steps_ras[1])
    sheared = Volume.from_steps(volume.voxels, steps_ras, volume.origin_ras)
    write_volume(sheared, Path("in/a.nrrd"))
    assert segment() == 0
    mask = read_volume("out/a.seg.nrrd")
    assert np.allclose(mask.ijk_to_ras, sheared.ijk_to_ras)
    assert (volume.voxels[mask.voxels > 0] == 220).mean() > 0.8


def test_of_two_runs_that_write_one_name_at_once_one_is_refused():
    result, start = tubes.segment_by_grey(tubes.echo(), lambda *_: None), Barrier(2)

    def write(name, source):
        start.wait()
        try:
            write_result(replace(result, provenance={"input_sha256": source}), "out", name)
        except InputError:
            return None
        return source

    with ThreadPoolExecutor(2) as runs:
        for name in "abcde":
            (winner,) = filter(None, runs.map(write, [name] * 2, ["one", "other"]))
            assert record(name)["input_sha256"] == winner
