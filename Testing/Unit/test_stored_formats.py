"""Files that were written by earlier releases. They must never be regenerated."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from case_folders import read_table
from stored_files import (
    FORMAT_1,
    RELEASE_0_2,
    RELEASE_0_3,
    RELEASE_0_4,
    RELEASE_0_5,
    as_it_was,
    contents,
)

from CatheterSegLib import Volume, read_volume, write_result
from CatheterSegLib.annotation.draft_files import read_drafts
from CatheterSegLib.annotation.open_case import OpenCase
from CatheterSegLib.annotation.review_folder import ReviewFolder
from CatheterSegLib.annotation.worklist import Worklist
from CatheterSegLib.cli import main
from CatheterSegLib.fitting.instruments import CurveRater
from CatheterSegLib.inference.search import SearchOptions
from CatheterSegLib.io.markups import read_curves
from CatheterSegLib.io.models import read_model
from CatheterSegLib.io.results import is_made_with, read_record
from CatheterSegLib.io.verdicts import read_entries
from CatheterSegLib.methods.fusenet.inference import PoiFuseNetPredictor
from CatheterSegLib.methods.loading import load_method
from CatheterSegLib.preprocessing.grid import Grid
from CatheterSegLib.training.deep.train_step import TrainStep
from CatheterSegLib.utils.progress import silent


def test_a_model_of_format_1_scores_as_it_did():
    model, then = read_model(FORMAT_1 / "model.npz"), np.load(FORMAT_1 / "scores.npz")
    assert model.confidence is None
    scores = PoiFuseNetPredictor(model, "cpu").score(Grid.of(Volume(then["image"], np.eye(4)))).echo
    assert np.allclose(scores, then["scores"], atol=1e-5)


def test_a_result_of_format_1_opens_and_is_known_as_ours(a_result, tmp_path):
    assert read_volume(FORMAT_1 / "result.seg.nrrd").voxels.sum() == 80
    assert read_curves(FORMAT_1 / "result.mrk.json")[0][0].tolist() == [1, 1.75, 1.75]
    write_result(a_result, shutil.copytree(FORMAT_1, tmp_path / "copy"), "result")


@pytest.mark.parametrize(
    ("method", "confidence"),
    [("scout", [-7.176, 2.308, 4.319, -2.08]), ("classic", [-2.746, 0.339, 4.081, 0])],
)
def test_a_model_of_format_2_scores_as_it_did(method, confidence):
    loaded = load_method(None, RELEASE_0_2 / f"{method}.npz", "cpu")
    assert (loaded.method.name, list(loaded.model.confidence)) == (method, confidence)
    then = np.load(RELEASE_0_2 / "scores.npz")
    grid = Grid.of(Volume(then["image"].astype(np.float32), np.diag([0.8, 0.8, 0.8, 1])))
    assert np.allclose(loaded.predictor.score(grid).echo, then[method], atol=1e-3)


def statuses_in(folder):
    return {row.name: row.status for row in Worklist(folder).rows}


def opened(folder, name):
    """With the prediction that was stored then."""
    case = OpenCase(folder, name)
    case.prediction = folder.predictions.read(name, case.volumes, None)
    return case


def assert_is_the_same_truth(now, then):
    """Those releases spaced a truth's points anew, and took it for an edit of another width."""
    assert now["mask"] == then["mask"]
    assert now["candidates"] == then["candidates"]
    assert np.allclose(now["points_ras"], then["points_ras"], atol=0.2)


def test_a_review_of_format_1_opens_whole(tmp_path):
    path = shutil.copytree(RELEASE_0_2 / "reviewed", tmp_path / "copy")
    folder = ReviewFolder(path)
    assert folder.current == "edited"
    assert statuses_in(folder) == {name: name for name in folder.names}  # as they are named
    latest = {name: contents(opened(folder, name).latest()[0]) for name in folder.names}
    for name in ("edited", "skipped"):
        assert latest[name] == as_it_was(name)
    # These two were accepted as predicted. That release failed to tell, and dropped their method.
    assert latest["empty"] == as_it_was("empty") | {"method": "classic"}
    assert (latest["accepted"]["corrected"], latest["accepted"]["method"]) == ([], "classic")
    for name in ("accepted", "corrected"):
        assert_is_the_same_truth(latest[name], as_it_was(name))
    assert contents(opened(folder, "corrected").prediction[0]) == as_it_was("prediction")


def test_a_migration_can_be_repeated_and_keeps_the_truth_from_before_the_review(tmp_path):
    path = shutil.copytree(RELEASE_0_3 / "reviewed", tmp_path / "copy")
    (originals := path / "review/originals/corrected").mkdir(parents=True)
    shutil.copy(path / "accepted.mrk.json", originals / "corrected.mrk.json")
    for _ in ("as if it had been killed just before its end", "whole"):
        shutil.copy(RELEASE_0_3 / "reviewed/review/state.json", path / "review")
        folder = ReviewFolder(path)
    assert [entry.kind for entry in read_entries(path, "corrected")] == ["found", "corrected"]
    folder.withdraw("corrected")
    assert (path / "corrected.mrk.json").read_bytes() == (path / "accepted.mrk.json").read_bytes()


@pytest.fixture
def _in_a_copy_of_0_3(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(RELEASE_0_3, tmp_path / "copy"))


