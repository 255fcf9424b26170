from dataclasses import replace

import numpy as np
import pytest
import tubes

from CatheterSegLib import Instrument, Tracker, Volume, segment
from CatheterSegLib.evaluation.metrics import score_case
from CatheterSegLib.inference import tracking
from CatheterSegLib.inference.pipeline import Pipeline
from CatheterSegLib.inference.search import SearchOptions
from CatheterSegLib.inference.tracks import MAX_BRIDGED_FRAMES, MAX_TIP_VOTES, Tracks
from CatheterSegLib.methods.scout.looks import Looks
from CatheterSegLib.simulation import simulate_sequence
from CatheterSegLib.simulation.demo import DEMO_SEED


def a_line(y_mm, confidence=0.9, way=1):
    return Instrument(np.linspace([0, y_mm, 0], [30, y_mm, 0], 31)[::way], 1.0, confidence)


def followed(*frames, tracks=None, **options):
    """The instruments of each frame, given its candidates."""
    tracks = tracks or Tracks()
    return [tracks.advance(frame, SearchOptions(**options), may_bridge=True)[0] for frame in frames]


def test_labels_follow_the_instruments_and_not_their_ranks():
    _, second = followed([a_line(0), a_line(7, 0.8)], [a_line(9), a_line(2, 0.8), a_line(40)])
    assert {each.tip_ras[1]: each.label for each in second} == {2: 1, 9: 2, 40: 3}


def test_a_dropout_is_bridged_briefly_and_marked():
    frames = followed([a_line(0)], [], [a_line(1)], *[[]] * (MAX_BRIDGED_FRAMES + 1))
    marks = [[each.is_bridged for each in frame] for frame in frames]
    assert marks == [[False], [True], [False], *[[True]] * MAX_BRIDGED_FRAMES, []]


def test_a_doubtful_candidate_counts_only_where_an_instrument_is_expected():
    _, (kept,) = followed([a_line(0)], [a_line(30, 0.4), a_line(1, 0.3)])
    assert (kept.tip_ras[1], kept.is_bridged) == (1, False)


def test_the_tip_changes_ends_only_when_many_frames_insist():
    frames = followed(*[[a_line(0)]] * 9, *[[a_line(0, way=-1)]] * (MAX_TIP_VOTES + 1))
    assert [frame[0].tip_ras[0] for frame in frames] == [0] * (9 + MAX_TIP_VOTES) + [30]


def test_a_users_choice_of_tip_stands():
    tracks = Tracks()
    tracks.replace([replace(a_line(0, way=-1), label=4)])
    (last,) = followed(*[[a_line(0)]] * 20, tracks=tracks)[-1]
    assert (last.tip_ras[0], last.label) == (30, 4)


def test_with_one_instrument_wanted_a_seen_one_beats_a_bridged_one():
    _, (only,) = followed([a_line(0)], [a_line(40)], max_instruments=1)
    assert (only.tip_ras[1], only.is_bridged) == (40, False)


@pytest.mark.parametrize(("hint_ras", "kept_y_mm"), [(None, 40), ([5, 0, 0], 0)])
def test_a_fading_instrument_gives_way_unless_the_user_chose_it(hint_ras, kept_y_mm):
    tracks = Tracks()
    followed([a_line(0)], tracks=tracks, hint_ras=hint_ras)
    ((only,),) = followed([a_line(40, 0.99), a_line(0, 0.2)], tracks=tracks, max_instruments=1)
    assert only.tip_ras[1] == kept_y_mm


@pytest.fixture(scope="module")
def frames():
    return list(simulate_sequence(DEMO_SEED, 7, voxel_mm=0.8, device="cpu"))[::2]


@pytest.fixture
def searched_voxels(monkeypatch):
    """The size of each grid that is scored."""
    sizes, detect = [], Pipeline.detect

    def counted(pipeline, grid, *arguments):
        sizes.append(grid.layout.voxels.size)
        return detect(pipeline, grid, *arguments)

    monkeypatch.setattr(Pipeline, "detect", counted)
    return sizes


def test_a_moving_catheter_is_followed_in_small_boxes(frames, searched_voxels):
    assert np.linalg.norm(frames[0].centrelines_ras[0][0] - frames[3].centrelines_ras[0][0]) > 1
    tracker = Tracker()
    for case in frames:
        scores = score_case(tracker.update(case.volume), case)
        assert scores.found
        assert scores.tip_error_mm < 3
    whole = searched_voxels[0]
    assert [size < whole / 2 for size in searched_voxels] == [False, True, True, False]


@pytest.mark.parametrize("method", ["classic", "poi-fusenet"])
def test_other_methods_follow_it_in_a_wider_box_than_scout(frames, method, searched_voxels):
    for tracker in (Tracker(), Tracker(method)):
        (first,), (second,) = (tracker.update(frames[0].volume).instruments for _ in range(2))
        assert np.linalg.norm(second.tip_ras - first.tip_ras) < 1
    _, scouts_box, whole, box = searched_voxels
    assert 1.5 * scouts_box < box < whole


def test_a_curve_that_runs_into_that_margin_is_looked_at_again(frames, searched_voxels):
    tracker, volume = Tracker("poi-fusenet"), frames[0].volume
    (whole,) = tracker.update(volume).instruments
    tracker.correct([replace(whole, centreline_ras=whole.centreline_ras[14:])])
    tracker.update(volume)
    _, first_box, second_box = searched_voxels
    assert first_box < second_box


