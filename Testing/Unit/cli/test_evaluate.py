import re
import shutil
from dataclasses import replace
from html import escape
from pathlib import Path

import numpy as np
import pytest
from case_folders import read_table, tube_case, write_cases
from tubes import echo

from CatheterSegLib import segment
from CatheterSegLib.cli import main
from CatheterSegLib.core.case import Case
from CatheterSegLib.evaluation.overlays import Overlay
from CatheterSegLib.io.cases import write_case
from CatheterSegLib.io.markups import read_curves, write_curves
from CatheterSegLib.io.volumes import write_volume
from CatheterSegLib.workbench import Runner, compare_on_volume

FORMULA, MARKUP = "=1+1", "a&amp;b {{7}} $x^$ é"


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def evaluated(*options):
    """The rows of cases.csv, by method and case."""
    assert main(["evaluate", "cases", "-o", "out", *options]) == 0
    return {(row["method"], row["case"]): row for row in read_table("out/cases.csv")}


def test_methods_and_their_stored_results_score_alike():
    write_cases(Path("cases"), [FORMULA, MARKUP])
    write_case(Case(echo(faint=None), None, ()), Path("cases"), "empty")
    assert main(["segment", "cases", "--method", "pca", "-o", MARKUP]) == 0
    rows = evaluated("--method", "pca", "--results", MARKUP)

    assert len(rows) == 6
    for case in (f"'{FORMULA}", MARKUP):
        live, stored = rows["pca", case], rows[MARKUP, case]
        assert float(live["dice"]) == float(stored["dice"]) > 0.2
        assert float(live["tip_error_mm"]) == pytest.approx(float(stored["tip_error_mm"]), abs=0.01)
        assert (live["false_alarm"], stored["time_s"]) == ("", "")
    empty, has_alarm = rows["pca", "empty"], bool(read_curves(Path(MARKUP, "empty.mrk.json")))
    assert (empty["dice"], empty["found"], int(empty["false_alarm"])) == ("", "", has_alarm)
    assert {row["metric"] for row in read_table("out/pairs.csv")} >= {"dice", "found"}

    page = Path("out/report.html").read_text("utf-8")
    assert escape(MARKUP) in page
    assert MARKUP not in page
    assert set(re.findall(r'(?:src|href)="(.{10})', page)) == {"data:image"}


def test_another_tools_label_maps_get_curves_and_a_missing_file_is_a_miss(capsys):
    write_cases(Path("cases"), ["a", "b"])
    write_volume(tube_case(0).volume.with_voxels(tube_case(0).mask), Path("theirs/a.nii.gz"))
    rows = evaluated("--results", "theirs")
    hit, miss = rows["theirs", "a"], rows["theirs", "b"]
    assert (hit["dice"], hit["hausdorff_mm"], hit["found"]) == ("1", "0", "1")
    assert float(hit["skeleton_error_mm"]) < 0.5
    assert (miss["dice"], miss["found"], miss["answered"]) == ("0", "0", "0")
    assert float(miss["tip_error_mm"]) == pytest.approx(np.linalg.norm([24, 36.4, 50.4]))
    assert "No result file" in capsys.readouterr().err
    (dice,) = (row for row in read_table("out/summary.csv") if row["metric"] == "dice")
    assert (dice["mean"], dice["cases"], dice["unanswered"]) == ("0.5", "2", "1")


def test_a_prediction_of_several_classes_asks_for_the_instruments(capsys):
    write_cases(Path("cases"), ["a"])
    case = tube_case(0)
    classes = np.where(case.mask, 2, case.volume.voxels > 45).astype(np.uint8)
    write_volume(case.volume.with_voxels(classes), Path("theirs/a.nii.gz"))
    assert main(["evaluate", "cases", "-o", "out", "--results", "theirs"]) == 2
    assert "--result-label" in capsys.readouterr().err
    assert evaluated("--results", "theirs", "--result-label", "2")["theirs", "a"]["dice"] == "1"


def test_a_tool_that_gives_only_curves_has_no_dice():
    write_cases(Path("cases"), ["a"])
    write_curves(tube_case(0).centrelines_ras, Path("theirs/a.mrk.json"))
    row = evaluated("--results", "theirs")["theirs", "a"]
    assert (row["dice"], row["tip_error_mm"]) == ("", "0")


def test_only_an_unedited_evaluation_is_replaced(capsys):
    shutil.copytree(write_cases(Path("cases"), ["a"]), "again")
    evaluated("--results", "cases")
    assert list(evaluated("--results", "again")) == [("again", "a")]
    Path("out/summary.csv").write_text("my notes")
    assert main(["evaluate", "cases", "-o", "out", "--results", "cases"]) == 2
    assert "summary.csv is not from an unedited" in capsys.readouterr().err
    assert Path("out/summary.csv").read_text() == "my notes"


def test_a_full_disk_leaves_the_old_evaluation():
    resource = pytest.importorskip("resource")
    shutil.copytree(write_cases(Path("cases"), ["a"]), "again")
    evaluated("--results", "cases")
    before = {path: path.read_bytes() for path in Path("out").iterdir()}
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, limits[1]))  # room for the tables only
    try:
        assert main(["evaluate", "cases", "-o", "out", "--results", "again"]) == 2
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert {path: path.read_bytes() for path in Path("out").iterdir()} == before


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--method", "best"], "There is no method"),
        (["--method", "pca", "--method", "pca"], "2 entries are named 'pca'"),
        (["--results", "nowhere"], "There is no folder"),
        (["--results", "."], "no result named like a case"),
        (["--results", "images"], "grey levels"),
        (["--model", "cases/a.nrrd"], "not a CatheterSeg model"),
    ],
)
def test_bad_input_writes_nothing(options, message, capsys):
    write_cases(Path("cases"), ["a"])
    write_volume(tube_case(0).volume, Path("images/a.nrrd"))
    assert main(["evaluate", "cases", "-o", "out", *options]) == 2
    assert message in capsys.readouterr().err
    assert not Path("out").exists()


def test_a_comparison_on_a_volume_gives_what_segment_does():
    case = tube_case(0)
    answer = compare_on_volume(case.volume, [Runner.of("line-ransac")])["line-ransac"]
    assert np.array_equal(answer.result.mask, segment(case.volume, "line-ransac").mask)
    scores = answer.scores(case)
    assert min(scores.dice, scores.voxel_f1, scores.time_s) > 0


@pytest.mark.parametrize("corner", [10, -np.inf])
def test_an_overlay_draws_the_truth_over_its_echo(corner):
    case = tube_case(0)
    voxels = case.volume.voxels.astype(np.float32)
    voxels[0, 0, 0] = corner
    case = replace(case, volume=case.volume.with_voxels(voxels))
    view = Overlay.of(segment(case.volume, "pca"), case).views[0]
    x, y = view.truth.curves_xy[0].round().astype(int).T
    assert view.truth.mask[y, x].all()
    assert np.median(view.grey[view.truth.mask]) > 200
    assert np.percentile(view.grey[~view.truth.mask], 90) < 60
