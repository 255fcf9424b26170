"""False instruments, FROC curves and the ranking, on answers whose right figures are known."""

import numpy as np
import pytest
from case_folders import read_table, write_cases

from CatheterSegLib import Instrument, Result, Volume
from CatheterSegLib.cli import main
from CatheterSegLib.core.case import Case
from CatheterSegLib.evaluation.detection import detection_f1, froc_curve, operating_point
from CatheterSegLib.evaluation.matching import Matches, match_instruments
from CatheterSegLib.evaluation.metrics import score_case

VOLUME = Volume(np.zeros((40, 40, 40), np.uint8), np.eye(4))


def line(y, start=5, stop=35):
    return np.linspace([start, y, 20], [stop, y, 20], 31)


def at(y, confidence=0.9, **ends):
    return Instrument(line(y, **ends), 1, confidence)


def test_a_false_instrument_counts_beside_a_true_one():
    result = Result(VOLUME.voxels, np.eye(4), (at(10), at(11), at(30)), {})
    scores = score_case(result, Case(VOLUME, None, (line(10),)))
    assert (scores.found, scores.false_instruments, scores.false_alarm) == (True, 2, None)
    assert score_case(result, Case(VOLUME, None, (line(10), line(30)))).false_instruments == 1
    assert score_case(result, Case(VOLUME, None, ())).false_instruments == 3


def test_rejected_candidates_are_matched_after_the_accepted():
    case = Case(VOLUME, None, (line(10), line(20)))
    matches = match_instruments([at(30), at(10, 0.6)], [at(10, 0.4), at(20, 0.2)], case)
    assert matches == Matches(2, (0.9, 0.6, 0.4, 0.2), (False, True, False, True), 2)
    assert (matches.hits, matches.false_count) == (1, 1)


def test_what_the_truth_cannot_judge_counts_neither_way():
    unseen = Case(VOLUME, None, (line(10),), unseen_mm={0: ((15, 30),)})
    assert match_instruments([at(10, start=24)], [], unseen) == Matches(1, (), (), 0)
    mask = np.zeros_like(VOLUME.voxels)
    mask[20, 10, 5:35] = mask[20, 20, 5:15] = 1
    matches = match_instruments([at(10), at(20, stop=15), at(30)], [], Case(VOLUME, mask, None))
    assert (matches.hits, matches.false_count) == (1, 1)


def test_the_froc_curve_pools_the_instruments_of_all_cases():
    cases = [
        Matches(2, (0.9, 0.6, 0.2), (True, False, True), 2),
        Matches(2, (0.6,), (True,), 1),
        Matches(0, (0.4,), (False,), 0),
        Matches(0, (), (), 0),
    ]
    assert froc_curve(cases) == [
        (0.9, 0.25, 0),
        (0.6, 0.5, 0.25),
        (0.4, 0.5, 0.5),
        (0.2, 0.75, 0.5),
    ]
    assert operating_point(cases) == (0.5, 0.25)
    f1, (low, high) = detection_f1(cases, list("abcd"))
    assert f1 == pytest.approx(4 / 7)
    assert low < f1 < high
    assert froc_curve(cases[2:]) == froc_curve(cases[3:]) == []


def test_one_command_ranks_real_and_simulated_cases_apart(tmp_path, simulated_instruments, capsys):
    (tmp_path / "mine.py").write_text(
        "def right(volume): return volume.voxels == 220\n"
        "def blind(volume): return 0 * volume.voxels"
    )
    sets = [write_cases(tmp_path / name, "ab") for name in ("first", "second")]
    methods = [f"{tmp_path / 'mine.py'}:{name}" for name in ("blind", "right")]
    arguments = ["rank", *sets, "-o", tmp_path / "out", "--simulated", 1, "--method", *methods]
    assert main(arguments := list(map(str, arguments))) == 0
    rows = read_table(tmp_path / "out/ranking.csv")
    assert [list(row.values())[:5] for row in rows] == [
        ["real", "1", "mine:right", "1.00", "4/4 (0.40-1.00)"],
        ["real", "2", "mine:blind", "0.00", "0/4 (0.00-0.60)"],
        ["simulated", "1", "mine:right", "1.00", "1/1"],
        ["simulated", "2", "mine:blind", "0.00", "0/1"],
    ]
    assert rows[0]["False instruments per volume"] == "0.00 (0.00-0.60)"
    assert len(read_table(tmp_path / "out/sets/second/cases.csv")) == 4
    assert read_table(tmp_path / "out/real/froc.csv")[-1]["hit_rate"] == "1"
    assert 'alt="FROC curve' in (tmp_path / "out/real/report.html").read_text()

    (tmp_path / "out/ranking.csv").write_text("my notes")
    assert main(arguments) == 2
    assert "left as it is" in capsys.readouterr().err
