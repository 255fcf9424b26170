"""The papers' methods with none of our additions."""

import json
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
import tubes
from case_folders import tube_case, write_cases

from CatheterSegLib import InputError, Instrument, Tracker, Volume, segment
from CatheterSegLib.cli import main
from CatheterSegLib.core.curves import distances_mm
from CatheterSegLib.core.probability_maps import ProbabilityMaps
from CatheterSegLib.fitting.published import turn_by_border
from CatheterSegLib.inference.pipeline import Pipeline
from CatheterSegLib.inference.search import SearchOptions
from CatheterSegLib.methods.fusenet.poi import select_patches
from CatheterSegLib.methods.loading import load_method
from CatheterSegLib.preprocessing.grid import Grid, to_working_grid
from CatheterSegLib.utils.progress import silent

TWO_TUBES = tubes.echo(bright=tubes.arc())


def run_without(method, additions):
    """On scores that mark both tubes."""

    def score(grid, _progress):
        return ProbabilityMaps(
            TWO_TUBES.with_voxels(np.float32(TWO_TUBES.voxels > 100)).resample_like(grid).voxels
        )

    loaded = replace(load_method(method, None, "cpu"), verifier=None)
    loaded = replace(loaded, predictor=SimpleNamespace(score=score, device="cpu"))
    return Pipeline(loaded.without(additions), SearchOptions()).run(TWO_TUBES, silent)[0]


def test_the_papers_fit_one_curve_and_draw_their_own_masks():
    assert len(run_without("classic", ()).instruments) == 2
    of_2019, of_2021 = (
        run_without(method, ("fitting", "tips", "outline")) for method in ("classic", "poi-fusenet")
    )
    for result in (of_2019, of_2021):
        (instrument,) = result.instruments
        assert (instrument.confidence, instrument.tip_confidence) == (1, None)
        assert distances_mm(instrument.centreline_ras, tubes.arc()).mean() < 1
        assert result.mask[TWO_TUBES.voxels == 220].mean() > 0.8
    assert not of_2019.mask[TWO_TUBES.voxels == 120].any()
    assert of_2021.mask[TWO_TUBES.voxels == 120].mean() > 0.8


def test_the_tip_of_2019_is_the_end_farther_from_the_border():
    grid = Grid.of(Volume(np.ones((40, 40, 40), np.float32), np.eye(4)))
    line_ras = np.linspace([20, 20, 18], [20, 20, 36], 19)
    for way in (1, -1):
        turned = turn_by_border(Instrument(line_ras[::way], 1, 1), grid)
        assert turned.tip_ras.tolist() == [20, 20, 18]


def test_the_patches_of_2021_are_those_of_the_two_largest_regions():
    coarse = np.zeros((8, 8, 40), np.float32)
    for start, length, score in ((0, 3, 0.9), (8, 5, 0.9), (16, 4, 0.9), (24, 7, 0.4)):
        coarse[4, 4, start : start + length] = score
    assert {i for *_, i in select_patches(coarse, 16)} == {0, 1, 2, 3}
    assert {i for *_, i in select_patches(coarse, 16, as_published=True)} == {1, 2}


def test_without_the_cascade_and_the_clusters_every_voxel_is_classified():
    grid, loaded = to_working_grid(TWO_TUBES, 0.8), load_method("classic", None, "cpu")
    assert not loaded.predictor.score(grid, silent).echo.all()
    assert not loaded.without(["clusters"]).predictor.score(grid, silent).echo.all()
    assert loaded.without(["clusters", "cascade"]).predictor.score(grid, silent).echo.all()


@pytest.mark.parametrize("method", ["classic-r2", "poi-fusenet"])
def test_the_switch_is_recorded(method, tmp_path):
    cases = write_cases(tmp_path / "cases", "a")
    arguments = ["segment", str(cases), "-o", str(tmp_path), "--method", method, "--as-published"]
    assert main(arguments) == 0
    record = json.loads((tmp_path / "a.json").read_text())
    assert record["settings"]["as_published"] is True
    assert [each["confidence"] for each in record["instruments"]] == [1]
    assert "as_published" not in Tracker(method).provenance["settings"]


def test_as_published_nothing_is_tracked():
    tracker, frames = (
        Tracker("poi-fusenet", as_published=True),
        [tube_case(n).volume for n in (0, 1)],
    )
    tracked = [tracker.update(frame) for frame in frames][-1]
    alone = segment(frames[1], "poi-fusenet", as_published=True)
    assert np.array_equal(
        tracked.instruments[0].centreline_ras, alone.instruments[0].centreline_ras
    )


def test_only_the_papers_methods_have_a_published_form():
    with pytest.raises(InputError, match=r"'pca' cannot run as published.*poi-fusenet, classic"):
        segment(TWO_TUBES, "pca", as_published=True)
