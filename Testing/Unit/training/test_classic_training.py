import numpy as np
import pytest
from scipy.ndimage import gaussian_filter

from CatheterSegLib import Volume, segment
from CatheterSegLib.cli import main
from CatheterSegLib.core.case import Case
from CatheterSegLib.dataset import read_dataset
from CatheterSegLib.evaluation.metrics import score_case
from CatheterSegLib.io.cases import write_case
from CatheterSegLib.io.models import read_model
from CatheterSegLib.training.classic import training
from CatheterSegLib.training.classic.learning import learn
from CatheterSegLib.training.classic.recipe import ClassicRecipe
from CatheterSegLib.training.classic.samples import Miner, draw_samples
from CatheterSegLib.training.common.examples import Example

SCALES = {"objectness": (3, 7), "statistics": (4,)}


def a_rod_in_tissue(seed, radius=2):
    rng = np.random.default_rng(seed)
    offsets = np.moveaxis(np.indices((36, 36, 36)), 0, -1) - rng.uniform(15, 21, 3)
    direction = np.linalg.qr(rng.normal(size=(3, 1)))[0].ravel()
    mask = np.linalg.norm(np.cross(offsets, direction), axis=-1) < radius
    tissue = gaussian_filter(rng.normal(0.3, 1.2, mask.shape), 1.2).clip(0.02)
    voxels = tissue + 0.6 * gaussian_filter(mask.astype(float), 0.8)
    return Case(Volume(voxels, np.diag([0.8, 0.8, 0.8, 1])), mask.astype(np.uint8), None)


def write_cases(folder, radius):
    for seed in range(5):
        write_case(a_rod_in_tissue(seed, radius), folder, f"rod_{seed}")
    return folder


@pytest.fixture(scope="module")
def own_cases(tmp_path_factory):
    return write_cases(tmp_path_factory.mktemp("cases"), radius=2)


@pytest.fixture(autouse=True)
def _few_samples(monkeypatch):
    monkeypatch.setattr(training, "SAMPLES_PER_ROUND", 450)


def train(folder, *options):
    return main(["train", "-o", str(folder), "--method", "classic", *map(str, options)])


@pytest.mark.parametrize("classifier", ["adaboost", "forest", "lda", "svm"])
def test_a_model_trained_on_own_cases_finds_a_new_rod(own_cases, tmp_path, classifier):
    features = ["--features", "objectness=3,7", "statistics"]
    options = ["--cases", own_cases, "--simulated", 0, "--classifier", classifier, *features]
    assert train(tmp_path, *options) == 0
    architecture = read_model(tmp_path / "model.npz").architecture
    assert architecture["classifier"] == classifier
    assert architecture["scales"] == {"objectness": [3, 7], "statistics": [4, 8, 12]}
    case = a_rod_in_tissue(99)
    result = segment(case.volume, "classic", model=tmp_path / "model.npz")
    scores = score_case(result, case)
    assert scores.found
    assert scores.dice > 0.45


def test_an_interrupted_run_resumes_to_the_same_model(own_cases, tmp_path):
    def interrupt(_done, step):
        if "round 3" in step:
            raise KeyboardInterrupt

    recipe, paths, steps = ClassicRecipe(scales=SCALES, cases=0), read_dataset(own_cases), []
    whole = read_model(training.train(recipe, tmp_path / "whole", cases=paths))
    with pytest.raises(KeyboardInterrupt):
        training.train(recipe, tmp_path, interrupt, paths)
    resumed = read_model(training.train(recipe, tmp_path, lambda _, s: steps.append(s), paths))
    assert "round 3" in steps[0]
    assert (resumed.threshold, resumed.confidence) == (whole.threshold, whole.confidence)
    for name, array in whole.arrays.items():
        assert np.array_equal(resumed.arrays[name], array), name


def test_mined_negatives_are_those_that_fool_the_classifier():
    recipe, rng = ClassicRecipe(scales=SCALES), np.random.default_rng(0)
    example, features = Example.from_case(a_rod_in_tissue(0), 0.8, rng), recipe.features()
    first = draw_samples(example, features, 300, None, rng)
    miner = learn(recipe, [first]).miner()
    miner = Miner(miner.cascade.without_rejection(), hard_margin=0)
    mined = draw_samples(example, features, 300, miner, rng)

    columns = [features.index(feature) for feature in miner.cascade.features]
    easy, hard = (
        miner.cascade.classifier.margins(each.values[columns])[~each.is_instrument]
        for each in (first, mined)
    )
    assert np.median(easy) < 0 <= hard.min()


def test_cases_without_instruments_are_refused(tmp_path, capsys):
    cases = write_cases(tmp_path / "cases", radius=0)
    assert train(tmp_path, "--cases", cases, "--simulated", 0, "--features", "hessian=3") == 2
    assert "no instrument" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("name", "message"), [("recipe.json", "other settings"), ("model.npz", "already holds")]
)
def test_another_runs_folder_is_refused(tmp_path, capsys, name, message):
    (tmp_path / name).write_text("{}")
    assert train(tmp_path) == 2
    assert message in capsys.readouterr().err


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--features", "sobel"], "no family 'sobel'"),
        (["--features", "hessian=wide"], "whole numbers"),
        (["--effort", "2"], "no preset or effort"),
        (["--simulated", "-1"], "0 volumes or more"),
        (["--cases", "absent"], "no folder"),
        (["--method", "pca"], "no model of its own"),
        (["--method", "poi-fusenet", "--classifier", "lda"], "no classifier"),
        (["--method", "poi-fusenet", "--preset", "scout"], "compact, paper"),
    ],
)
def test_settings_are_checked_before_anything_is_written(tmp_path, capsys, options, message):
    assert train(tmp_path / "run", *options) == 2
    assert message in capsys.readouterr().err
    assert not (tmp_path / "run").exists()
