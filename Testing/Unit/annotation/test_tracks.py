"""Joining, splitting and marking an instrument, and carrying a change along its track."""

import numpy as np
import pytest
import tubes
from case_folders import tube_case

from CatheterSegLib import InputError
from CatheterSegLib.annotation import edits
from CatheterSegLib.annotation.carrying import Carrier
from CatheterSegLib.annotation.doubt import rate_doubt
from CatheterSegLib.annotation.draft import Draft
from CatheterSegLib.annotation.history import History
from CatheterSegLib.annotation.truth import draft_of_truth
from CatheterSegLib.core.curves import distances_mm

SHIFTS_MM = (0, 2, 4, 6)
VOLUMES = [tube_case(mm).volume for mm in SHIFTS_MM]
DRAFTS = [draft_of_truth(tube_case(mm)) for mm in SHIFTS_MM]
VOLUME, WHOLE, LINE = VOLUMES[0], DRAFTS[0], tubes.arc()


def carried(new, drafts=DRAFTS, label=1):
    """All the frames, after the second has become `new` and that is carried."""
    now = [drafts[0], new, *drafts[2:]]
    changed = Carrier(now, VOLUMES.__getitem__, 1, drafts[1], label).carry()
    return [changed.get(index, draft) for index, draft in enumerate(now)]


def end_errors_mm(drafts, tip, tail):
    ends = [draft.trace(1).points_ras[[0, -1]] for draft in drafts]
    return np.linalg.norm(
        np.subtract(ends, [tubes.arc(mm)[[tip, tail]] for mm in SHIFTS_MM]), axis=2
    )


@pytest.mark.parametrize("is_turned", [False, True])
def test_joining_undoes_a_split_whichever_way_the_parts_run(is_turned):
    parts = edits.split(WHOLE, 1, LINE[20])
    assert np.allclose(parts.trace(2).points_ras[0], LINE[20], atol=0.2)
    joined = edits.join(edits.swap_ends(parts, 2) if is_turned else parts, 1, 2)
    assert np.array_equal(joined.as_result().mask, WHOLE.as_result().mask)
    assert distances_mm(LINE, joined.trace(1).points_ras).max() < 0.3
    assert np.allclose(joined.instruments[0].tip_ras, LINE[0])
    assert joined.trace(1).instrument.unseen_mm == ()


def test_the_link_between_joined_instruments_is_a_gap_in_the_mask():
    parts = edits.move_tip(edits.split(WHOLE, 1, LINE[15]), VOLUME, 2, LINE[22])
    (joined,) = edits.join(parts, 2, 1).instruments
    assert np.allclose(joined.tip_ras, LINE[0], atol=0.1)
    assert np.allclose(joined.unseen_mm, [(16, 21)], atol=0.6)
    assert joined.marked_mm == ()


def test_an_unseen_stretch_has_no_mask_and_stays_in_its_place():
    marked = edits.mark_unseen(WHOLE, 1, LINE[16], LINE[10])
    trimmed = edits.move_tip(marked, VOLUME, 1, LINE[5])
    for draft, stretch in ((edits.redraw(marked, VOLUME, 1), (10, 16)), (trimmed, (5, 11))):
        assert np.allclose(draft.instruments[0].unseen_mm, [stretch], atol=0.7)
        assert (
            np.linalg.norm(VOLUME.to_ras(draft.traces[0].voxels_kji) - LINE[13], axis=1).min() > 2.5
        )
    turned = edits.swap_ends(marked, 1).instruments[0]
    assert np.allclose(turned.length_mm - np.array(turned.unseen_mm), [(16, 10)], atol=0.7)
    seen = edits.mark_seen(marked, VOLUME, 1).traces[0]
    assert len(seen.voxels_kji) == pytest.approx(len(WHOLE.traces[0].voxels_kji), rel=0.05)