@pytest.mark.parametrize(
    "name", ["scout", "poi-fusenet", "classic-adaboost", "classic-forest", "classic-lda"]
)
def test_a_model_of_0_3_scores_as_it_did(name):
    loaded = load_method(None, RELEASE_0_3 / "models" / f"{name}.npz", "cpu")
    then = np.load(RELEASE_0_3 / "scores.npz")
    grid = Grid.of(Volume(then["image"].astype(np.float32), np.diag([0.8, 0.8, 0.8, 1])))
    maps = loaded.predictor.score(grid, silent)
    for part in ("echo", "axis", "tip") if name == "scout" else ("echo",):
        assert np.allclose(getattr(maps, part), then[f"{name}.{part}"], atol=1e-3), part


@pytest.mark.parametrize("release", [RELEASE_0_4, RELEASE_0_5], ids=["format 3", "format 4"])
def test_a_model_with_a_verifier_scores_and_verifies_as_it_did(release):
    loaded = load_method(None, release / "scout.npz", "cpu")
    then = np.load(release / "scout_scores.npz")
    image = np.load(RELEASE_0_3 / "scores.npz")["image"].astype(np.float32)
    grid = Grid.of(Volume(image, np.diag([0.8, 0.8, 0.8, 1])), then["apex_mm"])
    maps = loaded.predictor.score(grid, silent)
    assert np.allclose([maps.echo, maps.axis, maps.tip], then["maps"], atol=1e-3)
    rated = CurveRater(grid, maps, loaded.verifier).rate(then["curve_mm"])
    assert np.allclose([rated.confidence, *rated.tip_confidences], then["confidences"], rtol=1e-2)


def test_a_draft_of_format_3_still_tells_a_readers_marks_from_a_methods_gaps():
    volume = Volume(np.zeros((12, 12, 40), np.uint8), np.eye(4))
    (draft,), notes = read_drafts(RELEASE_0_5 / "marked.draft.json", [volume])
    (trace,), (instrument,) = draft.traces, draft.instruments
    assert (instrument.unseen_mm, instrument.marked_mm) == (((4, 8), (20, 25)), ((20, 25),))
    assert (instrument.tip_is_out_of_view, instrument.tip_confidence) == (True, 0.75)
    assert instrument.tip_ras.tolist() == [3, 6, 6]
    assert (len(trace.voxels_kji), notes) == (189, {"reader": "A"})


@pytest.mark.usefixtures("_in_a_copy_of_0_3")
def test_a_result_of_0_3_opens_and_is_known_as_this_inputs():
    assert np.count_nonzero(read_volume("result/a.seg.nrrd").voxels) == 1045
    (curve_ras,) = read_curves(Path("result/a.mrk.json"))
    assert np.allclose(curve_ras[0], [25.382, -31.041, 7.211], atol=1e-3)

    made_with = {key: read_record(Path("result"), "a")[key] for key in ("method", "model")}
    made_with["settings"] = SearchOptions(max_instruments=1).record()
    assert is_made_with(Path("result"), "a", made_with, read_volume("cases/a.nrrd"))
    assert main(["segment", "cases/a.nrrd", "-o", "result", "--method", "pca", "--resume"]) == 0
    assert json.loads(Path("result/a.json").read_bytes())["method"] == "pca"


@pytest.mark.usefixtures("_in_a_copy_of_0_3")
def test_a_review_of_0_3_opens_whole_and_its_pending_draft_can_be_accepted():
    folder = ReviewFolder(Path("reviewed"))
    assert folder.current == "edited"
    assert statuses_in(folder) == {name: name for name in ("accepted", "corrected", "edited")}
    latest = {name: contents(opened(folder, name).latest()[0]) for name in folder.names}
    for name in ("accepted", "edited"):
        assert latest[name] == as_it_was(name, RELEASE_0_3)
    assert_is_the_same_truth(latest["corrected"], as_it_was("corrected", RELEASE_0_3))
    case = opened(folder, "edited")
    assert contents(case.prediction[0]) == as_it_was("prediction", RELEASE_0_3)

    case.accept(case.latest())
    assert statuses_in(folder)["edited"] == "corrected"


@pytest.mark.usefixtures("_in_a_copy_of_0_3")
def test_an_evaluation_of_0_3_is_known_as_ours_and_keeps_its_columns():
    assert main(["evaluate", "cases", "-o", "evaluation", "--results", "result"]) == 0
    for table in ("cases.csv", "summary.csv"):
        then = read_table(RELEASE_0_3 / "evaluation" / table)
        assert read_table(Path("evaluation", table))[0].keys() >= then[0].keys()
    then, now = (read_table(root / "evaluation/cases.csv") for root in (RELEASE_0_3, Path()))
    stored = [row for row in then if row["method"] == "result"]
    for metric in ("found", "share_found", "dice", "hd95_mm", "tip_error_mm"):
        expected = [float(row[metric]) for row in stored]
        assert [float(row[metric]) for row in now] == pytest.approx(expected, abs=1e-3)


@pytest.mark.usefixtures("_in_a_copy_of_0_3")
def test_an_unfinished_run_of_0_3_resumes_from_its_checkpoint(monkeypatch, simulated_instruments):
    """It was stopped after 10 of its 12 steps."""
    steps, step = [], TrainStep.step
    monkeypatch.setattr(TrainStep, "step", lambda *given: steps.append(1) or step(*given))
    options = ["--cases", "cases", "--effort", "0.04", "--device", "cpu", "-o", "run"]
    assert main(["train", "--fine-tune", "models/scout.npz", *options]) == 0

    assert len(steps) == 2
    then, now = (read_table(root / "run/history.csv") for root in (RELEASE_0_3, Path()))
    assert [row["step"] for row in now] == ["0", "10", "12"]
    assert now[1]["validation_loss"] == then[1]["validation_loss"]
    assert read_model(Path("run/model.npz")).training["own_cases"] == 3
