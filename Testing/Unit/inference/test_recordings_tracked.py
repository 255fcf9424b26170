"""Tracking a whole recording both ways."""

import json
import tracemalloc
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import tubes
from case_folders import write_loop

from CatheterSegLib import Instrument, RecordingTracker, segment, track_recording
from CatheterSegLib.cli import main
from CatheterSegLib.inference.loop import Sighting, resolve
from CatheterSegLib.inference.search import SearchOptions
from CatheterSegLib.inference.tracks import MAX_BRIDGED_FRAMES


def line(y_mm, confidence=0.9, way=1, tip_mm=0, **fields):
    points_ras = np.linspace([tip_mm, y_mm, 0], [30, y_mm, 0], 31 - tip_mm)
    return Instrument(points_ras[::way], 1.0, confidence, **fields)


def tracked(*frames, **options):
    """Each frame's instruments by label, given its candidates or its whole sighting."""
    sightings = [
        each if isinstance(each, Sighting) else Sighting(tuple(each), follows_last=n > 0)
        for n, each in enumerate(frames)
    ]
    resolved = resolve(sightings, SearchOptions(**options))
    return [{each.instrument.label: each.instrument for each in frame} for frame in resolved]


def labels(frames):
    return list(map(sorted, frames))


def test_an_instrument_is_found_from_its_first_faint_frame():
    frames = tracked([line(0)], *([line(0), line(19, c)] for c in (0.2, 0.4, 0.9, 0.9)))
    assert labels(frames) == [[1]] + [[1, 2]] * 4


def test_neither_a_faint_track_nor_a_blip_is_an_instrument_but_a_sure_sighting_is():
    assert labels(tracked(*[[line(0, 0.4)]] * 5)) == [[]] * 5
    assert labels(tracked([], [line(0, 0.6)], [])) == [[]] * 3
    assert labels(tracked([], [line(0, 0.95)], [])) == [[], [1], []]


def test_a_dropout_is_bridged_on_the_way_and_nothing_is_made_up_past_the_end():
    frames = tracked([line(0)], [line(1)], [], [line(3)], [line(4)], [])
    assert labels(frames) == [[1]] * 5 + [[]]
    assert frames[2][1].is_bridged
    assert frames[2][1].tip_ras[1] == pytest.approx(2)


@pytest.mark.parametrize("gap", [1, MAX_BRIDGED_FRAMES + 3])
@pytest.mark.parametrize(("y_mm", "label"), [(1, 1), (6, 2), (19, 2)])
def test_a_label_returns_only_near_where_it_was_lost(gap, y_mm, label):
    frames = tracked(*[[line(0)]] * 4, *[[]] * gap, *[[line(y_mm)]] * 4)
    assert list(frames[-1]) == [label]
    assert bool(frames[4]) == (label == 1 and gap == 1)


def test_crossing_instruments_keep_their_labels():
    def across(x_mm):
        return Instrument(np.linspace([x_mm, -6, 3], [x_mm, 6, 3], 13), 1.0, 0.9)

    frames = tracked(*([line(0), across(x)][:: (-1) ** abs(x)] for x in range(-6, 36, 3)))
    assert {(label, each.tip_ras[2]) for f in frames for label, each in f.items()} == {
        (1, 0),
        (2, 3),
    }


def test_later_frames_put_the_first_frames_tip_right():
    wrong, right = line(0, way=-1, tip_confidence=0.6), line(0, tip_confidence=0.95)
    frames = tracked([wrong], [wrong], [right], [right])
    assert [round(frame[1].tip_ras[0]) for frame in frames] == [0] * 4
    assert [frame[1].is_tip_doubtful for frame in frames] == [True, True, False, False]


def test_a_stub_does_not_become_sure_by_being_turned_round():
    stub, whole = line(0, way=-1, tip_mm=20, tip_confidence=0.05), line(0, tip_confidence=0.95)
    first = tracked([stub], [whole], [whole])[0][1]
    assert (round(first.tip_ras[0]), first.is_tip_doubtful) == (20, True)


