from dataclasses import replace

import numpy as np
import pytest
from scipy.ndimage import gaussian_filter
from scipy.special import expit

from CatheterSegLib import ModelError, Volume, segment
from CatheterSegLib.core.case import Case
from CatheterSegLib.evaluation.metrics import score_case
from CatheterSegLib.io.models import read_model, write_model
from CatheterSegLib.methods.classic import cascade
from CatheterSegLib.methods.classic.cascade import Cascade
from CatheterSegLib.methods.classic.classifiers import CLASSIFIERS, Forest, Linear
from CatheterSegLib.methods.classic.clusters import OWN_FEATURES, Clusters
from CatheterSegLib.methods.classic.features import FeatureImage, list_features
from CatheterSegLib.methods.classic.model_file import from_model, to_model
from CatheterSegLib.methods.classic.predictor import ClassicPredictor, PlattScaling
from CatheterSegLib.methods.registry import find_method
from CatheterSegLib.preprocessing.grid import Grid
from CatheterSegLib.training.classic.estimators import as_arrays, make_estimator
from CatheterSegLib.training.common.examples import Example

SHIPPED = read_model(find_method("classic").shipped_model)


def a_catheter_above_a_wall():
    k, j, i = np.indices((60, 60, 60))
    mask = (np.hypot(k - 14 - 0.2 * i, (j - 30) / 1.5) < 1.8) & (abs(i - 30) < 20)
    speckle = np.random.default_rng(0).rayleigh(0.8, mask.shape)
    voxels = gaussian_filter((0.08 + 0.6 * (k > 42) + mask) * speckle, (0.6, 1.2, 1.2))
    return Case(Volume(voxels, np.diag([0.8, 0.8, 0.8, 1])), mask.astype(np.uint8), None)


CHAMBER = a_catheter_above_a_wall()


def scikit_learns_margins(name, estimator, table):
    if name == "forest":
        return estimator.predict_proba(table)[:, 1]
    scale = estimator.estimator_weights_.sum() / 2 if name == "adaboost" else 1
    return scale * estimator.decision_function(table)


@pytest.mark.parametrize("name", CLASSIFIERS)
def test_a_stored_classifier_scores_as_scikit_learn_does(name, tmp_path):
    scales = {"hessian": [3, 7]}
    rng, features = np.random.default_rng(0), list_features(scales)
    table = rng.normal(1, 3, (900, len(features))).astype(np.float32)
    table[:, 0] = 0  # which no tree reads
    truth = table[:, 3] * table[:, 5] + 4 * table[:, 8] > rng.normal(size=900)
    estimator = make_estimator(name, seed=0).fit(table[:500], truth[:500])

    columns, classifier = as_arrays(estimator)
    draft = Cascade([features[n] for n in columns], classifier, np.zeros(len(columns)), np.zeros(1))
    cluster_classifier = Linear(np.zeros(OWN_FEATURES + len(columns)), np.zeros(1))
    predictor = ClassicPredictor(draft, PlattScaling(0, 1), cluster_classifier)
    write_model(
        to_model(predictor, 0.8, {"classifier": name, "scales": scales}, {}), tmp_path / "m"
    )
    stored = from_model(read_model(tmp_path / "m")).cascade

    margins = stored.classifier.margins([table[500:, features.index(f)] for f in stored.features])
    expected = scikit_learns_margins(name, estimator, table[500:])
    assert np.ptp(expected) > 0.5
    assert np.allclose(expit(margins) if name == "forest" else margins, expected, atol=1.1e-3)


def test_the_shipped_model_is_50_stumps_that_saw_only_simulations():
    assert len(SHIPPED.arrays["voxels.split"]) == 50
    assert SHIPPED.training["own_cases"] == 0


@pytest.mark.parametrize("method", ["classic", "classic-r2", "classic-r3"])
def test_the_shipped_model_finds_a_catheter_and_not_the_wall(method):
    scores = score_case(segment(CHAMBER.volume, method), CHAMBER)
    assert scores.found
    assert scores.dice > 0.6


