import numpy as np
import pytest
import SimpleITK as sitk
import torch
from scipy import ndimage, stats

from CatheterSegLib import Instrument, Result, Volume
from CatheterSegLib.core.case import Case
from CatheterSegLib.core.curves import distances_mm, follows
from CatheterSegLib.evaluation import statistics
from CatheterSegLib.evaluation.curve_errors import axis_end_point_error_mm, skeleton_points
from CatheterSegLib.evaluation.evaluation import Evaluation, Row
from CatheterSegLib.evaluation.metrics import Scores, dice, score_case
from CatheterSegLib.evaluation.overlap import Confusion, hausdorff_mm, precision_at_fixed_recall
from CatheterSegLib.io.coordinates import image_from_volume

VOLUME = Volume(np.zeros((4, 4, 30), np.uint8), np.eye(4))
LINE = np.linspace([0, 0, 0], [20, 0, 0], 21)


def result_with(*curves):
    return Result(VOLUME.voxels, np.eye(4), tuple(Instrument(c, 1, 1) for c in curves), {})


def test_dice_by_hand():
    assert dice(np.array([1, 2, 0, 0]), np.array([0, 1, 1, 1])) == pytest.approx(2 / 5)


@pytest.mark.parametrize(
    ("curve", "expected"),
    [(LINE + [0, 2.9, 0], True), (LINE + [0, 3.1, 0], False), (LINE[:6], False), (3 * LINE, False)],
)
def test_found_needs_half_of_each_curve_near_the_other(curve, expected):
    assert follows(curve, LINE) is expected


def test_the_voxel_figures_by_hand():
    counts = Confusion.of(np.array([1, 1, 1, 1, 0, 0, 0, 0]), np.array([1, 0, 0, 0, 1, 0, 0, 0]))
    assert (counts.precision, counts.recall, counts.specificity) == (1 / 4, 1 / 2, 3 / 6)


def test_precision_at_a_fixed_recall_by_hand():
    scores, truth = np.array([9, 8, 7, 6, 5, 4, 3]), np.array([1, 0, 1, 0, 1, 0, 1])
    assert precision_at_fixed_recall(scores, truth) == 3 / 5


@pytest.mark.parametrize("seed", range(3))
def test_mask_figures_agree_with_monai_and_simpleitk(seed):
    from monai import metrics

    noise = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=(2, 14, 18, 22)), 1.5)
    mask, truth = (noise > np.quantile(noise, 0.9, axis=(1, 2, 3), keepdims=True)).astype(np.uint8)
    spacing_kji_mm = [0.5, 0.8, 1.3]
    grid = Volume.from_steps(truth, np.diag(spacing_kji_mm), (4, 5, 6))
    scores = score_case(Result(mask, grid.ijk_to_ras, (), {}), Case(grid, truth, None))

    hausdorff = sitk.HausdorffDistanceImageFilter()
    hausdorff.Execute(image_from_volume(grid.with_voxels(mask)), image_from_volume(grid))
    assert scores.hausdorff_mm == pytest.approx(hausdorff.GetHausdorffDistance(), rel=1e-5)
    pair = [torch.tensor(each)[None, None] for each in (mask, truth)]
    hd95 = metrics.compute_hausdorff_distance(*pair, True, percentile=95, spacing=spacing_kji_mm)
    assert scores.hd95_mm == pytest.approx(hd95.item(), rel=1e-5)
    assert scores.dice == pytest.approx(metrics.compute_dice(*pair).item())
    for name in ("precision", "recall", "specificity", "f1"):
        theirs = metrics.compute_confusion_matrix_metric(
            name.replace("f1", "f1 score"), metrics.get_confusion_matrix(*pair)
        )
        assert getattr(scores, name) == pytest.approx(theirs.item())


def test_one_stray_voxel_moves_hausdorff_but_not_hd95():
    truth = np.zeros((4, 4, 30), bool)
    truth[:, :, :3] = True
    mask = truth.copy()
    mask[0, 0, 12] = True
    assert hausdorff_mm(mask, truth, VOLUME) == (10, 0)


