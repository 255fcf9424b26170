"""Training on real volumes that show no instrument, and what is learnt from its own mistakes."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
import tubes
from scipy.ndimage import binary_dilation, gaussian_filter, zoom
from scipy.special import expit

from CatheterSegLib import InputError, ModelError, Volume, segment
from CatheterSegLib.cli import main
from CatheterSegLib.core.curves import distances_mm
from CatheterSegLib.core.probability_maps import ProbabilityMaps
from CatheterSegLib.dataset import read_dataset
from CatheterSegLib.fitting.curve_features import CURVE_FEATURES, END_FEATURES, bed_brightness
from CatheterSegLib.fitting.instruments import CurveRater
from CatheterSegLib.io.markups import write_curves
from CatheterSegLib.io.models import read_model, write_model
from CatheterSegLib.io.volumes import write_volume
from CatheterSegLib.methods.nn.weights import load_arrays
from CatheterSegLib.methods.registry import find_method
from CatheterSegLib.methods.scout.inference import ScoutPredictor
from CatheterSegLib.preprocessing.grid import Grid, to_working_grid
from CatheterSegLib.simulation.backgrounds import Background
from CatheterSegLib.simulation.inlay import lay_instruments
from CatheterSegLib.training.common.backgrounds import read_backgrounds
from CatheterSegLib.training.common.examples import Example
from CatheterSegLib.training.common.training_set import PLAIN_EVERY, TrainingSet
from CatheterSegLib.training.deep import scout, verifier
from CatheterSegLib.training.deep.example_cache import CachedExample
from CatheterSegLib.training.deep.fusenet import FuseNetTrainingModule
from CatheterSegLib.training.deep.recipes import RECIPES
from CatheterSegLib.training.deep.sampling import PatchSampler
from CatheterSegLib.training.deep.scout import ScoutTrainingModule
from CatheterSegLib.training.deep.trainer import Checkpoint
from CatheterSegLib.utils.progress import silent
from CatheterSegLib.workbench import Runner, compare

SHIPPED = read_model(find_method("scout").shipped_model)
TISSUE = gaussian_filter(np.random.default_rng(0).random((90, 90, 90)), 1.5) * 4 - 1.7


@pytest.fixture
def a_folder(tmp_path):
    voxels = (255 * TISSUE.clip(0.01, 1)).astype(np.uint8)
    write_volume(Volume(voxels, np.diag([0.8, 0.8, 0.8, 1])), tmp_path / "plain" / "heart.nrrd")
    return tmp_path / "plain"


def test_laid_instruments_show_where_their_truth_is():
    grey = TISSUE.clip(0, 1).astype(np.float32)
    background = Background(grey, 0.8, None, lambda points: 36 - np.abs(points - 36).max(axis=1))
    cases = [lay_instruments(np.random.default_rng(n), background, background) for n in range(4)]
    assert sum(len(case.centrelines_ras) for case in cases) >= 3
    for case in cases:
        voxels = case.volume.voxels
        for label, line_ras in enumerate(case.centrelines_ras, start=1):
            marked_ras = case.volume.to_ras(np.argwhere(case.mask == label))
            assert np.median(distances_mm(marked_ras, line_ras)) < 3
            marked = case.mask == label
            beside = binary_dilation(marked, iterations=5) & ~binary_dilation(marked, iterations=2)
            assert voxels[marked].mean() > 1.2 * np.median(voxels[beside])


def test_the_command_learns_from_backgrounds_and_copies_none(a_folder, tmp_path):
    run = tmp_path / "run"
    budget = ["--simulated", "4", "--effort", "0.001", "--device", "cpu"]
    assert (
        main(["train", "-o", str(run), "--fine-tune", "--backgrounds", str(a_folder), *budget]) == 0
    )
    model = read_model(run / "model.npz")
    write_curves([], a_folder / "heart.mrk.json")
    (row,) = compare(read_dataset(a_folder), [Runner.of(None, run / "model.npz")]).rows
    assert "trained on as a background" in row.note
    assert not np.array_equal(model.arrays["interest.weight"], SHIPPED.arrays["interest.weight"])
    # Too few examples for a verifier of its own.
    assert np.array_equal(model.verifier["tip.output_bias"], SHIPPED.verifier["tip.output_bias"])
    assert sorted(path.stem for path in (run / "examples").iterdir()) == ["00000", "00002"]


def test_poi_fusenet_ends_halfway_back_to_its_start(a_folder, tmp_path):
    start, run = read_model(find_method("poi-fusenet").shipped_model), tmp_path / "run"
    budget = ["--simulated", "4", "--effort", "0.0005", "--device", "cpu", "-o", str(run)]
    options = ["--method", "poi-fusenet", "--fine-tune", "--backgrounds", str(a_folder)]
    assert main(["train", *options, *budget]) == 0
    model, name = read_model(run / "model.npz"), "coarse.heads.3.weight"
    trained = Checkpoint.read(run / "stage-3.pt").kept_weights[f"network.{name}"].numpy()
    assert not np.allclose(trained, start.arrays[name], atol=1e-5)
    assert np.allclose(model.arrays[name], (trained + start.arrays[name]) / 2, atol=1e-6)
    assert (model.threshold, model.sharpness) == (start.threshold, start.sharpness)


@pytest.mark.parametrize("truth", ["heart.mrk.json", "heart/frame_0000.mrk.json"])
def test_a_background_with_a_marked_instrument_is_refused(a_folder, truth):
    write_curves([], a_folder / "heart.mrk.json")
    assert len(read_backgrounds(a_folder, silent).paths) == 1
    write_curves([tubes.arc()], a_folder / truth)
    with pytest.raises(InputError, match=r"heart\.nrrd: An instrument is marked"):
        read_backgrounds(a_folder, silent)


def test_classic_learns_from_backgrounds_and_keeps_its_verifier(
    a_folder, tmp_path, simulated_instruments, monkeypatch
):
    monkeypatch.setattr("CatheterSegLib.training.classic.tuning.ROUNDS", 1)
    start = read_model(find_method("classic").shipped_model)
    write_model(replace(start, voxel_mm=1.6, verifier=SHIPPED.verifier), tmp_path / "start.npz")
    arguments = ["train", "-o", tmp_path / "run", "--fine-tune", tmp_path / "start.npz"]
    arguments += ["--backgrounds", a_folder, "--simulated", 4, "--effort", 0.1]
    assert main(list(map(str, arguments))) == 0
    model = read_model(tmp_path / "run/model.npz")
    assert len(simulated_instruments) == 2
    assert len(model.training["backgrounds"]) == len(start.training["backgrounds"]) + 1
    assert np.array_equal(model.verifier["tip.output_bias"], SHIPPED.verifier["tip.output_bias"])


@pytest.fixture(scope="module")
def an_example(a_case):
    return Example.from_case(a_case, 0.8, np.random.default_rng(0))


def without_truth(example):
    nothing = np.empty((0, 3))
    return replace(example, axes_kji=nothing, tips_kji=nothing, instrument_kji=nothing)


def test_some_examples_are_whole_backgrounds(tmp_path):
    write_volume(volume := tubes.echo(), tmp_path / "plain.nrrd")
    examples = TrainingSet(1.2, 50, backgrounds=read_backgrounds(tmp_path, silent))
    plain = examples.example(2 * PLAIN_EVERY - 1)
    whole = to_working_grid(volume, 1.2)
    assert np.allclose(plain.image.shape, whole.voxels.shape, rtol=0.5)
    zoomed = zoom(plain.brightness, np.divide(whole.voxels.shape, plain.image.shape), order=1)
    assert np.corrcoef(zoomed.ravel(), whole.voxels.ravel())[0, 1] > 0.6
    assert not plain.truth.any()


def test_mining_draws_patches_to_what_was_wrongly_found(an_example):
    module = ScoutTrainingModule(RECIPES["scout"])
    load_arrays(module.network, SHIPPED)

    def fraction_on_catheter(example):
        sampler = PatchSampler(SimpleNamespace(own=[], simulated=[CachedExample(example, None)]))
        module.mine(sampler, 1, seed=0)
        negatives = sampler.draw_locations(np.random.default_rng(0), 200, 2)[120:]
        places_kji = np.array([each.corner_kji for each in negatives])
        return (distances_mm(places_kji, an_example.axes_kji) < 6).mean()

    assert fraction_on_catheter(an_example) < 0.1
    assert fraction_on_catheter(without_truth(an_example)) > 0.3


@pytest.mark.parametrize(("count", "is_mined"), [(8, False), (150, True)])
def test_only_a_long_tuning_mines_for_the_slice_unet(an_example, count, is_mined):
    start = read_model(find_method("poi-fusenet").shipped_model)
    module = FuseNetTrainingModule(recipe := RECIPES["compact"].for_tuning(start))
    module.start_from(start)
    module.begin(recipe.stages[0])
    unlabelled = replace(without_truth(an_example), truth=0 * an_example.truth)
    cache = SimpleNamespace(own=[CachedExample(unlabelled, None)], simulated=[])
    module.mine(sampler := PatchSampler(cache), count, seed=0)
    negatives = sampler.draw_locations(np.random.default_rng(0), 400, 2)[240:]
    places_kji = np.array([each.corner_kji for each in negatives])
    assert ((distances_mm(places_kji, an_example.axes_kji) < 6).mean() > 0.2) == is_mined


def test_candidates_are_labelled_by_their_truth(an_example):
    grid, fitter = an_example.grid(0.8), find_method("scout").fitter
    maps = ScoutPredictor(SHIPPED, "cpu").score(grid)
    turned = replace(an_example, tips_kji=an_example.axes_kji[-1:] + 100)
    true, tipless, false = (
        verifier.label_curves(example, grid, maps, fitter)[0]
        for example in (an_example, turned, without_truth(an_example))
    )
    assert (true.features.shape, true.end_features.shape) == (
        (CURVE_FEATURES + 2 * (2 + 32),),  # the logits and the context of both UNets
        (2, END_FEATURES + 4 * (2 + 32)),
    )
    assert (true.is_instrument, tipless.is_instrument, false.is_instrument) == (True, True, False)
    assert (true.tip_end < 2, tipless.tip_end) == (True, 2)
    masked = verifier.label_curves(replace(an_example, has_curves=False), grid, maps, fitter)
    assert masked[0].tip_end == verifier.UNKNOWN


def test_the_verifier_learns_probabilities():
    rng = np.random.default_rng(0)
    rows, ends = rng.normal(5, 3, (3000, 4)), rng.normal(size=(3000, 2, 3))
    # Real cues each show in many features. The noise in training would blunt one that did not.
    rows, ends = np.tile(rows, 8), np.tile(ends, 8)
    chances = expit(rows[:, 0] - 5)
    tip_ends = (np.pad(2 * ends[..., 0], ((0, 0), (0, 1))) + rng.gumbel(size=(3000, 3))).argmax(1)
    curves = list(map(verifier.LabelledCurve, rows, ends, rng.random(3000) < chances, tip_ends))
    fitted = verifier.fit_verifier(curves, np.ones(len(curves)))
    assert np.abs(list(map(fitted.confidence, rows[:300])) - chances[:300]).mean() < 0.06
    tips = np.array(list(map(fitted.tip_confidences, ends)))
    is_sure = tips.max(axis=1) >= 0.8
    assert is_sure.mean() > 0.1
    assert (tips.argmax(axis=1) == tip_ends)[is_sure].mean() > 0.8


def test_an_instrument_in_bright_tissue_counts_less_than_one_in_blood():
    def curve(bed, is_instrument):
        line_mm = np.linspace([10, 20, 20], [30, 20, 20], 21)
        voxels = np.full((40, 40, 40), bed)
        voxels[:, 19:22, 19:22] = 1
        grid = Grid.of(Volume.from_steps(voxels, np.eye(3), (0, 0, 0)))
        features = CurveRater(grid, ProbabilityMaps(voxels)).describer.describe(line_mm)
        assert bed_brightness(features[0]) == pytest.approx((bed + 0.05) / 1.05)
        return verifier.LabelledCurve(*features, is_instrument, 2)

    curves = [curve(0.1, True), curve(0.6, True), curve(0.1, False), curve(0.6, False)]
    in_blood, in_tissue, *false = verifier.weigh_as_in_use(curves)
    assert in_blood > 5 * in_tissue > 0
    assert false[0] == false[1]


def test_a_damaged_verifier_is_named(a_case, tmp_path):
    arrays = SHIPPED.verifier | {"curve.hidden_weights": np.zeros((3, 3))}
    write_model(replace(SHIPPED, verifier=arrays), tmp_path / "model.npz")
    with pytest.raises(ModelError, match="verifier is damaged"):
        segment(a_case.volume, model=tmp_path / "model.npz")


def test_enough_true_and_false_candidates_give_a_new_verifier(
    an_example, a_case, tmp_path, monkeypatch
):
    module = ScoutTrainingModule(RECIPES["scout"])
    monkeypatch.setattr(scout, "MIN_EXAMPLES", 2)
    monkeypatch.setattr(verifier, "MIN_CURVES", 1)
    assert module.add_verifier(SHIPPED, [an_example], silent) is SHIPPED
    model = module.add_verifier(SHIPPED, [an_example, without_truth(an_example)], silent)
    write_model(model, tmp_path / "model.npz")
    # The same curve was true once and false once.
    found = segment(a_case.volume, model=tmp_path / "model.npz", sensitivity=0.9).instruments[0]
    assert 0.1 < found.confidence < 0.7
