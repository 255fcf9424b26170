"""What `evaluate` and `train` take as truth, and what they keep together."""

import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import tubes
from case_folders import read_table, tube_case, write_cases, write_loop

from CatheterSegLib import InputError, write_result
from CatheterSegLib.cli import main
from CatheterSegLib.dataset import likeness, read_dataset
from CatheterSegLib.dataset.splits import folds
from CatheterSegLib.io.cases import CaseFiles, write_case
from CatheterSegLib.io.markups import write_curves
from CatheterSegLib.io.volumes import write_volume
from CatheterSegLib.utils.progress import silent


@pytest.fixture
def with_a_loop(tmp_path):
    """Two single volumes, and a loop whose first and last frames have truth."""
    write_cases(tmp_path, "ab")
    write_loop([tube_case(n).volume for n in (2, 3, 4)], tmp_path / "beat.nrrd")
    for frame in (0, 2):
        write_curves([tubes.arc(2 + frame)], tmp_path / f"beat/frame_000{frame}.mrk.json")
    return tmp_path


def test_each_labelled_frame_of_a_loop_is_a_case(with_a_loop):
    cases = read_dataset(with_a_loop)
    assert [case.name for case in cases] == ["a", "b", "beat/frame_0000", "beat/frame_0002"]
    assert np.array_equal(cases[-1].read().volume.voxels, tube_case(4).volume.voxels)


@pytest.mark.parametrize("table", ["", "case,group\na,1\nb,2\nbeat,3\nbeat/frame_0002,1"])
def test_no_split_parts_the_frames_of_a_loop(with_a_loop, table):
    if table:
        (with_a_loop / "groups.csv").write_text(table)
    held_out = [[case.frame for case in test] for _, test in folds(read_dataset(with_a_loop), 3, 0)]
    assert sorted(held_out, key=len) == [[None], [None], [0, 2]]


def test_the_stored_results_of_a_loop_are_scored_frame_by_frame(with_a_loop, tmp_path_factory):
    out = tmp_path_factory.mktemp("out")
    write_curves([tubes.arc(4)], out / "results/beat/frame_0002.mrk.json")
    command = ["evaluate", with_a_loop, "-o", out / "report", "--results", out / "results"]
    assert main(list(map(str, command))) == 0
    found = {row["case"]: row["found"] for row in read_table(out / "report/cases.csv")}
    assert (found["beat/frame_0000"], found["beat/frame_0002"]) == ("0", "1")


def test_a_loop_without_truth_or_with_too_much_is_refused(with_a_loop):
    write_curves([tubes.arc()], with_a_loop / "beat/frame_0003.mrk.json")
    with pytest.raises(InputError, match="past the last frame"):
        read_dataset(with_a_loop)
    shutil.rmtree(with_a_loop / "beat")
    with pytest.raises(InputError, match="is a cine loop, and none of its frames has truth"):
        read_dataset(with_a_loop)


def test_frames_that_were_saved_one_by_one_count_as_one_group(tmp_path, caplog):
    write_cases(tmp_path, "ab")
    for number in (1, 2):  # the tissue of "a", at another gain and with the catheter moved
        volume = tubes.echo(tubes.arc(3 * number), faint=None)
        frame = replace(tube_case(3 * number), volume=volume.with_voxels(volume.voxels / 2))
        write_case(frame, tmp_path, f"later_{number}")
    assert [case.group for case in read_dataset(tmp_path)] == ["a", "b", "a", "a"]
    assert "4 cases count as 2 group(s)" in caplog.text
    (tmp_path / "groups.csv").write_text("case,group\na,1\nb,2\nlater_1,3\nlater_2,4")
    assert len({case.group for case in read_dataset(tmp_path)}) == 4


@pytest.mark.parametrize("command", [["evaluate"], ["train", "--method", "classic", "--cases"]])
def test_an_unreviewed_result_is_no_truth(tmp_path, capsys, command):
    cases = write_cases(tmp_path / "cases", "ab")
    write_volume(volume := tube_case(2).volume, cases / "c.nrrd")
    write_result(tubes.segment_by_grey(volume, silent), cases, "c")
    assert main([*command, str(cases), "-o", str(tmp_path / "out")]) == 2
    assert "'c' has a result that nobody has reviewed" in capsys.readouterr().err
    assert [case.name for case in read_dataset(cases, skip_unlabelled=True)] == ["a", "b"]
    write_curves([tubes.arc(2)[3:]], cases / "c.mrk.json")
    assert len(read_dataset(cases)) == 3, "once it is corrected, it is someone's truth"


@pytest.mark.parametrize("rows_at_once", [1, 2, 512])
def test_like_frames_are_joined_however_many_are_compared_at_once(monkeypatch, rows_at_once):
    monkeypatch.setattr(likeness, "_ROWS_AT_ONCE", rows_at_once)
    cases = [CaseFiles(str(n), Path(), None, None, group=group) for n, group in enumerate("edcbb")]
    looks = [likeness.Look((1.0,), np.eye(3)[n]) for n in (0, 1, 2, 0, 2)]
    assert "".join(case.group for case in likeness.group_like_frames(cases, looks)) == "edeee"