def test_scout_follows_it_in_fewer_cells_than_a_quick_look_takes(frames, monkeypatch):
    counts, survey = [], Looks.survey

    def counted(looks, grid, cells_kji):
        counts.append(len(cells_kji))
        return survey(looks, grid, cells_kji)

    tracker = Tracker()
    monkeypatch.setattr(Looks, "survey", counted)
    first, second = (tracker.update(frames[0].volume).instruments[0] for _ in range(2))
    assert len(counts) == 2
    assert counts[1] < 0.7 * counts[0]
    assert np.linalg.norm(first.tip_ras - second.tip_ras) < 0.5


@pytest.mark.parametrize("kept", [np.s_[:12], np.s_[-12:], np.s_[11:]])
def test_an_instrument_that_outruns_its_box_is_found_whole(frames, kept):
    tracker, volume = Tracker(), frames[0].volume
    (whole,) = tracker.update(volume).instruments
    tracker.correct([replace(whole, centreline_ras=whole.centreline_ras[kept])])
    (found,) = tracker.update(volume).instruments
    assert whole.length_mm > 12 + 1.5 * tracking.REACH_MM
    assert np.linalg.norm(found.tip_ras - whole.tip_ras) < 1
    assert found.length_mm == pytest.approx(whole.length_mm, abs=3)


@pytest.mark.parametrize("axis", range(3))
def test_a_track_outside_the_view_does_not_stop_the_search(frames, axis):
    tracker, volume = Tracker(), frames[0].volume
    (whole,) = tracker.update(volume).instruments
    line_kji = volume.to_kji(whole.centreline_ras)
    line_kji[:, axis] = volume.voxels.shape[axis] + 20
    tracker.correct([replace(whole, centreline_ras=volume.to_ras(line_kji))])
    assert np.linalg.norm(tracker.update(volume).instruments[0].tip_ras - whole.tip_ras) < 1


def test_a_bridged_instrument_keeps_its_mask(frames):
    tracker, case = Tracker(), frames[0]
    before = tracker.update(case.volume)
    voxels = case.volume.voxels.copy()
    start, stop = case.volume.box_around(case.centrelines_ras[0], 4)
    voxels[tuple(map(slice, start, stop))] //= 30
    after = tracker.update(case.volume.with_voxels(voxels))
    assert after.instruments[-1].is_bridged
    assert np.array_equal(after.mask == 1, before.mask == 1)
    assert "not seen in this frame" in after.summary()


def test_a_new_view_is_searched_afresh(frames, an_oblique_volume):
    tracker = Tracker()
    tracker.update(frames[0].volume)
    assert np.array_equal(
        tracker.update(an_oblique_volume).mask > 0, segment(an_oblique_volume).mask > 0
    )
    assert (
        tracker.update(an_oblique_volume.with_voxels(0 * an_oblique_volume.voxels)).instruments
        == ()
    )


def test_a_cancelled_frame_is_as_if_it_had_not_come():
    def cancel(done, _step):
        if done > 0:
            raise KeyboardInterrupt

    tracker, here = Tracker("line-ransac"), tubes.echo(tubes.arc())
    moved = Volume.from_steps(here.voxels, here.steps_ras, here.origin_ras + 100)
    assert tracker.update(here).instruments
    with pytest.raises(KeyboardInterrupt):
        tracker.update(moved, cancel)
    assert {each.is_bridged for each in tracker.update(moved).instruments} == {False}


@pytest.mark.parametrize("outside", [np.nan, -np.inf])
def test_a_shared_outline_does_not_make_two_views_in_decibels_the_same(outside):
    def a_view(seed):
        voxels = np.random.default_rng(seed).uniform(-60, -30, (40, 40, 40))
        voxels[:, :20] = outside
        return Volume(voxels, np.eye(4))

    first, second = (tracking.View(a_view(seed)) for seed in range(2))
    assert first.is_like(first)
    assert not first.is_like(second)


@pytest.mark.parametrize("tip_confidence", [0.9, 0.05])
def test_a_tip_that_is_kept_against_a_frames_choice_is_in_doubt(tip_confidence):
    sure = replace(a_line(0), tip_confidence=0.9)
    turned = replace(a_line(0, way=-1), tip_confidence=tip_confidence)
    (first,), (second,) = followed([sure], [turned])
    assert (first.is_tip_doubtful, second.is_tip_doubtful) == (False, True)
    assert np.array_equal(first.tip_ras, second.tip_ras)


@pytest.mark.parametrize(("y_mm", "label"), [(2, 1), (19, 2)])
def test_a_lost_label_returns_only_near_where_it_was_lost(y_mm, label):
    *_, (last,) = followed([a_line(0)], *[[]] * (MAX_BRIDGED_FRAMES + 1), [a_line(y_mm)])
    assert last.label == label


def test_a_curve_that_crosses_a_lost_one_does_not_take_its_label():
    across = Instrument(np.linspace([15, -6, 3], [15, 6, 3], 13), 1.0, 0.9)
    _, second = followed([a_line(0)], [across])
    assert [(each.label, each.is_bridged) for each in second] == [(2, False), (1, True)]


def test_a_new_instrument_is_reported_within_three_frames():
    tracker = Tracker(lambda volume: volume.voxels > 100)
    far = np.linspace(tubes.at(20, 33, 46), tubes.at(20, 33, 30), 17)
    near = np.linspace(tubes.at(4, 3, 20), tubes.at(4, 3, 3), 18)
    assert len(tracker.update(tubes.echo(near, None)).instruments) == 1
    counts = [len(tracker.update(tubes.echo(near, far)).instruments) for _ in range(3)]
    assert counts[-1] == 2