def test_early_rejection_drops_most_voxels_but_changes_no_margin(monkeypatch):
    predictor = from_model(SHIPPED)
    example = Example.from_case(CHAMBER, SHIPPED.voxel_mm, np.random.default_rng(0))
    image = FeatureImage(example.grid(SHIPPED.voxel_mm).voxels)
    full = predictor.cascade.without_rejection().margins(image).values.reshape(image.voxels.shape)
    monkeypatch.setattr(cascade, "_BATCH_VOXELS", 2000)
    early = predictor.cascade.margins(image)
    assert len(early.values) < full.size / 2
    assert np.mean(np.abs(early.values - full[tuple(early.index_kji.T)]) < 1e-4) > 0.999
    is_accepted = (full > predictor.scaling.even_margin) & example.mask
    assert is_accepted[tuple(early.index_kji.T)].sum() >= 0.99 * is_accepted.sum() > 100


def test_a_cluster_is_weighed_as_a_whole():
    scores = np.zeros((30, 30, 30), np.float32)
    scores[3:27, 5:8, 5:8] = scores[12:18, 16:22, 16:22] = scores[25, 25, 25] = 1
    clusters = Clusters.of(scores)
    grid = Grid.of(Volume(np.ones_like(scores), np.eye(4)))
    cluster_features = clusters.features(grid, clusters.index_kji.T[[1]])
    log_length = cluster_features[3]
    weighed = clusters.reweight(10 * log_length - 25, scores.shape)
    assert np.allclose(cluster_features[OWN_FEATURES], [6, 18.5])
    assert weighed[15, 6, 6] > 0.9
    assert weighed[15, 19, 19] < 0.01


@pytest.mark.parametrize(
    "voxels",
    [np.zeros((9, 9, 9)), np.ones((40,) * 3), np.random.default_rng(0).random((40,) * 3)],
    ids=["blank", "saturated", "noise"],
)
def test_a_featureless_volume_holds_nothing(voxels):
    assert not segment(Volume(voxels, np.diag([0.6, 0.6, 0.6, 1])), "classic").instruments


def test_only_the_most_prominent_voxels_of_noise_are_measured(monkeypatch):
    monkeypatch.setattr(cascade, "_ALWAYS_SIFTED", 100)
    image = FeatureImage(np.random.default_rng(0).random((20, 20, 20)))
    sieve = from_model(SHIPPED).cascade
    assert 0 < len(sieve.margins(image).values) <= 20**3 // 5
    assert len(sieve.without_rejection().margins(image).values) == 20**3


def test_asking_for_a_gpu_runs_on_the_cpu_and_says_so(caplog):
    result = segment(Volume(np.zeros((9, 9, 9)), np.eye(4)), "classic", device="cuda")
    assert result.provenance["settings"]["device"] == "cpu"
    assert "CPU only" in caplog.text


@pytest.mark.parametrize(
    "damage",
    [
        {"arrays": {}},
        {"arrays": SHIPPED.arrays | {"voxels.feature": np.full(50, 99)}},
        {"arrays": SHIPPED.arrays | {"voxels.above": np.full(50, np.nan)}},
        {"arrays": SHIPPED.arrays | {"floors": np.zeros(9)}},
        {"arrays": SHIPPED.arrays | {"typical": np.zeros(2)}},
        {"arrays": SHIPPED.arrays | {"clusters.weights": np.zeros(2)}},
        {"architecture": SHIPPED.architecture | {"classifier": "forest"}},
        {"architecture": SHIPPED.architecture | {"scales": {"hessian": [5]}}},
        {"threshold": 2},
    ],
)
def test_a_damaged_model_is_refused(damage):
    with pytest.raises(ModelError, match="do not fit"):
        from_model(replace(SHIPPED, **damage))


def test_a_forest_with_a_loop_is_refused():
    with pytest.raises(ValueError, match="do not form trees"):
        Forest(*np.zeros((3, 2), int), np.array([[1, 1], [1, 1]]), np.zeros(2))


def test_another_methods_model_is_refused():
    with pytest.raises(ModelError, match="not for 'classic'"):
        segment(CHAMBER.volume, "classic", model=find_method("poi-fusenet").shipped_model)
