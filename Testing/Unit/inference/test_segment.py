import pickle

import numpy as np
import pytest
import torch

from CatheterSegLib import CatheterSegError, InputError, ModelError, Volume, segment
from CatheterSegLib.evaluation.metrics import dice, score_case
from CatheterSegLib.methods import loading, registry
from CatheterSegLib.simulation import simulate
from CatheterSegLib.utils import tensors


def test_the_shipped_weights_find_the_demo_catheter(a_case, a_result):
    scores = score_case(a_result, a_case)
    assert scores.found
    assert scores.dice > 0.6
    assert scores.tip_error_mm < 3
    assert a_result.mask.shape == a_case.volume.voxels.shape
    assert a_result.mask.dtype == np.uint8


def test_the_shipped_weights_are_small():
    assert registry.find_method(None).shipped_model.stat().st_size < 10e6


@pytest.mark.parametrize(("axes", "flipped"), [((2, 0, 1), (1, 0, 0)), ((0, 2, 1), (0, 1, 1))])
def test_axis_order_does_not_move_the_result(a_case, a_result, axes, flipped):
    result = segment(a_case.volume.reorder(axes, flipped))
    assert np.allclose(result.instruments[0].tip_ras, a_result.instruments[0].tip_ras, atol=0.01)
    assert (
        dice(result.mask, a_case.volume.with_voxels(a_result.mask).reorder(axes, flipped).voxels)
        > 0.999
    )


def test_max_instruments_keeps_the_best():
    volume = simulate(5, instruments=3, view="pyramid", voxel_mm=0.7, device="cpu").volume
    everything, best = segment(volume), segment(volume, max_instruments=1)
    assert len(everything.instruments) == everything.mask.max() > 1
    assert len(best.instruments) == best.mask.max() == 1
    assert np.array_equal(
        best.instruments[0].centreline_ras, everything.instruments[0].centreline_ras
    )


@pytest.mark.parametrize(
    "voxels",
    [
        np.zeros((50,) * 3),
        np.full((50,) * 3, 255),
        np.full((50,) * 3, np.nan),
        np.random.default_rng(0).random((50,) * 3),
    ],
    ids=["blank", "saturated", "nan", "noise"],
)
def test_a_featureless_volume_holds_nothing(voxels):
    result = segment(Volume(voxels, np.diag([0.6, 0.6, 0.6, 1])))
    assert result.summary() == "No instrument found."
    assert not result.mask.any()


def test_progress_rises_to_one(an_oblique_volume):
    fractions = []
    segment(an_oblique_volume, progress=lambda done, _step: fractions.append(done))
    assert fractions == sorted(fractions)
    assert (fractions[0], fractions[-1]) == (0, 1)


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"method": "magic"}, InputError, "Choose from: scout"),
        ({"max_instruments": 0}, InputError, "1 or more"),
        ({"device": "cuda:99"}, CatheterSegError, "cannot be used"),
        ({"model": "absent.npz"}, ModelError, "no model file"),
    ],
)
def test_bad_settings_are_named(a_case, options, error, message):
    with pytest.raises(error, match=message):
        segment(a_case.volume, **options)


def test_missing_torch_is_named(monkeypatch):
    monkeypatch.setattr("CatheterSegLib.utils.extras.find_spec", lambda _package: None)
    with pytest.raises(CatheterSegError, match=r"needs PyTorch.*pip install torch"):
        loading.load_method("poi-fusenet", None, "cpu")


def test_a_gpu_that_fails_its_test_is_passed_over(monkeypatch, caplog):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(tensors, "_fault_of", lambda name: "no kernel image")
    assert tensors.choose_device.__wrapped__("auto").type == "cpu"
    assert "no kernel image" in caplog.text


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs CUDA")
def test_gpu_and_cpu_agree(a_case):
    on_cpu, on_gpu = (segment(a_case.volume, device=device) for device in ("cpu", "cuda"))
    assert dice(on_cpu.mask, on_gpu.mask) > 0.99


def test_a_pickled_result_leaves_the_image_behind(a_case):
    result = segment(a_case.volume)
    restored = pickle.loads(pickle.dumps(result))
    assert (result.volume, restored.volume) == (a_case.volume, None)
    assert restored.summary() == result.summary()
    assert np.array_equal(restored.mask, result.mask)
