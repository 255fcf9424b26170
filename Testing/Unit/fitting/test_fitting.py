from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from scipy.interpolate import CubicSpline
from scipy.ndimage import gaussian_filter, label
from scipy.spatial import KDTree
from scipy.special import expit

from CatheterSegLib import Instrument, Volume
from CatheterSegLib.core.curves import arc_lengths_mm, distances_mm, resample
from CatheterSegLib.core.probability_maps import ProbabilityMaps
from CatheterSegLib.evaluation.metrics import dice
from CatheterSegLib.fitting.confidence import DEFAULT_WEIGHTS
from CatheterSegLib.fitting.instruments import find_candidates
from CatheterSegLib.fitting.masks import label_instruments
from CatheterSegLib.fitting.ransac import spd_ransac, three_point_splines
from CatheterSegLib.fitting.sparse import dense_and_sparse
from CatheterSegLib.inference.pipeline import Pipeline
from CatheterSegLib.inference.search import SearchOptions
from CatheterSegLib.methods.loading import load_method
from CatheterSegLib.preprocessing.grid import Grid, LazyGrid
from CatheterSegLib.training.common.calibration import fit_weights
from CatheterSegLib.utils.progress import silent

GRID = Volume.from_steps(np.zeros((80, 80, 80), np.float32), 0.8 * np.eye(3), [0, 0, 0])
POINTS = GRID.to_ras(np.argwhere(GRID.voxels == 0))


def curve(*points):
    return resample(np.array(points, float), 0.3)


def tubes(*curves, radius_mm=1.5):
    away_mm = KDTree(np.concatenate(curves)).query(POINTS, distance_upper_bound=radius_mm)[0]
    return np.isfinite(away_mm).reshape(GRID.voxels.shape).astype(np.float32)


def fit(scores, image=None):
    image = 0.05 + 0.6 * scores if image is None else image
    grid = Grid.of(GRID.with_voxels(image))
    return SearchOptions().choose(find_candidates(grid, ProbabilityMaps(scores), spd_ransac))[0]


def assert_matches(instrument, true_curve, within_mm=1.0):
    assert distances_mm(instrument.centreline_ras, true_curve).max() < within_mm
    assert distances_mm(true_curve, instrument.centreline_ras).max() < within_mm


ARC = curve((10, 12, 30), (30, 22, 32), (52, 22, 36))


def test_the_sparse_cloud_is_the_centre_of_each_cross_section():
    scores = np.zeros((20, 20, 20))
    scores[2:12, 4:7, 4:7] = scores[15:18, 10:13, 3:18] = 1
    dense, sparse = dense_and_sparse(scores, 1.0)
    expected = [(k, 5, 5) for k in range(2, 12)] + [(16, 11, i) for i in range(3, 18)]
    assert sorted(map(tuple, sparse.points_mm)) == expected
    assert sparse.weights.sum() == len(dense) == 25 * 9


def test_the_splines_are_scipys_natural_ones():
    controls = np.random.default_rng(0).normal(0, 10, (5, 3, 3))
    for points, spline in zip(controls, three_point_splines(controls), strict=True):
        along = arc_lengths_mm(points)
        expected = CubicSpline(along, points, bc_type="natural")(
            np.linspace(0, along[-1], len(spline))
        )
        assert np.allclose(spline, expected)


def test_a_curve_is_found_among_blobs_and_only_it_is_labelled():
    blobs = np.random.default_rng(1).uniform([5, 38, 5], [58, 58, 58], (10, 3))
    scores = tubes(ARC, blobs)
    (found,) = fit(scores)
    assert_matches(found, ARC)
    assert found.radius_mm == pytest.approx(1.5, abs=0.15)
    assert np.array_equal(label_instruments([found], GRID.with_voxels(scores), GRID), tubes(ARC))


def test_a_gap_is_bridged():
    (found,) = fit(tubes(ARC[:40], ARC[80:]))
    assert_matches(found, ARC)


def test_a_j_tip_is_followed():
    turn = np.linspace(0, 2.6, 12)
    hook = np.column_stack([40 + 11 * np.sin(turn), 31 - 11 * np.cos(turn), np.full(12, 30)])
    wire = curve((5, 20, 30), (20, 20, 30), (34, 20, 30), *hook)
    (found,) = fit(tubes(wire, radius_mm=1.0))
    assert_matches(found, wire, within_mm=2.0)


def test_several_instruments_are_told_apart_and_ranked():
    shorter = curve((30, 10, 40), (32, 36, 42))
    scores = tubes(ARC, shorter)
    first, second = fit(scores)
    assert_matches(first, ARC)
    assert_matches(second, shorter)
    mask = label_instruments([first, replace(second, label=2)], GRID.with_voxels(scores), GRID)
    assert np.array_equal(mask, tubes(ARC) + 2 * tubes(shorter))


