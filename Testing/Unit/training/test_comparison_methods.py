"""The methods that Yang et al. 2021 compare with: each trains and runs like any other."""

from dataclasses import replace

import numpy as np
import pytest
from case_folders import read_table, tube_case, write_cases

from CatheterSegLib import CatheterSegError, ModelError, segment
from CatheterSegLib.cli import main
from CatheterSegLib.dataset import read_dataset
from CatheterSegLib.io.models import read_model
from CatheterSegLib.methods.registry import METHODS
from CatheterSegLib.training.classic import training as classic_training
from CatheterSegLib.training.classic.recipe import RECIPES as CLASSIC_RECIPES
from CatheterSegLib.training.deep import training_module
from CatheterSegLib.training.deep.comparison import _draw_voxels
from CatheterSegLib.training.deep.recipes import RECIPES
from CatheterSegLib.training.request import Request, train

UNSHIPPED = [method.name for method in METHODS if not method.is_shipped]
NETWORKS = [name for name in UNSHIPPED if name in RECIPES]


@pytest.fixture(scope="module")
def cases(tmp_path_factory):
    return write_cases(tmp_path_factory.mktemp("cases"), "abc")


@pytest.mark.parametrize("method", UNSHIPPED)
def test_without_weights_the_command_that_trains_them_is_given(method):
    with pytest.raises(ModelError, match=f"catheterseg train --method {method} -o"):
        segment(tube_case(0).volume, method)


def test_missing_monai_is_named(monkeypatch, tmp_path):
    monkeypatch.setattr("CatheterSegLib.utils.extras.find_spec", {"torch": True}.get)
    with pytest.raises(CatheterSegError, match=r"Training 'acnn' needs MONAI.*pip install monai"):
        train(Request("acnn", tmp_path))


@pytest.mark.parametrize("method", NETWORKS)
def test_a_network_trains_and_scores_the_whole_grid(method, cases, tmp_path, monkeypatch):
    recipe = RECIPES[method]
    stages = tuple(replace(stage, steps=1, batch=2, size=32) for stage in recipe.stages)
    small = replace(recipe.architecture, patch_size=min(recipe.architecture.patch_size, 32))
    monkeypatch.setitem(
        RECIPES, method, replace(recipe, architecture=small, stages=stages, voxel_mm=2.0)
    )
    path = train(Request(method, tmp_path, read_dataset(cases), simulated=0, device="cpu"))
    assert read_model(path).method == method
    volume = tube_case(4).volume
    result = segment(volume, model=path)
    assert (result.provenance["method"], result.mask.shape) == (method, volume.voxels.shape)


def test_voi_convnet_learns_from_as_many_other_voxels_as_instrument_ones():
    rng, mask = np.random.default_rng(0), np.zeros((48, 48, 48), bool)
    mask[:, 22:26, 22:26] = True
    index_kji = _draw_voxels(rng, mask.astype(np.float32), mask, 12)
    assert (len(index_kji), mask[tuple(index_kji.T)].sum()) == (32, 16)

    in_black_kji = _draw_voxels(rng, np.zeros(mask.shape, np.float32), mask & False, 12)
    assert len(np.unique(in_black_kji, axis=0)) >= 30
    assert 12 <= in_black_kji.min() <= in_black_kji.max() < 36


def test_gf_svm_is_cross_validated_without_shipped_weights(cases, tmp_path, monkeypatch):
    monkeypatch.setattr(classic_training, "ROUNDS", 1)
    monkeypatch.setitem(CLASSIC_RECIPES, "gf-svm", replace(CLASSIC_RECIPES["gf-svm"], voxel_mm=1.5))
    options = ["--method", "gf-svm", "--folds", "3", "--simulated", "0", "--as-published"]
    assert main(["evaluate", str(cases), "-o", str(tmp_path), *options]) == 0
    rows = read_table(tmp_path / "cases.csv")
    assert {row["method"] for row in rows} == {"gf-svm, as published, retrained"}
    assert all(float(row["dice"]) > 0.5 for row in rows)
    model = read_model(tmp_path / "runs/gf-svm/fold-1/model.npz")
    assert (model.architecture["classifier"], model.architecture["scales"]) == (
        "svm",
        {"gabor": [7]},
    )
    assert model.training["as_published"]


@pytest.mark.parametrize("as_published", [False, True])
@pytest.mark.parametrize("method", ["classic", "poi-fusenet"])
def test_the_papers_methods_get_a_verifier_unless_as_published(
    method, as_published, cases, tmp_path, monkeypatch
):
    def train_verifier(model, score, examples, _progress):
        assert score(examples[0].grid(model.voxel_mm)).echo.shape == examples[0].image.shape
        return replace(model, verifier={"examples": np.array(len(examples))})

    monkeypatch.setattr(training_module, "MIN_EXAMPLES", 3)
    monkeypatch.setattr(training_module, "train_verifier", train_verifier)
    monkeypatch.setattr(classic_training, "ROUNDS", 1)
    classic = replace(CLASSIC_RECIPES["classic"], scales={"frangi": [3]}, voxel_mm=1.5)
    monkeypatch.setitem(CLASSIC_RECIPES, "classic", classic)
    stages = tuple(replace(s, steps=1, batch=2, size=16) for s in RECIPES["compact"].stages[:2])
    monkeypatch.setitem(RECIPES, "paper", replace(RECIPES["compact"], stages=stages, voxel_mm=3.0))
    monkeypatch.setitem(RECIPES, "compact", RECIPES["paper"])

    request = Request(method, tmp_path, read_dataset(cases), simulated=0, as_published=as_published)
    model = read_model(train(request))
    assert model.verifier == ({} if as_published else {"examples": 3})
    if method == "poi-fusenet":
        assert model.architecture.get("is_as_published", False) == as_published
        assert (tmp_path / "false-alarms.npz").exists() != as_published
