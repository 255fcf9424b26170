"""A researcher's own function, or its saved probabilities, in our pipeline."""

import json
import re
import sys
from dataclasses import replace
from pathlib import Path
from runpy import run_path

import numpy as np
import pytest
import torch
import tubes
from case_folders import read_table, tube_case, write_cases

from CatheterSegLib import InputError, Region, Tracker, Volume, read_volume, segment
from CatheterSegLib.cli import main
from CatheterSegLib.evaluation.metrics import score_case
from CatheterSegLib.io.models import read_model, write_model
from CatheterSegLib.io.volumes import write_volume
from CatheterSegLib.methods.registry import find_method
from CatheterSegLib.workbench import Runner, fine_tune

CASE = tube_case(0)


def bright(volume):
    return volume.voxels == 220


@pytest.fixture
def a_module(tmp_path, monkeypatch):
    """`mine.py` in the working folder. It leaves a trace when it is imported."""
    source = "open('imported', 'w').close()\ndef predict(volume): return volume.voxels == 220\n"
    (tmp_path / "mine.py").write_text(source + "size = 3\n")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    yield tmp_path
    sys.modules.pop("mine", None)


def test_the_true_mask_survives_the_pipeline(a_case):
    result = segment(a_case.volume, lambda _volume: a_case.mask > 0)
    scores = score_case(result, a_case)
    assert scores.dice > 0.95
    assert scores.found
    assert scores.tip_error_mm < 3
    assert result.provenance["method"].endswith("test_own_function:<lambda>")


def test_the_manual_s_monai_network_is_trained_and_run(a_module):
    manual = (Path(__file__).parents[3] / "docs/research.md").read_text(encoding="utf-8")
    source = re.search(r"```python\n(import monai.*?)```", manual, re.DOTALL)[1]
    (a_module / "mine.py").write_text(source.replace("range(600)", "range(2)"))
    write_cases(a_module / "training", "a")
    run_path("mine.py", run_name="__main__")
    assert main(["probabilities", "training", "-o", "maps", "--method", "mine:predict"]) == 0
    assert read_volume("maps/a.probabilities.nrrd").voxels.std() > 0


def test_a_wire_finer_than_the_working_grid_is_found():
    voxels = np.random.default_rng(0).integers(10, 50, (40, 40, 160), np.uint8)
    for offset in range(18, 22):
        wire = voxels.copy()
        wire[offset, offset, 10:150] = 220
        result = segment(Volume(wire, np.diag([0.2, 0.2, 0.2, 1])), bright)
        assert np.array_equal(result.mask > 0, wire == 220)


def test_the_region_applies():
    far = Region.between(tubes.at(20, 30, 0), tubes.at(22, 32, 2))
    assert not segment(CASE.volume, bright, region=far).instruments


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda v: bright(v)[None], r"shape \(1, 40, 56, 72\), but the volume has shape \(40, 56"),
        (lambda v: bright(v).T, r"as \[k, j, i\]"),
        (lambda v: np.where(bright(v), np.nan, 0), "NaN"),
        (lambda v: np.where(bright(v), 6.0, -4.0), "from -4 to 6.*sigmoid"),
        (lambda v: None, "NoneType, not an array"),
        (lambda v: torch.zeros(v.voxels.shape, requires_grad=True), "detach"),
        (lambda v: np.floor_divide(v.voxels, 220, out=v.voxels), "changed the volume"),
    ],
)
def test_what_is_no_probability_map_is_named(function, message):
    with pytest.raises(InputError, match=message):
        segment(CASE.volume.with_voxels(CASE.volume.voxels.copy()), function)


def test_a_tracker_calls_it_once_for_each_whole_frame():
    frames, seen = [tube_case(n).volume for n in (0, 1, 2)], []
    tracker = Tracker(lambda volume: seen.append(volume) or bright(volume))
    for number, frame in enumerate(frames):
        result = tracker.update(frame)
        assert [each.label for each in result.instruments] == [1]
        assert score_case(result, tube_case(number)).dice > 0.95
    assert seen == frames


@pytest.mark.parametrize("text", ["mine:predict", "mine.py:predict"])
def test_the_commands_import_it(a_module, text):
    write_cases(a_module / "cases", "a")
    assert main(["segment", "cases", "-o", "out", "--method", text]) == 0
    record = json.loads((a_module / "out/a.json").read_text())
    assert (record["method"], len(record["instruments"])) == ("mine:predict", 1)
    assert main(["evaluate", "cases", "-o", "report", "--method", text]) == 0
    (row,) = read_table(a_module / "report/cases.csv")
    assert row["method"] == "mine:predict"
    assert float(row["dice"]) > 0.95


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("absent:predict", "No module named 'absent'"),
        ("absent.py:predict", "No such file"),
        ("mine:absent", "no attribute 'absent'"),
        ("mine:size", "not a function"),
    ],
)
def test_a_function_that_is_not_there_is_named(a_module, text, message):
    with pytest.raises(InputError, match=message):
        Runner.of(text)


def test_text_that_may_come_from_a_file_imports_nothing(a_module):
    sys.path.append(str(a_module))
    model = replace(read_model(find_method("classic").shipped_model), method="mine:predict")
    write_model(model, a_module / "model.npz")
    for attempt in (
        lambda: segment(CASE.volume, "mine:predict"),
        lambda: Tracker("mine:predict"),
        lambda: fine_tune((), a_module / "run", "mine:predict"),
        lambda: Runner.of(None, a_module / "model.npz"),
    ):
        with pytest.raises(InputError, match="no method 'mine:predict'"):
            attempt()
    assert not (a_module / "imported").exists()


def test_saved_probabilities_score_as_their_method_does(a_module, capsys):
    write_cases(a_module / "cases", "abc")
    saving = ["probabilities", "cases", "-o", "maps", "--method", "mine:predict"]
    assert main(saving) == 0
    assert main(saving) == 2
    assert "already exists" in capsys.readouterr().err
    first, second, third = sorted((a_module / "maps").iterdir())
    assert np.allclose(read_volume(first).voxels, CASE.mask, atol=1e-3)
    write_volume(read_volume(second).reorder([2, 0, 1], [1, 0, 0]), a_module / "maps/b.nii.gz")
    np.save("maps/c.npy", read_volume(third).voxels)
    second.unlink()
    third.unlink()

    scoring = ["evaluate", "cases", "-o", "report", "--probabilities", "maps"]
    assert main([*scoring, "--method", "mine:predict"]) == 0
    rows = read_table(a_module / "report/cases.csv")
    for live, stored in zip(rows[::2], rows[1::2], strict=True):
        assert (stored["method"], stored["time_s"]) == ("maps", "")
        assert float(stored["dice"]) == pytest.approx(float(live["dice"]), abs=0.01)

    write_volume(Volume(CASE.mask.astype(np.float32), np.eye(4)), first)
    np.save("maps/c.npy", CASE.mask - 0.5)
    assert main(scoring) == 2
    message = capsys.readouterr().err
    assert "does not lie over" in message
    assert "c.npy gave values from -0.5" in message