@pytest.mark.parametrize(
    "scores", [GRID.voxels, tubes(ARC[:8]), 0.3 * tubes(ARC[:50])], ids=["blank", "short", "unsure"]
)
def test_no_instrument_is_an_answer(scores):
    assert fit(scores) == ()


@pytest.mark.parametrize("order", [1, -1])
def test_the_tail_is_the_end_that_runs_into_a_wall(order):
    shaft = ARC[::order]
    wall = tubes(shaft[-1:] + 7 * (shaft[-1] - shaft[-11]) / 3, radius_mm=7)
    (found,) = fit(tubes(shaft), 0.05 + 0.6 * np.maximum(tubes(shaft), wall))
    assert np.linalg.norm(found.tip_ras - shaft[0]) < 1.3


@pytest.mark.parametrize("edge_mm", [0, 63])
def test_the_tail_is_the_end_that_leaves_the_image(edge_mm):
    (found,) = fit(tubes(curve((30, 30, 30), (34, edge_mm, 34))))
    assert np.linalg.norm(found.tip_ras - 30) < 1.3


def test_a_long_faint_shaft_is_found_and_outlined():
    scores = 0.35 * tubes(ARC)
    (found,) = fit(scores)
    assert_matches(found, ARC)
    assert np.array_equal(label_instruments([found], GRID.with_voxels(scores), GRID), tubes(ARC))


def in_a_sector(scores):
    """An image whose probe is at (0, 32, 32)."""
    inside = np.abs(POINTS[:, 1:] - 32).max(axis=1) < 0.48 * POINTS[:, 0]
    return inside.reshape(scores.shape) * (0.05 + 0.6 * scores)


STREAK = curve((22, 32, 32), (60, 32, 32))


def test_ring_down_gives_its_head_to_the_shaft():
    shaft = curve((22, 32, 32), (50, 48, 32))
    scores = np.maximum(tubes(STREAK), 0.7 * tubes(shaft))
    (found,) = fit(scores, in_a_sector(scores))
    assert_matches(found, shaft, within_mm=2.0)


def test_a_lone_catheter_along_the_beam_is_kept():
    (found,) = fit(tubes(STREAK), in_a_sector(tubes(STREAK)))
    assert_matches(found, STREAK, within_mm=1.5)


def glow(*curves, sigma_mm=0.9):
    away_mm = KDTree(np.concatenate(curves)).query(POINTS, distance_upper_bound=4 * sigma_mm)[0]
    return np.exp(-0.5 * (away_mm / sigma_mm) ** 2).reshape(GRID.voxels.shape).astype(np.float32)


def fit_marked(*curves, tips, image=None):
    """As for a method that scores centrelines and tips too."""
    echo = tubes(*curves, radius_mm=2.5)
    grid = Grid.of(GRID.with_voxels(0.05 + 0.6 * echo if image is None else image))
    return find_candidates(
        grid, ProbabilityMaps(echo, glow(*curves), glow(tips, sigma_mm=1.2)), spd_ransac
    )


@pytest.mark.parametrize("end", [0, -1])
def test_a_marked_tip_is_used_and_the_radius_is_the_echos(end):
    (found,) = fit_marked(ARC, tips=ARC[[end]])
    assert np.linalg.norm(found.tip_ras - ARC[end]) < 1.5
    assert_matches(found, ARC, within_mm=1.5)
    assert found.radius_mm == pytest.approx(2.5, abs=0.3)


@pytest.mark.parametrize("apart_mm", [3.6, 5])
def test_scored_centrelines_side_by_side_stay_apart(apart_mm):
    beside = ARC + [0, 0, apart_mm]
    found = fit_marked(ARC, beside, tips=np.array([ARC[0], beside[0]]))
    for instrument, line in zip(
        sorted(found, key=lambda each: each.tip_ras[2]), (ARC, beside), strict=True
    ):
        assert_matches(instrument, line, within_mm=1.5)


def test_a_curve_stops_at_a_sure_tip():
    assert np.linalg.norm(fit_marked(ARC, tips=ARC[[40]])[0].tip_ras - ARC[40]) < 0.5


def test_a_tip_that_points_at_the_probe_starts_where_its_echo_does():
    shaft = curve((25, 32, 32), (55, 40, 32))
    image = in_a_sector(tubes(shaft, radius_mm=1.2))
    (found,) = fit_marked(shaft[7:], tips=shaft[[7]], image=image)
    assert np.linalg.norm(found.tip_ras - shaft[0]) < 0.6


def test_the_image_helps_to_place_the_outline():
    truth, vague = tubes(ARC, radius_mm=2.2), 0.9 * glow(ARC, sigma_mm=1.5)
    (found,) = fit(truth)
    scores, image = GRID.with_voxels(vague), GRID.with_voxels(100 * truth + 7)
    alone, helped = (label_instruments([found], scores, image, black) for black in (None, 7))
    assert dice(alone, truth) < 0.8 < 0.95 < dice(helped, truth)


