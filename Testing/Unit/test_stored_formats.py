"""Files that were written by earlier releases. They must never be regenerated."""

import shutil

import numpy as np
import pytest
from stored_files import FORMAT_1, RELEASE_0_2, as_it_was, contents

from CatheterSegLib import Volume, read_volume, write_result
from CatheterSegLib.annotation.review_folder import ReviewFolder
from CatheterSegLib.io.markups import read_curves
from CatheterSegLib.io.models import read_model
from CatheterSegLib.methods.fusenet.inference import PoiFuseNetPredictor
from CatheterSegLib.methods.loading import load_method
from CatheterSegLib.preprocessing.grid import Grid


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


def test_a_review_of_format_1_opens_whole(tmp_path):
    folder = ReviewFolder(shutil.copytree(RELEASE_0_2 / "reviewed", tmp_path / "copy"))
    assert folder.current == "edited"
    verdicts = ("accepted", "corrected", "empty", "skipped")  # each is also its case's name
    assert folder.settled() == dict(zip(verdicts, verdicts, strict=True))
    volumes = {name: read_volume(path) for name, path in folder.volume_paths.items()}
    latest = {name: contents(folder.latest(name, volume)) for name, volume in volumes.items()}
    for name in ("corrected", "edited", "skipped"):
        assert latest[name] == as_it_was(name)
    # These two were accepted as predicted. That release failed to tell, and dropped their method.
    assert latest["empty"] == as_it_was("empty") | {"method": "classic"}
    assert (latest["accepted"]["corrected"], latest["accepted"]["method"]) == ([], "classic")
    for part in ("mask", "points_ras"):
        assert np.allclose(latest["accepted"][part], as_it_was("accepted")[part], atol=0.011)
    prediction = folder.read_prediction("corrected", volumes["corrected"])
    assert contents(prediction) == as_it_was("prediction")
