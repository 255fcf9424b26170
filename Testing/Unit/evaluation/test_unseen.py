"""Stretches that are unseen and tips that are out of view: in files, metrics and training."""

import json
from dataclasses import replace

import numpy as np
import pytest
import tubes
from case_folders import tube_case

from CatheterSegLib import Instrument, Result, write_result
from CatheterSegLib.core.stretches import places_along_mm
from CatheterSegLib.evaluation.metrics import Scores, score_case
from CatheterSegLib.fitting.masks import mark_gaps
from CatheterSegLib.io.cases import read_case, write_case
from CatheterSegLib.io.markups import MarkupsFile, read_curves, write_curves
from CatheterSegLib.training.common.examples import Example

CASE = tube_case(0)
LINE = CASE.centrelines_ras[0]


def mask_without(start_mm, stop_mm):
    mask, marked_kji = CASE.mask.copy(), np.argwhere(CASE.mask)
    along_mm = places_along_mm(CASE.volume.to_ras(marked_kji), LINE)
    mask[tuple(marked_kji[(along_mm >= start_mm) & (along_mm <= stop_mm)].T)] = 0
    return mask


def answer(line, mask=CASE.mask):
    return Result(mask, CASE.volume.ijk_to_ras, (Instrument(line, 1.6, 0.9),), {})


@pytest.mark.parametrize("stretches", [((10.5, 15.0),), ((0, 3.0), (4.5, 6.0), (30.0, 34.0))])
def test_a_case_keeps_its_marks_through_its_files(tmp_path, stretches):
    case = replace(CASE, tips_out_of_view=frozenset({0}), unseen_mm={0: stretches})
    write_case(case, tmp_path, "a")
    read = read_case(tmp_path / "a.nrrd")
    assert read.tips_out_of_view == {0}
    assert np.allclose(read.unseen_mm[0], stretches, atol=0.15)
    assert np.allclose(read.centrelines_ras[0][[0, -1]], LINE[[0, -1]], atol=0.01)


def test_a_gap_in_a_predicted_mask_is_marked_in_the_results_files(tmp_path):
    whole, broken = (
        mark_gaps(Instrument(LINE, 1.6, 0.9), CASE.volume.with_voxels(mask))
        for mask in (CASE.mask, mask_without(12, 17))
    )
    assert whole.unseen_mm == ()
    write_result(replace(answer(LINE), instruments=(broken,)), tmp_path, "a")
    (measured,) = json.loads((tmp_path / "a.json").read_bytes())["instruments"]
    for stretches in (
        measured["unseen_mm"],
        MarkupsFile(tmp_path / "a.mrk.json").curves[0].gaps_mm,
    ):
        assert np.allclose(stretches, [(12, 17)], atol=0.6)


def test_a_tip_that_is_out_of_view_has_no_error():
    case, short = replace(CASE, tips_out_of_view=frozenset({0})), answer(LINE[5:])
    assert score_case(short, CASE).tip_error_mm == pytest.approx(5, abs=0.5)
    scores = score_case(short, case)
    assert (scores.found, scores.tip_error_mm, scores.end_point_error_mm) == (True, None, 0)
    assert score_case(replace(short, instruments=()), case).tip_error_mm is None


def test_an_unseen_stretch_counts_neither_for_an_answer_nor_against_it():
    case = replace(CASE, unseen_mm={0: ((10, 40),)})
    stops_there = answer(LINE[:10], mask_without(10, 40))
    assert not score_case(stops_there, CASE).found
    for result in (stops_there, answer(LINE)):
        scores = score_case(result, case)
        assert (scores.found, scores.dice, scores.end_point_error_mm) == (True, 1, 0)
    assert not score_case(answer(LINE[14:]), case).found
    assert score_case(answer(LINE), replace(CASE, unseen_mm={0: ((0, 40),)})) == Scores()


@pytest.mark.parametrize("mask", [CASE.mask, None])
def test_training_learns_no_echo_and_no_tip_where_none_is_seen(mask):
    seen, unseen = (
        Example.from_case(replace(CASE, mask=mask, unseen_mm=marks), 0.8, np.random.default_rng(0))
        for marks in ({}, {0: ((0, 18),)})
    )
    assert (len(seen.tips_kji), len(unseen.tips_kji)) == (1, 0)
    assert unseen.mask.sum() / seen.mask.sum() == pytest.approx(0.5, abs=0.07)


@pytest.mark.parametrize(
    ("names", "chosen"),
    [
        (["mitral annulus", "Instrument 1"], [1]),
        (["ablation catheter", "outflow", "sheath"], [0, 2]),
        (["OC", "OC_1"], [0, 1]),
        (["my tracing"], [0]),
        (["mitral annulus"], []),
        (["first", "second", "mitral annulus"], [0, 1]),
    ],
)
def test_curves_are_chosen_by_name(tmp_path, names, chosen):
    lines = [tubes.arc(shift_mm) for shift_mm in range(len(names))]
    write_curves(lines, path := tmp_path / "a.mrk.json")
    content = json.loads(path.read_bytes())
    for markup, name in zip(content["markups"], names, strict=True):
        markup["name"] = name
    path.write_text(json.dumps(content))
    tips = [curve[0] for curve in read_curves(path)]
    assert len(tips) == len(chosen)
    assert np.allclose(tips, [lines[index][0] for index in chosen], atol=0.01)
    if "second" in names:
        assert len(MarkupsFile(path, ["Second"]).curves) == 1