def test_confidence_is_fitted_to_how_often_curves_are_true():
    rng, weights = np.random.default_rng(0), np.array([-7, 1.5, 5, -2])
    rows = np.column_stack([np.ones(20_000), rng.uniform(0, 4, 20_000), *rng.random((2, 20_000))])
    assert np.allclose(
        fit_weights(rows, rng.random(20_000) < expit(rows @ weights)), weights, atol=0.4
    )
    assert np.allclose(fit_weights(rows[:0], np.zeros(0, bool)), DEFAULT_WEIGHTS, atol=1e-3)


LINE = curve((6, 30, 30), (58, 34, 30))


@pytest.mark.parametrize(("gap_mm", "aside_mm"), [(9, 0), (15, 0), (1, 4.5), (-6, 4.5)])
def test_pieces_in_line_are_one_instrument(gap_mm, aside_mm):
    head, tail = LINE[LINE[:, 0] < 22], LINE[LINE[:, 0] > 22 + gap_mm] + [0, 0, aside_mm]
    # A method takes the end of a piece for a tip, too.
    (found,) = fit_marked(head, tail, tips=np.array([head[0], head[-1]]))
    ends = found.centreline_ras[[0, -1]]
    assert np.allclose(ends[ends[:, 0].argsort()], [head[0], tail[-1]], atol=1.5)


@pytest.mark.parametrize(
    "other",
    [LINE[LINE[:, 0] > 45], LINE[LINE[:, 0] > 26] + [0, 9, 0], curve((32, 32, 30), (44, 55, 30))],
    ids=["far ahead", "to one side", "at an angle"],
)
def test_pieces_out_of_line_stay_apart(other):
    head = LINE[LINE[:, 0] < 22]
    assert len(fit_marked(head, other, tips=np.array([head[0], other[-1]]))) == 2


@pytest.mark.parametrize("way", [1, -1])
def test_in_a_crop_ring_down_is_no_second_instrument(way):
    tip = np.array([32 - 22 * way, 30, 30])
    streak, shaft = (
        curve(tip, tip + np.array(end)) for end in ([40 * way, 3, 0], [35 * way, 0, 20])
    )
    speckle = gaussian_filter(np.random.default_rng(0).random(GRID.voxels.shape), (0.5, 2, 2))
    image = speckle.astype(np.float32) / 2 + 0.5 * glow(streak, shaft, sigma_mm=1.5)
    (found,) = fit_marked(streak, shaft, tips=tip[None], image=image)
    assert_matches(found, shaft, within_mm=2.5)


def test_a_mask_keeps_a_real_gap_and_loses_its_crumbs():
    pieces = tubes(LINE[LINE[:, 0] < 23], LINE[LINE[:, 0] > 34], radius_mm=2)
    crumbs = tubes(curve((28, 31.7, 30), (29, 31.7, 30)), LINE[30:60] + [0, 0, 5], radius_mm=0.9)
    scores = GRID.with_voxels(np.maximum(pieces, crumbs))
    assert label(scores.voxels, np.ones((3, 3, 3)))[1] == 4
    assert np.array_equal(label_instruments([Instrument(LINE, 2, 1)], scores, GRID), pieces)


def test_the_beads_of_a_wire_are_no_crumbs():
    beads = tubes(LINE[LINE[:, 0] % 4 < 1], radius_mm=0.8)
    assert label(beads, np.ones((3, 3, 3)))[1] > 10
    mask = label_instruments([Instrument(LINE, 1, 1)], GRID.with_voxels(beads), GRID)
    assert np.array_equal(mask, beads)


def test_a_hint_on_a_faint_end_makes_no_second_instrument():
    scores = np.maximum(0.95 * tubes(LINE[LINE[:, 0] < 36]), 0.09 * tubes(LINE))
    predictor = SimpleNamespace(score=lambda *_: ProbabilityMaps(scores))
    loaded = replace(load_method("classic", None, "cpu"), predictor=predictor)
    pipeline = Pipeline(loaded, search := SearchOptions(hint_ras=LINE[-20]))
    found = pipeline.detect(LazyGrid.of(Grid.of(GRID.with_voxels(scores))), silent).candidates
    (chosen,) = search.choose(found)[0]
    assert chosen.length_mm > 45


def test_in_a_crop_a_scrap_makes_no_streak_of_a_catheter():
    tip = np.array([10, 30, 30])
    shaft, scrap = curve(tip, tip + [45, 3, 0]), curve(tip + [4, 0, 6], tip + [13, 0, 15])
    speckle = gaussian_filter(np.random.default_rng(0).random(GRID.voxels.shape), (0.5, 2, 2))
    found = fit_marked(shaft, scrap, tips=tip[None], image=speckle.astype(np.float32))
    assert_matches(found[0], shaft, within_mm=2.5)
