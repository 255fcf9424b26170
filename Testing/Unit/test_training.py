from dataclasses import replace

import numpy as np
import pytest
from scipy.ndimage import gaussian_filter

from CatheterSegLib import InputError, segment
from CatheterSegLib.deep import trainer
from CatheterSegLib.deep.calibration import fit_histograms
from CatheterSegLib.deep.recipes import RECIPES
from CatheterSegLib.deep.sampling import Sampler
from CatheterSegLib.deep.training import train
from CatheterSegLib.examples import Example
from CatheterSegLib.io.models import read_model

STAGES = tuple(replace(stage, steps=3, batch=2, size=32) for stage in RECIPES["compact"].stages)
TINY = replace(RECIPES["compact"], stages=STAGES, cases=4, voxel_mm=1.6)


@pytest.fixture(scope="module")
def a_model(tmp_path_factory):
    return train(TINY, tmp_path_factory.mktemp("run"), "cpu")


def test_a_trained_model_can_segment(a_model, an_oblique_volume):
    assert segment(an_oblique_volume, model=a_model).provenance["model"]["file"] == "model.npz"


def test_an_interrupted_run_resumes_to_the_same_weights(a_model, tmp_path, monkeypatch):
    def interrupt(done, step):
        if "pyramid" in step and done > 0.5:
            raise KeyboardInterrupt

    monkeypatch.setattr(trainer, "CHECKPOINT_STEPS", 1)
    with pytest.raises(KeyboardInterrupt):
        train(TINY, tmp_path, "cpu", interrupt)
    steps = []
    resumed = read_model(train(TINY, tmp_path, "cpu", lambda _, step: steps.append(step)))
    assert sum("Training slices" in step for step in steps) == 0
    assert sum("Training pyramid" in step for step in steps) == 2
    for name, array in read_model(a_model).arrays.items():
        assert np.array_equal(resumed.arrays[name], array), name


def test_another_runs_folder_is_refused(a_model):
    with pytest.raises(InputError, match="other settings"):
        train(replace(TINY, seed=1), a_model.parent, "cpu")


def test_an_existing_model_is_not_overwritten(tmp_path):
    (tmp_path / "model.npz").write_bytes(b"mine")
    with pytest.raises(InputError, match="already holds"):
        train(TINY, tmp_path, "cpu")


def test_augmented_images_and_truth_stay_aligned():
    rng = np.random.default_rng(0)
    blobs = 200 * (gaussian_filter(rng.normal(size=(48, 48, 48)), 3) > 0).astype(np.uint8)
    middle = np.array([[24.0, 24, 24]])
    sampler = Sampler([Example(blobs, blobs, *[middle] * 5)])
    images, truth = sampler.patches(rng, 12, 16)
    assert np.corrcoef(images.ravel(), truth.ravel())[0, 1] > 0.97
    images, truth = sampler.slices(rng, 12, 32, gap=2)
    halved = images[:, 1].reshape(12, 16, 2, 16, 2).mean(axis=(2, 4))
    assert np.corrcoef(halved.ravel(), truth.ravel())[0, 1] > 0.97


def test_calibration_undoes_a_shift_and_a_squeeze():
    logits = np.linspace(-9.975, 9.975, 400)
    voxels, odds = 1e4 * np.exp(-((logits - 1.5) ** 2) / 30), np.exp(2 * (logits - 1.5))
    threshold_logit, sharpness = fit_histograms(voxels * odds / (1 + odds), voxels / (1 + odds))
    assert threshold_logit == pytest.approx(1.5, abs=0.2)
    assert sharpness == pytest.approx(2, rel=0.05)
