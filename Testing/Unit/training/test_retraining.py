import json
import re
import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import pytest
import torch
from case_folders import read_table, tube_case, write_cases
from scipy.ndimage import binary_erosion

from CatheterSegLib import InputError
from CatheterSegLib.cli import main
from CatheterSegLib.dataset import read_dataset
from CatheterSegLib.io.cases import CaseFiles, write_case
from CatheterSegLib.io.markups import write_curves
from CatheterSegLib.io.models import read_model
from CatheterSegLib.methods.classic.classifiers import Stumps
from CatheterSegLib.methods.registry import find_method
from CatheterSegLib.training.classic.boosting import boost
from CatheterSegLib.training.classic.validation import LabelledMargins
from CatheterSegLib.training.common.history import read_history
from CatheterSegLib.training.common.training_set import TrainingSet
from CatheterSegLib.training.deep import trainer
from CatheterSegLib.training.deep.example_cache import ExampleCache
from CatheterSegLib.training.deep.recipes import RECIPES
from CatheterSegLib.training.deep.sampling import PatchSampler
from CatheterSegLib.training.deep.training import train
from CatheterSegLib.utils.progress import silent
from CatheterSegLib.utils.tensors import to_array
from CatheterSegLib.workbench import fine_tune

STAGE = replace(RECIPES["scout"].stages[0], steps=3, batch=2, size=32)
TINY = replace(RECIPES["scout"], stages=(STAGE,), cases=0)


@pytest.fixture(scope="module")
def a_folder(tmp_path_factory):
    return write_cases(tmp_path_factory.mktemp("cases"), "abcd", groups="1233")


@pytest.fixture(scope="module")
def cases(a_folder):
    return read_dataset(a_folder)


def run(*arguments):
    return main(list(map(str, arguments)))


def have_same_weights(first, second):
    first, second = read_model(first).arrays, read_model(second).arrays
    return all(np.array_equal(first[name], second[name]) for name in first)


def test_no_fold_is_tested_on_what_it_learnt_from(a_folder, cases, tmp_path, capsys):
    options = ["--method", "classic", "--folds", "loo", "--fine-tune", "--effort", 0.1]
    options += ["--simulated", 0]
    assert run("evaluate", a_folder, "-o", tmp_path, *options) == 0
    rows = read_table(tmp_path / "cases.csv")
    assert [row["method"] for row in rows] == ["classic", "classic, fine-tuned"] * 4
    fold_of = {row["case"]: row["fold"] for row in rows}
    assert fold_of["c"] == fold_of["d"]
    for fold in "123":
        path = tmp_path / f"runs/classic-tuned/fold-{fold}/model.npz"
        others = {case.fingerprint for case in cases if fold_of[case.name] != fold}
        assert set(read_model(path).training["fingerprints"]) == others

    assert run("evaluate", a_folder, "-o", tmp_path / "again", "--model", path) == 2
    assert "was trained or tuned on" in capsys.readouterr().err


def test_classic_is_fine_tuned_with_the_packages_that_slicer_bundles(tmp_path):
    # These annotators draw thinner masks than the shipped model does.
    for number, name in enumerate("abcd"):
        case = tube_case(number)
        thin = replace(case, mask=binary_erosion(case.mask).astype(np.uint8))
        write_case(thin, a_folder := tmp_path / "cases", name)
    script = """
import json, pathlib, sys
absent = "jinja2 matplotlib sklearn threadpoolctl torch tqdm"
sys.modules.update(dict.fromkeys(absent.split()))
from CatheterSegLib.dataset import read_dataset
from CatheterSegLib.workbench import fine_tune
folder = pathlib.Path(sys.argv[2])
tuned = fine_tune(read_dataset(sys.argv[1]), folder, "classic", effort=0.3)
print(json.dumps({row.method: row.scores.dice for row in tuned.evaluation.rows}))
"""
    output = subprocess.check_output([sys.executable, "-c", script, a_folder, tmp_path])
    dice = json.loads(output)
    assert dice["before"] < 0.7 < dice["after"]
    start, *rounds = read_history(tmp_path)
    assert [point.validation_loss < start.validation_loss for point in rounds if point.is_kept] == [
        True
    ]