def test_the_curve_errors_by_hand():
    short_and_aside = LINE[4:] + [0, 3, 0]
    scores = score_case(result_with(short_and_aside), Case(VOLUME, None, (LINE,)))
    assert (scores.tip_error_mm, scores.end_point_error_mm) == (5, (5 + 3) / 2)
    assert scores.skeleton_error_mm == pytest.approx(3, abs=0.01)
    assert scores.axis_end_point_error_mm == pytest.approx(3)
    assert scores.dice is scores.hausdorff_mm is None


def test_skeleton_and_axis_errors_of_a_slanted_line():
    slanted = np.linspace([0, 0, 0], [8, 6, 0], 11)
    assert distances_mm(skeleton_points(slanted), LINE) == pytest.approx([1, 2, 3, 4, 5], abs=0.1)
    assert axis_end_point_error_mm(slanted, LINE) == pytest.approx((0 + 20 * 0.6) / 2)


def test_a_swapped_tip_counts_in_full():
    scores = score_case(result_with(LINE[::-1]), Case(VOLUME, None, (LINE,)))
    assert (scores.found, scores.tip_error_mm) == (True, 20)


def test_a_second_instrument_that_is_missed_shows():
    scores = score_case(result_with(LINE), Case(VOLUME, None, (LINE + 10, LINE)))
    assert (scores.found, scores.share_found) == (True, 0.5)


def test_a_miss_is_a_miss():
    scores = score_case(result_with(), Case(VOLUME, VOLUME.voxels + 1, None))
    assert (scores.found, scores.dice, scores.precision, scores.hd95_mm) == (False, 0, 0, np.inf)
    assert scores.tip_error_mm is None


def test_an_alarm_needs_truth_that_says_empty():
    assert score_case(result_with(LINE), Case(VOLUME, None, ())).false_alarm
    assert score_case(result_with(LINE), Case(VOLUME, None, None)) == Scores()


def rows(method, tips_mm):
    return [
        Row(str(n), str(n), method, Scores(found=mm < 5, tip_error_mm=mm), 100, mm < np.inf)
        for n, mm in enumerate(tips_mm)
    ]


def test_a_miss_stays_in_the_mean():
    summary = Evaluation(rows("a", [1, 3, np.inf, 8])).summaries["a", "tip_error_mm"]
    assert (summary.cases, summary.unanswered) == (4, 1)
    assert (summary.mean, summary.median, summary.mean_when_found) == (28, 5.5, 2)


def test_methods_are_paired_case_by_case():
    tips_mm = np.arange(10.0, 70, 10)
    evaluation = Evaluation(rows("a", tips_mm) + rows("b", tips_mm + 1)[::-1])
    (difference,) = (each for each in evaluation.differences if each.metric == "tip_error_mm")
    assert (difference.method, difference.mean, difference.interval) == ("b", 1, (1, 1))
    assert difference.p_value == pytest.approx(2 / 2**6)


def test_the_bootstrap_agrees_with_scipy():
    values = np.random.default_rng(0).exponential(size=40)
    theirs = stats.bootstrap((values,), np.mean, method="percentile", random_state=1)
    ours = statistics.mean_interval(values, list(map(str, range(40))))
    assert ours == pytest.approx(tuple(theirs.confidence_interval), rel=0.02)


def test_copies_within_a_group_add_no_certainty():
    values, groups = np.array([1.0, 2, 4, 8, 9]), list("abcde")
    for figure in (statistics.mean_interval, statistics.paired_p_value):
        assert figure(np.tile(values, 9), groups * 9) == pytest.approx(figure(values, groups))
        assert figure(values, ["a"] * 5) is None


def test_rates_get_exact_intervals_and_mcnemars_test():
    groups = list("abcdefghi")
    for yes in (0, 6, 9):
        exact = tuple(stats.binomtest(yes, 9).proportion_ci())
        assert statistics.rate_interval(np.arange(9) < yes, groups) == pytest.approx(exact)
    wins = np.array([1, 1, 1, 1, 1, 1, -1, 0, 0])
    assert statistics.paired_p_value(wins, groups) == pytest.approx(stats.binomtest(1, 7).pvalue)


def test_holm_by_hand():
    assert statistics.holm([0.04, 0.01, 0.03, 0.9]) == pytest.approx([0.09, 0.04, 0.09, 0.9])
