"""Files that were written by the first release. They must never be regenerated."""

import shutil
from pathlib import Path

import numpy as np

from CatheterSegLib import Volume, read_volume, write_result
from CatheterSegLib.deep.fusenet.inference import PoiFuseNetScorer
from CatheterSegLib.grid import Grid
from CatheterSegLib.io.markups import read_curves
from CatheterSegLib.io.models import read_model

FORMAT_1 = Path(__file__).parent / "format_1"


def test_a_model_of_format_1_scores_as_it_did():
    model, then = read_model(FORMAT_1 / "model.npz"), np.load(FORMAT_1 / "scores.npz")
    assert model.confidence is None
    scores = PoiFuseNetScorer(model, "cpu").score(Grid.of(Volume(then["image"], np.eye(4)))).echo
    assert np.allclose(scores, then["scores"], atol=1e-5)


def test_a_result_of_format_1_opens_and_is_known_as_ours(a_result, tmp_path):
    assert read_volume(FORMAT_1 / "result.seg.nrrd").voxels.sum() == 80
    assert read_curves(FORMAT_1 / "result.mrk.json")[0][0].tolist() == [1, 1.75, 1.75]
    write_result(a_result, shutil.copytree(FORMAT_1, tmp_path / "copy"), "result")