def test_boosting_learns_what_the_old_stumps_get_wrong():
    values = np.random.default_rng(0).random((3, 2000), np.float32)
    is_instrument = values[2] > 0.7
    old = Stumps(np.array([0]), np.array([0.5]), np.array([-1.0]), np.array([1.0]))
    new = boost(old, values, is_instrument, 10)
    assert new.feature[:2].tolist() == [0, 2]
    assert np.array_equal(new.margins(values) > 0, is_instrument)


def test_the_best_f1_by_hand():
    margins, is_instrument = np.array([4.0, 3, 2, 1, 0]), np.array([1, 0, 1, 0, 0], bool)
    assert LabelledMargins(margins, is_instrument).best_f_score() == (4 / 5, 2)
    assert LabelledMargins(margins, is_instrument, dropped=1).best_f_score() == (4 / 6, 2)


@pytest.mark.usefixtures("simulated_instruments")
def test_a_shipped_network_is_fine_tuned_from_the_command_line(tmp_path, capsys):
    folder, out = write_cases(tmp_path / "cases", ["Doe", "Roe"]), tmp_path / "run"
    command = ["train", "--method", "poi-fusenet", "--fine-tune", "--cases", folder, "-o", out]
    assert run(*command, "--effort", 0.005) == 0
    assert (out / "learning-curve.png").exists()
    shipped, tuned = map(read_model, (find_method("poi-fusenet").shipped_model, out / "model.npz"))
    moves = {name: np.abs(a - shipped.arrays[name]).max() for name, a in tuned.arrays.items()}
    assert 0 < max(moves.values()) < 1e-3
    assert not any(move for name, move in moves.items() if "running" in name)
    assert "before, " in capsys.readouterr().out
    assert not any("oe" in str(value) for value in tuned.training.values())

    write_curves([tube_case(0).centrelines_ras[0][3:]], folder / "Doe.mrk.json")
    assert run(*command, "--effort", 0.005) == 2
    assert "other settings" in capsys.readouterr().err


def test_one_recording_is_fine_tuned_with_empty_volumes_and_their_alarms_shown(
    cases, tmp_path, simulated_instruments
):
    tuned = fine_tune(cases[2:], tmp_path, "classic", effort=0.2)
    assert simulated_instruments.count(0) >= 4, "two to learn from, two to test on"
    assert read_model(tuned.model).training["own_cases"] == 2
    assert {row.case for row in tuned.evaluation.rows} == {"simulated_00", "simulated_01"}
    assert tuned.note.startswith("No case was held out")
    assert re.search(r"False alarms: \d/2 before, \d/2 after", tuned.note)


def test_only_cases_that_lack_empty_ones_are_given_some(cases, simulated_instruments):
    with_empty = (*cases, replace(cases[0], has_instrument=False))
    for own in (cases, with_empty):
        list(TrainingSet(0.8, 2, own).examples([len(own), len(own) + 1]))
    assert simulated_instruments == [0, None, None, None]


def test_a_checkpoint_that_cannot_be_written_names_the_folder(cases, tmp_path, monkeypatch):
    monkeypatch.setattr(torch, "save", Mock(side_effect=RuntimeError("unexpected pos 704 vs 598")))
    with pytest.raises(InputError, match=f"checkpoint in .*{tmp_path.name}. Make room"):
        train(TINY, tmp_path, "cpu", cases=cases)


def test_the_best_checkpoint_is_kept_across_a_resume(cases, tmp_path, monkeypatch):
    losses, weights = iter([0.9, 0.3, 0.5, 0.4]), []

    def validation_loss(module, *_):
        weights.append(to_array(module.network.interest.weight).astype(np.float16))
        return next(losses)

    def interrupt(done, step):
        if "Training" in step and done == 1:
            raise KeyboardInterrupt

    monkeypatch.setattr(trainer, "CHECKPOINT_STEPS", 1)
    monkeypatch.setattr(trainer, "validation_loss", validation_loss)
    with pytest.raises(KeyboardInterrupt):
        train(TINY, tmp_path, "cpu", interrupt, cases)
    kept = read_model(train(TINY, tmp_path, "cpu", cases=cases)).arrays["interest.weight"]
    assert [point.is_kept for point in read_history(tmp_path)] == [False, True, False, False]
    assert np.array_equal(kept, weights[1])
    assert not np.array_equal(kept, weights[-1])