def test_a_tip_that_is_out_of_view_is_an_edit_and_outlasts_a_new_tail():
    marked = edits.mark_tip(WHOLE, 1, is_out_of_view=True)
    assert marked.corrected_labels == {1}
    assert edits.move_tail(marked, VOLUME, 1, LINE[25]).instruments[0].tip_is_out_of_view
    assert not edits.swap_ends(marked, 1).instruments[0].tip_is_out_of_view


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda: edits.split(WHOLE, 1, LINE[1]), "less than 3 mm"),
        (lambda: edits.split(WHOLE, 1, tubes.FAINT_LINE[5]), "Click on the curve"),
        (lambda: edits.mark_unseen(WHOLE, 1, LINE[5], LINE[5]), "two ends"),
        (lambda: edits.join(WHOLE, 1, 1), "two different"),
    ],
)
def test_a_click_that_makes_no_sense_is_refused(edit, message):
    with pytest.raises(InputError, match=message):
        edit()


def test_a_trimmed_tip_is_carried_both_ways_and_each_frame_keeps_its_tail():
    drafts = [*DRAFTS[:3], edits.move_tail(DRAFTS[3], VOLUMES[3], 1, tubes.arc(6)[25])]
    errors_mm = end_errors_mm(
        carried(edits.move_tip(drafts[1], VOLUMES[1], 1, tubes.arc(2)[8]), drafts), 8, -1
    )
    assert max(errors_mm[:3].max(), errors_mm[3, 0]) < 0.5
    assert errors_mm[3, 1] > 10


def test_a_swap_turns_only_the_frames_that_are_not_turned_already():
    drafts = [*DRAFTS[:3], edits.swap_ends(DRAFTS[3], 1)]
    assert end_errors_mm(carried(edits.swap_ends(drafts[1], 1), drafts), -1, 0).max() < 0.01


def test_a_deletion_crosses_a_dropout_and_spares_the_instrument_beside_it():
    drafts = [
        edits.split(draft, 1, tubes.arc(mm)[20])
        for draft, mm in zip(DRAFTS, SHIFTS_MM, strict=True)
    ]
    drafts[2] = edits.delete(drafts[2], 2)
    assert [d.labels for d in carried(edits.delete(drafts[1], 2), drafts, label=2)] == [[1]] * 4


def test_a_drawn_instrument_follows_its_echo_until_that_is_gone():
    blanks = [Draft.blank(VOLUME)] * 4
    for draft, mm in zip(carried(DRAFTS[1], blanks), SHIFTS_MM, strict=True):
        assert distances_mm(draft.trace(1).points_ras, tubes.arc(mm)).max() < 1
    volumes = [VOLUME, tubes.echo(faint=None, seed=9)]
    assert Carrier([WHOLE, blanks[0]], volumes.__getitem__, 0, blanks[0], 1).carry() == {}


def test_the_frame_that_breaks_the_track_is_in_most_doubt():
    assert max(rate_doubt(DRAFTS)) < 0.01
    for odd in (
        edits.delete(DRAFTS[1], 1),
        edits.move_tip(DRAFTS[1], VOLUMES[1], 1, tubes.arc(2)[8]),
    ):
        drafts = [DRAFTS[0], DRAFTS[0], odd, DRAFTS[2], DRAFTS[3]]
        assert np.argmax(rate_doubt(drafts)) == 2


def carried_after(*steps):
    """The other frames, once the second has been through these edits and that is carried."""
    history = History(DRAFTS[1])
    for step in steps:
        history.add(step(history.present))
    drafts = [DRAFTS[0], history.present, *DRAFTS[2:]]
    return Carrier(drafts, VOLUMES.__getitem__, 1, history.before_change(1), 1).carry()


def trim(draft):
    return edits.move_tip(draft, VOLUMES[1], 1, draft.instruments[0].centreline_ras[4])


@pytest.mark.parametrize(
    ("last", "lost_mm", "is_turned"),
    [
        (lambda draft: edits.swap_ends(draft, 1), 0, True),
        (lambda draft: edits.mark_tip(draft, 1, is_out_of_view=True), 0, False),
        (lambda draft: edits.redraw(draft, VOLUMES[1], 1), 4, False),
        (trim, 8, False),
    ],
)
def test_a_swap_or_a_mark_is_carried_without_the_drags_before_it(last, lost_mm, is_turned):
    before, (after,) = DRAFTS[2].instruments[0], carried_after(trim, last)[2].instruments
    assert before.length_mm - after.length_mm == pytest.approx(lost_mm, abs=0.5)
    assert np.allclose(after.tip_ras, before.centreline_ras[-1]) == is_turned
