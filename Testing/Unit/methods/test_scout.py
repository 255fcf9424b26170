import sys
from dataclasses import replace
from unittest.mock import Mock

import numpy as np
import pytest
import torch
import tubes
from stored_files import RELEASE_0_4

from CatheterSegLib import CatheterSegError, Instrument, ModelError, Region, Volume, segment
from CatheterSegLib.cli import main
from CatheterSegLib.core.curves import distances_mm
from CatheterSegLib.evaluation.metrics import score_case
from CatheterSegLib.inference.search import SearchOptions
from CatheterSegLib.io.models import read_model
from CatheterSegLib.io.volumes import write_volume
from CatheterSegLib.methods.nn.weights import load_arrays
from CatheterSegLib.methods.registry import find_method
from CatheterSegLib.methods.scout import network, regions
from CatheterSegLib.methods.scout.backend import Backend
from CatheterSegLib.methods.scout.cells import subdivide
from CatheterSegLib.methods.scout.inference import ScoutPredictor
from CatheterSegLib.methods.scout.looks import Looks
from CatheterSegLib.methods.scout.regions import THOROUGH_BLOCKS, select_cells, select_thoroughly
from CatheterSegLib.methods.scout.torch_backend import TorchBackend
from CatheterSegLib.preprocessing.grid import Grid, GridPlan, LazyGrid
from CatheterSegLib.training.deep.recipes import RECIPES
from CatheterSegLib.training.deep.scout import ScoutTrainingModule
from CatheterSegLib.training.deep.scout_layers import (
    DenseLayers,
    ScoutNet,
    pixel_shuffle,
    pixel_unshuffle,
)
from CatheterSegLib.utils import tensors
from CatheterSegLib.utils.tensors import to_array, to_tensor

SHIPPED = read_model(find_method("scout").shipped_model)
# To Scout this is not numpy's "cpu", but a torch device.
TORCH = "cpu:0"


def dense_inputs(weights, grid, cells_kji):
    counts = np.array(grid.voxels.shape) // 4
    cells = np.zeros(counts)
    cells[*cells_kji.T] = 1
    layers = DenseLayers(weights, to_tensor(cells)[None, None])
    everywhere_kji = np.moveaxis(np.indices(counts), 0, -1)
    beams = network.beam_directions(everywhere_kji, grid.sector.apex_mm / grid.voxel_mm)
    voxels = pixel_unshuffle(to_tensor(grid.voxels)[None, None]) * layers.cells(0)
    return layers, (voxels, to_tensor(beams).movedim(-1, 0)[None])


@torch.inference_mode()
@pytest.mark.parametrize("backend", [Backend(), TorchBackend(TORCH)])
def test_scattered_cells_give_what_the_network_gave_in_training(backend):
    rng = np.random.default_rng(0)
    voxels = rng.random((24, 40, 32), np.float32)
    voxels[:8, :16] = 0
    grid = Grid.of(Volume(voxels, np.eye(4)), np.array([-20.0, 11, 19]))
    halved = LazyGrid.of(grid).halve().fill()
    surveyed_kji = subdivide(np.argwhere(rng.random((3, 5, 4)) < 0.6))
    traced_kji = rng.permutation(surveyed_kji)[:150]

    looks = Looks(SHIPPED, backend)
    overview = looks.overview(halved)
    survey = looks.survey(grid, surveyed_kji)
    scores = looks.trace(survey, traced_kji)

    weights = ScoutNet(looks.architecture).eval()
    load_arrays(weights, SHIPPED)
    lit_kji = np.argwhere(voxels[::8, ::8, ::8] > 0)
    layers, inputs = dense_inputs(weights, halved, lit_kji)
    seen = network.overview(layers, looks.architecture, *inputs)
    layers, inputs = dense_inputs(weights, grid, surveyed_kji)
    surveyed = network.survey(layers, looks.architecture, *inputs)
    layers = dense_inputs(weights, grid, traced_kji)[0]
    part = surveyed._replace(
        voxels=surveyed.voxels * layers.cells(0), detail=surveyed.detail * layers.cells(0)
    )
    logits = pixel_shuffle(network.trace(layers, looks.architecture, part))[0]

    def assert_alike(found, logits, index_kji):
        assert np.allclose(found, to_array(logits.sigmoid())[..., *index_kji.T], 1e-2, 1e-12)

    assert np.count_nonzero(overview.interest) == len(lit_kji) < overview.interest.size
    assert_alike(overview.interest[*lit_kji.T], seen.logits[0, 0], lit_kji)
    assert_alike(survey.look.interest[*surveyed_kji.T], surveyed.logits[0, 0], surveyed_kji)
    assert_alike(scores, logits, subdivide(subdivide(traced_kji)))