@pytest.mark.parametrize("tip_mm", [-8, 8])
@pytest.mark.parametrize(("tip_confidence", "is_mended"), [(0.3, True), (0.95, False)])
def test_a_stray_tip_is_mended_only_if_it_is_in_doubt(tip_mm, tip_confidence, is_mended):
    sure, stray = (
        line(0, tip_confidence=0.95),
        line(0, tip_mm=tip_mm, tip_confidence=tip_confidence),
    )
    middle = tracked([sure], [stray], [sure])[1][1]
    assert middle.tip_ras[0] == pytest.approx(0 if is_mended else tip_mm, abs=0.5)
    assert bool(middle.unseen_mm) == (is_mended and tip_mm > 0)


def test_jitter_is_smoothed_and_motion_is_kept():
    def middle_y_mm(y_mm):
        return tracked([line(0)], [line(y_mm)], [line(0)])[1][1].tip_ras[1]

    assert middle_y_mm(0.6) < 0.45
    assert middle_y_mm(5) > 4.6


def test_a_users_label_and_tip_hold_both_ways():
    corrected = Sighting((line(0, way=-1, label=7),), is_corrected=True)
    frames = tracked([line(0), line(20)], [line(0), line(20)], corrected, [line(0)], [line(0)])
    assert labels(frames) == [[1, 7], [1, 7], [7], [7], [7]]
    assert [round(frame[7].tip_ras[0]) for frame in frames] == [30] * 5


def test_with_one_instrument_wanted_it_is_the_same_one_throughout():
    frames = tracked(*([line(0, c), line(20, 0.8)] for c in (0.7, 0.99, 0.99)), max_instruments=1)
    assert [(list(frame), frame[1].tip_ras[1]) for frame in frames] == [([1], 0)] * 3


def test_a_label_is_used_again_only_once_all_have_been(monkeypatch):
    monkeypatch.setattr("CatheterSegLib.inference.identity.LABELS", range(1, 4))
    frames = tracked(*[Sighting((line(12 * n),), follows_last=False) for n in range(5)])
    assert labels(frames) == [[1], [2], [3], [1], [2]]


def by_grey(volume):
    return volume.voxels > 200


VOLUMES = [tubes.echo(each, seed=1) for each in (tubes.arc(0), None, tubes.arc(2))]


def test_a_single_frame_is_as_segmented():
    (result,), alone = track_recording(VOLUMES[:1], by_grey), segment(VOLUMES[0], by_grey)
    assert result.mask.any()
    assert np.array_equal(result.mask, alone.mask)
    assert result.summary() == alone.summary()


def test_a_bridged_mask_lies_between_its_neighbours(monkeypatch):
    monkeypatch.setattr("CatheterSegLib.inference.tracking.SAME_VIEW", -1)
    results = list(track_recording(VOLUMES, by_grey))
    assert [each.instruments[0].is_bridged for each in results] == [False, True, False]
    first, middle, last = (np.argwhere(each.mask == 1)[:, 0].mean() for each in results)
    assert first + 0.5 < middle < last - 0.5


def test_a_frame_leaves_only_kilobytes_behind():
    tracker, volume = RecordingTracker(by_grey), VOLUMES[0]
    tracemalloc.start()
    sizes = []
    for _ in range(4):
        tracker.add(replace(volume, voxels=volume.voxels.copy()))
        sizes.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert (sizes[-1] - sizes[1]) / 2 < volume.voxels.nbytes / 4


def test_an_interrupted_command_keeps_its_frames_and_resumes(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    write_loop([VOLUMES[0]] * 3, Path("beat.nrrd"))
    command, add = ["segment", "beat.nrrd", "-o", "out", "--method", "pca"], RecordingTracker.add

    def interrupted(*options):
        def add_two(tracker, *given):
            if len(tracker) == 2:
                raise KeyboardInterrupt
            add(tracker, *given)

        with monkeypatch.context() as patch:
            patch.setattr(RecordingTracker, "add", add_two)
            return main([*command, *options])

    def sensitivities():
        records = sorted(Path("out/beat").glob("frame_????.json"))
        return [json.loads(each.read_text())["settings"]["sensitivity"] for each in records]

    assert (interrupted(), sensitivities()) == (130, [0.5] * 2)
    assert (main([*command, "--resume"]), sensitivities()) == (0, [0.5] * 3)
    assert (interrupted("--sensitivity", "0.6"), sensitivities()) == (130, [0.5] * 3)
    assert main([*command, "--resume"]) == 0
    assert capsys.readouterr().out.count("Already done") == 1
