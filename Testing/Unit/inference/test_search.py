import numpy as np
import pytest

from CatheterSegLib import InputError, Instrument, Region, Volume, segment
from CatheterSegLib.inference.search import SearchOptions


def a_line(y_mm, confidence):
    return Instrument(np.linspace([0, y_mm, 0], [30, y_mm, 0], 31), 1.0, confidence)


SURE, LIKELY, DOUBTFUL = CANDIDATES = a_line(0, 0.9), a_line(20, 0.6), a_line(40, 0.2)


@pytest.mark.parametrize(
    ("search", "accepted", "rejected"),
    [
        (SearchOptions(), (SURE, LIKELY), (DOUBTFUL,)),
        (SearchOptions(sensitivity=0.9), CANDIDATES, ()),
        (SearchOptions(sensitivity=0.2), (SURE,), (LIKELY, DOUBTFUL)),
        (SearchOptions(max_instruments=1), (SURE,), (LIKELY, DOUBTFUL)),
        (SearchOptions(hint_ras=np.array([10, 44, 0])), (DOUBTFUL, SURE, LIKELY), ()),
        (SearchOptions(1, hint_ras=np.array([10, 24, 0])), (LIKELY,), (SURE, DOUBTFUL)),
        (SearchOptions(hint_ras=np.array([10, 90, 0])), (SURE, LIKELY), (DOUBTFUL,)),
    ],
)
def test_which_candidates_are_accepted(search, accepted, rejected):
    assert search.choose(CANDIDATES) == (accepted, rejected)


def test_a_hint_raises_the_scores_near_it_only():
    scores = Volume.from_steps(np.full((60, 4, 4), 0.1), np.eye(3), [0, 0, 0])
    weighed = SearchOptions(hint_ras=np.zeros(3)).raise_near_hint(scores)
    assert weighed[0, 0, 0] > 0.4
    assert weighed[-1, 0, 0] == pytest.approx(0.1, abs=0.001)


def test_a_hint_chooses_a_candidate_and_never_makes_it_likelier(a_case, a_result):
    for candidate in (*a_result.instruments, *a_result.rejected):
        hint_ras = candidate.centreline_ras[len(candidate.centreline_ras) // 2]
        # With no sensitivity nothing is sure, so the curve is fitted to raised scores.
        (chosen,) = segment(a_case.volume, hint_ras=hint_ras, sensitivity=0).instruments
        assert SearchOptions(hint_ras=hint_ras).is_hinted(chosen)
        assert chosen.confidence <= candidate.confidence


def test_only_the_region_is_searched(a_case, a_result):
    tip_ras = a_result.instruments[0].tip_ras
    around_tip = Region.between(tip_ras - 15, tip_ras + 15)
    result = segment(a_case.volume, region=around_tip)
    assert np.abs(result.instruments[0].centreline_ras - tip_ras).max() < 16
    assert result.instruments[0].length_mm < a_result.instruments[0].length_mm - 3


@pytest.mark.parametrize(
    ("options", "message"), [({"sensitivity": 2}, "from 0 to 1"), ({"hint_ras": [1, 2]}, "one RAS")]
)
def test_bad_searches_are_named(a_case, options, message):
    with pytest.raises(InputError, match=message):
        segment(a_case.volume, **options)


def test_a_flat_region_is_refused():
    with pytest.raises(InputError, match="longer than zero"):
        Region.between([0, 0, 0], [5, 5, 0])