@pytest.mark.parametrize(
    "device",
    [
        TORCH,
        pytest.param(
            "cuda", marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")
        ),
    ],
)
def test_torch_finds_what_numpy_does(a_case, device):
    plain, other = (segment(a_case.volume, device=each) for each in ("cpu", device))
    assert other.provenance["settings"]["device"] == device
    assert len(plain.instruments) == len(other.instruments) == 1
    assert np.linalg.norm(plain.instruments[0].tip_ras - other.instruments[0].tip_ras) < 0.1


def test_only_a_box_around_the_catheter_is_interpolated_finely(a_case):
    lazy, scout = GridPlan(a_case.volume, 0.8).lazy_grid_of(a_case.volume), ScoutPredictor(SHIPPED)
    (box, maps), whole = next(scout.focus(lazy)), lazy.fill()
    assert box.voxels.size < whole.voxels.size
    assert np.allclose(box.voxels, whole.resample_like(box).voxels, atol=1e-3)
    assert np.allclose(
        box.to_ras(box.sector.apex_mm / 0.8), whole.to_ras(whole.sector.apex_mm / 0.8)
    )
    peaks_ras = [
        grid.to_ras(np.unravel_index(scores.argmax(), scores.shape))
        for grid, scores in ((box, maps.axis), (whole, scout.score(whole, quickly=True).axis))
    ]
    assert distances_mm(np.array(peaks_ras), a_case.centrelines_ras[0]).max() < 2


def test_a_device_that_has_failed_for_good_still_leaves_the_cpu(a_case, monkeypatch, caplog):
    def fail(*_):
        raise RuntimeError("CUDA error: an illegal memory access was encountered")

    monkeypatch.setattr(TorchBackend, "zeros", fail)
    monkeypatch.setattr(torch.cuda, "empty_cache", fail)
    result = segment(a_case.volume, device=TORCH)
    assert (len(result.instruments), result.provenance["settings"]["device"]) == (1, "cpu")
    assert caplog.text.count("illegal memory access") == 1


@pytest.mark.parametrize("method", ["scout", "poi-fusenet"])
def test_a_torch_device_interpolates_the_working_grid(a_case, method, monkeypatch):
    monkeypatch.setattr(tensors, "resample_on", spy := Mock(wraps=tensors.resample_on))
    volume = a_case.volume.around(a_case.centrelines_ras[0], 10)
    (plain,) = segment(volume, method, device="cpu").instruments
    assert not spy.called
    (other,) = segment(volume, method, device=TORCH).instruments
    assert spy.called
    assert np.linalg.norm(plain.tip_ras - other.tip_ras) < 0.1


def test_without_torch_a_gpu_says_how_to_get_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    assert ScoutPredictor(SHIPPED, "auto").device == "cpu"
    with pytest.raises(CatheterSegError, match=r"'cuda' needs PyTorch.*pip install torch"):
        ScoutPredictor(SHIPPED, "cuda")


@pytest.mark.parametrize(
    "change",
    [
        {"widths": [10**6] * 4},
        {"widths": [16, 32]},
        {"tracer_width": 8},
        {"depth": 3},
        {"widths": 4},
    ],
)
def test_weights_that_do_not_fit_are_refused(change):
    with pytest.raises(ModelError, match="do not fit"):
        ScoutPredictor(replace(SHIPPED, architecture=SHIPPED.architecture | change), "cpu")


def test_only_regions_with_a_promising_cell_get_a_closer_look():
    interest = np.zeros((9, 9, 20))
    interest[4, 4, 2:5], interest[4, 4, 15] = (0.9, 0.15, 0.15), 0.15
    cells_kji = select_cells(interest, 0.2, 0.1)
    assert [*cells_kji.min(axis=0), *cells_kji.max(axis=0)] == [3, 3, 1, 5, 5, 5]


def test_a_thorough_look_takes_a_small_view_whole_and_the_likeliest_part_of_a_large_one():
    interest = np.zeros((30, 30, 30))
    interest[5:15, 5:15, 5:15] = 0.09
    assert {*np.ndindex(10, 10, 10)} <= set(map(tuple, (select_thoroughly(interest) - 5).tolist()))
    interest = np.random.default_rng(0).uniform(0, 5e-3, interest.shape)
    interest[20, 20, 5:15] = 0.05
    blocks_kji = select_thoroughly(interest)
    assert len(blocks_kji) == THOROUGH_BLOCKS
    assert {(19, 21, 4), (21, 19, 14)} <= set(map(tuple, blocks_kji.tolist()))


@pytest.mark.parametrize(("sensitivity", "takes_all"), [(0.5, False), (0.7, True)])
def test_what_is_far_from_any_sign_is_left_out_unless_the_user_seeks_the_faint(
    sensitivity, takes_all
):
    interest = np.full((8, 8, 20), 1e-5)
    interest[4, 4, 2:5] = 0.2
    steered = SearchOptions(sensitivity=sensitivity).steer(Volume(interest, np.eye(4)))
    blocks_kji = select_thoroughly(steered)
    assert [4, 3, 3] in blocks_kji.tolist()
    assert (blocks_kji[:, 2].max() > 8) == (len(blocks_kji) == interest.size) == takes_all


