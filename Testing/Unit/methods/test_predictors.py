from dataclasses import replace

import numpy as np
import pytest
import torch

from CatheterSegLib import segment
from CatheterSegLib.evaluation.metrics import dice
from CatheterSegLib.io.models import read_model
from CatheterSegLib.methods import devices
from CatheterSegLib.methods.fusenet.inference import PoiFuseNetPredictor
from CatheterSegLib.methods.nn import predictor
from CatheterSegLib.methods.registry import find_method
from CatheterSegLib.preprocessing.grid import to_working_grid
from CatheterSegLib.worker import tasks

# To torch this is the CPU, and to a predictor it is some other device.
ACCELERATOR = "cpu:0"


@pytest.fixture
def a_crop(a_case):
    return a_case.volume.around(a_case.centrelines_ras[0][:80], 6)


@pytest.mark.parametrize(("room_voxels", "device"), [(200_000, ACCELERATOR), (0, "cpu")])
def test_a_full_device_gets_smaller_batches_and_then_none(a_crop, room_voxels, device, caplog):
    class Cramped(PoiFuseNetPredictor):
        room = room_voxels

        def _predict_maps(self, network, grid, batch_voxels, progress):
            if self.device == ACCELERATOR and batch_voxels > self.room:
                raise torch.cuda.OutOfMemoryError("CUDA out of memory.")
            return super()._predict_maps(network, grid, batch_voxels, progress)

    model, grid = read_model(find_method("poi-fusenet").shipped_model), to_working_grid(a_crop, 0.8)
    cramped = Cramped(model, ACCELERATOR)
    scores = cramped.score(grid).echo
    assert (cramped.device, "out of memory" in caplog.text) == (device, device == "cpu")
    cramped.room = np.inf
    assert np.allclose(cramped.score(grid).echo, scores, atol=1e-4)
    assert scores.max() > 0.5
    assert cramped.device == ACCELERATOR


@pytest.mark.parametrize("asked", ["auto", "cuda"])
def test_the_panel_is_told_why_a_volume_went_to_the_cpu(a_result, asked, monkeypatch):
    monkeypatch.setattr(tasks._device_warnings, "buffer", [])
    devices.logger.warning("Using the CPU, because 'cuda' failed: out of memory.")
    on_cpu = replace(a_result, provenance=a_result.provenance | {"settings": {"device": "cpu"}})
    assert "out of memory" in tasks._device_reason(on_cpu, {"device": asked})
    assert tasks._device_reason(on_cpu, {"device": "cpu"}) == "That device was chosen."


def test_the_precision_of_a_gpu_changes_little(a_crop, monkeypatch):
    exact = segment(a_crop, "poi-fusenet", device="cpu")
    monkeypatch.setattr(
        predictor, "mixed_precision", lambda _: torch.autocast("cpu", torch.bfloat16)
    )
    rough = segment(a_crop, "poi-fusenet", device="cpu")
    assert rough.instruments[0].confidence != exact.instruments[0].confidence
    assert dice(rough.mask, exact.mask) > 0.99
    assert np.linalg.norm(rough.instruments[0].tip_ras - exact.instruments[0].tip_ras) < 0.2
