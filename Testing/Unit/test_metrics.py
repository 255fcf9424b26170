import numpy as np
import pytest

from CatheterSegLib import Instrument, Result, Volume
from CatheterSegLib.case import Case
from CatheterSegLib.evaluation.metrics import Scores, dice, follows, score_case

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


def test_a_swapped_tip_counts_in_full():
    scores = score_case(result_with(LINE[::-1]), Case(VOLUME, None, (LINE,)))
    assert scores == Scores(found=True, tip_error_mm=20)


def test_a_miss_is_a_miss():
    assert score_case(result_with(), Case(VOLUME, VOLUME.voxels + 1, None)) == Scores(
        found=False, dice=0
    )


def test_an_alarm_needs_truth_that_says_empty():
    assert score_case(result_with(LINE), Case(VOLUME, None, ())).false_alarm
    assert score_case(result_with(LINE), Case(VOLUME, None, None)) == Scores()