def test_own_cases_stay_and_give_half_of_the_samples(cases, monkeypatch):
    example = TrainingSet(0.8, own=cases).example(0)
    monkeypatch.setattr(TrainingSet, "examples", lambda _, numbers: (example for _ in numbers))
    cache = ExampleCache(TrainingSet(0.8, 50, cases[:1]), range(51), 10, torch.device("cpu"))
    cache.advance(1.0, silent)
    locations = PatchSampler(cache).draw_locations(np.random.default_rng(0), 400, 16)
    assert np.mean([location.source is cache.own[0] for location in locations]) == pytest.approx(
        0.5, abs=0.08
    )


def test_both_sides_of_a_split_need_an_instrument():
    own = tuple(
        CaseFiles(name, Path(), None, None, group=name, fingerprint=name, has_instrument=name < "c")
        for name in "abcdefghij"
    )
    for seed in range(10):
        assert all({0, 1} & set(side) for side in TrainingSet(0.8, 0, own, seed).split(0.2))
    with pytest.raises(InputError, match="none to validate on"):
        TrainingSet(0.8, 0, own[1:]).split(0.2)


ONE_RANK = """
import sys
from contextlib import nullcontext
from pathlib import Path
import torch
sys.path[:0] = sys.argv[3:]
from test_retraining import TINY, read_dataset
from CatheterSegLib.training.common import ranks
from CatheterSegLib.training.deep import trainer, training

cases, folder = read_dataset(sys.argv[1]), Path(sys.argv[2])
trainer.CHECKPOINT_STEPS, save = 1, trainer.Trainer._save

def spy(self, index, checkpoint, train_step, loss):
    state = loss, [weight.detach() for weight in self._module.parameters()]
    torch.save(state, folder / f"seen-by-{ranks.rank()}.pt")
    save(self, index, checkpoint, train_step, loss)
    if checkpoint.step == 1 and not ranks.rank():
        (folder / "resumed").mkdir()
        (folder / "resumed/stage-1.pt").write_bytes(self._path(index).read_bytes())

trainer.Trainer._save = spy
with training.join_process_group("cpu") as device:  # once for both runs, which saves a second start
    training.join_process_group = lambda _: nullcontext(device)
    for name in ("whole", "resumed"):
        training.train(TINY, folder / name, cases=cases)
"""


def test_two_processes_share_their_gradients_and_resume_exactly(a_folder, tmp_path):
    here = Path(__file__).parent
    (script := tmp_path / "one_rank.py").write_text(ONE_RANK)
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node", "2"]
    torchrun += ["--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"]
    subprocess.run([*torchrun, script, a_folder, tmp_path, here, here.parents[1]], check=True)
    (loss, weights), (other_loss, other_weights) = (
        torch.load(tmp_path / f"seen-by-{rank}.pt") for rank in (0, 1)
    )
    assert loss != other_loss
    assert all(map(torch.equal, weights, other_weights))
    assert read_history(tmp_path / "whole")[1:] == read_history(tmp_path / "resumed")[1:]
    assert have_same_weights(tmp_path / "whole/model.npz", tmp_path / "resumed/model.npz")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--fine-tune"], "Add --folds"),
        (["--folds", 4], "4 folds cannot be made of 3"),
        (["--folds", 3, "--simulated", -1], "0 volumes or more"),
    ],
)
def test_bad_retraining_options_write_nothing(a_folder, tmp_path, capsys, options, message):
    assert run("evaluate", a_folder, "-o", tmp_path / "out", "--method", "classic", *options) == 2
    assert message in capsys.readouterr().err
    assert not (tmp_path / "out").exists()
