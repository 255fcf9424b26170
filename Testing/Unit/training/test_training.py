from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from scipy.ndimage import center_of_mass, gaussian_filter

from CatheterSegLib import InputError, segment
from CatheterSegLib.io.models import read_model
from CatheterSegLib.training.common.examples import Example
from CatheterSegLib.training.deep import example_cache, train_step, trainer
from CatheterSegLib.training.deep.example_cache import CachedExample
from CatheterSegLib.training.deep.recipes import RECIPES
from CatheterSegLib.training.deep.sampling import PatchSampler
from CatheterSegLib.training.deep.scout import ScoutTrainingModule
from CatheterSegLib.training.deep.scout_targets import heatmaps
from CatheterSegLib.training.deep.threshold import fit_histograms
from CatheterSegLib.training.deep.training import train
from CatheterSegLib.utils.tensors import to_array, to_tensor

STAGES = tuple(replace(stage, steps=3, batch=2, size=32) for stage in RECIPES["compact"].stages)
TINY = replace(RECIPES["compact"], stages=STAGES, cases=4, voxel_mm=1.5)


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


def test_scout_resumes_exactly_while_examples_come_and_go(tmp_path, monkeypatch):
    def interrupt(done, step):
        if "scout" in step and done > 0.7:
            raise KeyboardInterrupt

    monkeypatch.setattr(trainer, "CHECKPOINT_STEPS", 1)
    monkeypatch.setattr(example_cache, "FIRST_COUNT", 1)
    stage = replace(RECIPES["scout"].stages[0], steps=4, batch=2, size=32)
    recipe = replace(RECIPES["scout"], stages=(stage,), cases=5, cases_at_once=2, voxel_mm=1.5)
    whole = read_model(train(recipe, tmp_path / "whole", "cpu"))
    with pytest.raises(KeyboardInterrupt):
        train(recipe, tmp_path / "resumed", "cpu", interrupt)
    resumed = read_model(train(recipe, tmp_path / "resumed", "cpu"))
    for name, array in whole.arrays.items():
        assert np.array_equal(resumed.arrays[name], array), name


def test_another_runs_folder_is_refused(a_model):
    with pytest.raises(InputError, match="other settings"):
        train(replace(TINY, seed=1), a_model.parent, "cpu")


def test_an_existing_model_is_not_overwritten(tmp_path):
    (tmp_path / "model.npz").write_bytes(b"mine")
    with pytest.raises(InputError, match="already holds"):
        train(TINY, tmp_path, "cpu")


def a_sampler(example):
    cached = CachedExample(example, to_tensor(np.stack([example.image, example.truth])).byte())
    return PatchSampler(SimpleNamespace(own=[], simulated=[cached]))


def correlation(first, second):
    return np.corrcoef(to_array(first).ravel(), to_array(second).ravel())[0, 1]


def test_augmented_images_and_truth_stay_aligned():
    rng = np.random.default_rng(0)
    blobs = 200 * (gaussian_filter(rng.normal(size=(48, 48, 48)), 3) > 0).astype(np.uint8)
    middle = np.array([[24.0, 24, 24]])
    sampler = a_sampler(Example(blobs, blobs, middle, middle, middle[0], middle, middle))
    for image, truth in zip(
        *sampler.extract_patches(rng, sampler.draw_locations(rng, 12, 16), (16,) * 3), strict=True
    ):
        assert correlation(image, truth) > 0.93
    for triplet, truth in zip(*sampler.slices(rng, 12, 32, gap=2), strict=True):
        assert correlation(triplet[1].reshape(16, 2, 16, 2).mean((1, 3)), truth) > 0.93


def test_a_point_lands_where_its_voxels_do():
    rng, spot_kji = np.random.default_rng(0), np.array([[21.0, 25, 30]])
    spot = np.zeros((48, 48, 48), np.uint8)
    spot[20:23, 24:27, 29:32] = 255
    sampler = a_sampler(Example(spot, spot, spot_kji, spot_kji, spot_kji[0], spot_kji, spot_kji))
    locations = sampler.draw_locations(rng, 8, 32)
    truths = sampler.extract_patches(rng, locations, (32,) * 3)[1]
    targets = heatmaps(
        [location.to_patch(spot_kji) for location in locations], 1.2, 32, truths.device
    )
    for truth, target in zip(to_array(truths), to_array(targets), strict=True):
        assert np.allclose(center_of_mass(truth), center_of_mass(target), atol=0.15)


def test_calibration_undoes_a_shift_and_a_squeeze():
    logits = np.linspace(-9.975, 9.975, 400)
    voxels, odds = 1e4 * np.exp(-((logits - 1.5) ** 2) / 30), np.exp(2 * (logits - 1.5))
    threshold_logit, sharpness = fit_histograms(voxels * odds / (1 + odds), voxels / (1 + odds))
    assert threshold_logit == pytest.approx(1.5, abs=0.2)
    assert sharpness == pytest.approx(2, rel=0.05)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs CUDA")
def test_replayed_steps_learn_as_single_ones_do(monkeypatch):
    rng, stage = np.random.default_rng(0), replace(RECIPES["scout"].stages[0], batch=2, size=32)
    cubes = [rng.random((2, 1, 32, 32, 32)) ** power for power in (1, 30, 60, 200)]
    batch = [
        to_tensor(part, "cuda")
        for part in (*cubes, np.zeros((2, 3)), np.ones(2), rng.random((2, 4)))
    ]

    def losses(steps_before_recording):
        monkeypatch.setattr(train_step, "_STEPS_BEFORE_RECORDING", steps_before_recording)
        torch.manual_seed(0)
        steps = train_step.TrainStep(ScoutTrainingModule(RECIPES["scout"]).cuda(), stage)
        return [steps.step(batch, 1e-3 * (1 + step)).item() for step in range(10)]

    single, replayed = losses(10), losses(3)
    assert single[-1] < 0.9 * single[3]
    assert np.allclose(replayed, single, rtol=0.03)