def test_a_region_between_the_centres_of_blocks_is_looked_at():
    interest = np.full((12, 12, 30), 1e-5)
    interest[2, 2, 2:5], interest[8, 8, 20:23] = 0.95, 0.02
    slab = Region.between([18, 6, 8.1], [25, 10, 8.8])
    steered = SearchOptions(region=slab).steer(Volume(interest, np.eye(4)))
    assert [8, 8, 21] in select_thoroughly(steered).tolist()


@pytest.mark.parametrize(
    ("peak", "count", "is_worth_it"),
    [(0.9, 100, True), (0.4, 100, False), (0.9, THOROUGH_BLOCKS - 100, False)],
)
def test_a_quick_look_is_taken_only_if_it_may_save_time(peak, count, is_worth_it):
    blocks_kji = np.zeros((count, 3), int)
    assert regions.is_worth_a_quick_look(np.array([peak]), blocks_kji) == is_worth_it


@pytest.mark.parametrize(
    ("confidences", "options", "is_settled"),
    [
        ([0.9, 0.1], {}, True),
        ([], {}, False),
        ([0.1], {}, False),
        ([0.9, 0.48], {}, False),
        ([0.6], {"sensitivity": 0.1}, False),
        ([0.9], {"sensitivity": 0.7}, False),
        ([0.9], {"hint_ras": [0, 0, 5]}, True),
        ([0.9], {"hint_ras": [0, 40, 5]}, False),
    ],
)
def test_only_a_plain_answer_spares_the_thorough_look(confidences, options, is_settled):
    line_ras = np.linspace([0, 0, 0], [0, 0, 20], 21)
    candidates = [Instrument(line_ras, 1.0, each) for each in confidences]
    assert SearchOptions(**options).is_settled_by(candidates) is is_settled


def test_a_catheter_that_the_overview_misses_is_found_by_the_thorough_look(a_case, monkeypatch):
    def steps_of_finding():
        steps = []
        result = segment(a_case.volume, progress=lambda _, step: steps.append(step))
        assert score_case(result, a_case).found
        return steps

    assert "Looking thoroughly" not in steps_of_finding()
    monkeypatch.setattr(regions, "PROMISING_INTEREST", 1)
    assert "Looking thoroughly" in steps_of_finding()


@pytest.mark.parametrize("say", ["nothing", "hint", "region"])
def test_the_thorough_look_goes_where_the_user_says(a_case, say, monkeypatch):
    """Here the overview finds everything else more interesting than the catheter."""
    line_ras, overview = a_case.centrelines_ras[0], ScoutPredictor.overview

    def misled(*arguments):
        look = overview(*arguments)
        return look._replace(
            interest=1e-2 * (1 - look.interest) ** 4000 * (look.interest > 0) + 1e-5
        )

    monkeypatch.setattr(ScoutPredictor, "overview", misled)
    monkeypatch.setattr(regions, "THOROUGH_BLOCKS", 400)
    options = {
        "hint": {"hint_ras": line_ras[len(line_ras) // 2]},
        "region": {"region": Region.between(line_ras.min(axis=0) - 5, line_ras.max(axis=0) + 5)},
    }
    result = segment(a_case.volume, **options.get(say, {}))
    assert score_case(result, a_case).found == (say != "nothing")


def test_a_model_gets_an_overview_only_from_that_preset():
    old = read_model(RELEASE_0_4 / "scout.npz")
    assert not RECIPES["scout"].for_tuning(old).for_backgrounds().architecture.has_overview
    module = ScoutTrainingModule(RECIPES["overview"].for_tuning(old).for_backgrounds())
    module.start_from(old)
    weights = {name: to_array(each) for name, each in module.network.state_dict().items()}
    assert np.array_equal(weights["overview.ups.0.weight"], old.arrays["ups.1.weight"])
    assert np.array_equal(weights["overview.stem.0.conv.weight"], old.arrays["stem.0.conv.weight"])


def test_the_overview_preset_leaves_the_rest_as_it_was(tmp_path):
    old = RELEASE_0_4 / "scout.npz"
    options = ["--preset", "overview", "--simulated", "4", "--effort", "0.0005", "--device", "cpu"]
    options = ["train", "--fine-tune", str(old), *options, "-o", str(tmp_path)]
    assert main(options) == 2
    write_volume(tubes.echo(), tmp_path / "real" / "echo.nrrd")
    assert main([*options, "--backgrounds", str(tmp_path / "real")]) == 0
    before, after = read_model(old).arrays, read_model(tmp_path / "model.npz").arrays
    assert all(np.array_equal(after[name], array.astype("f2")) for name, array in before.items())
    assert not np.array_equal(after["overview.stem.0.conv.weight"], before["stem.0.conv.weight"])
