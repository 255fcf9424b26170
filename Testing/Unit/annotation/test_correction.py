import numpy as np
import pytest
import tubes
from scipy.spatial import KDTree

from CatheterSegLib import InputError, Instrument
from CatheterSegLib.annotation import edits
from CatheterSegLib.annotation.centreline import centreline_ras
from CatheterSegLib.annotation.draft import Draft
from CatheterSegLib.annotation.draft_files import read_drafts, write_drafts
from CatheterSegLib.annotation.outline import nearest_stations, outline_kji
from CatheterSegLib.annotation.review_folder import ReviewFolder
from CatheterSegLib.annotation.snapping import snap_to_echo
from CatheterSegLib.annotation.truth import draft_of_truth
from CatheterSegLib.core.case import Case
from CatheterSegLib.core.curves import distances_mm, resample
from CatheterSegLib.evaluation.metrics import dice
from CatheterSegLib.utils.progress import silent

ARC = tubes.arc()
CORNERS_MM = [(10, 8, 44), (10, 7, 20), (10, 17, 7), (10, 28, 20), (10, 27, 44)]
HAIRPIN = resample(np.array([tubes.at(*mm) for mm in CORNERS_MM]), 1)


@pytest.fixture(scope="module")
def volume():
    return tubes.echo(ARC)


@pytest.fixture(scope="module")
def draft(volume):
    return Draft.of(tubes.segment_by_grey(volume, silent))


def test_two_clicks_give_the_bent_tube_and_its_mask(volume):
    drawn = edits.draw(Draft.blank(volume), volume, ARC[0], ARC[-1])
    (instrument,) = drawn.instruments
    assert np.allclose(instrument.centreline_ras[[0, -1]], ARC[[0, -1]])
    assert distances_mm(instrument.centreline_ras, ARC).max() < 1
    assert instrument.radius_mm == pytest.approx(tubes.RADIUS_MM, abs=0.3)
    assert dice(drawn.as_result().mask, volume.voxels == 220) > 0.85


@pytest.mark.parametrize("no_echo", [np.nan, -np.inf])
def test_decibels_with_no_number_beside_the_echo_are_drawn_on_alike(volume, no_echo):
    voxels = volume.voxels - np.float32(255)
    voxels[:6] = no_echo
    drawn = edits.draw(Draft.blank(volume), volume.with_voxels(voxels), ARC[0], ARC[-1])
    assert dice(drawn.as_result().mask, volume.voxels == 220) > 0.85


def test_snapping_does_not_depend_on_the_order_of_the_axes(volume):
    turned = volume.reorder([2, 0, 1], [True, False, True])
    lines = [snap_to_echo(each, ARC[0], ARC[-1]) for each in (volume, turned)]
    assert distances_mm(*lines).max() < 0.2


def test_without_an_echo_the_line_is_straight_and_the_mask_round():
    line = snap_to_echo(tubes.GRID, ARC[0], ARC[-1])
    assert distances_mm(line, ARC[[0, -1]]).max() < 0.1
    marked_ras = tubes.GRID.to_ras(outline_kji(tubes.GRID, line, 2.0))
    assert distances_mm(marked_ras, line).max() == pytest.approx(2, abs=0.3)


def test_a_new_stretch_of_mask_takes_the_shape_of_a_flat_echo():
    voxels = np.zeros_like(tubes.GRID.voxels)
    voxels[19:22, 24:33] = 200
    line = tubes.GRID.to_ras(np.linspace([20, 28, 10], [20, 28, 60], 36))
    marked_kji = outline_kji(tubes.GRID.with_voxels(voxels), line, 1.7)
    assert voxels[tuple(marked_kji.T)].mean() > 0.9 * 200


def test_moving_one_end_leaves_the_mask_of_the_other_as_it_was(volume, draft):
    points_ras = draft.traces[0].points_ras.copy()
    points_ras[0] += 3
    before, after = (
        d.as_result().mask for d in (draft, edits.reshape(draft, volume, 1, points_ras))
    )
    assert np.array_equal(before[..., :40], after[..., :40])
    assert not np.array_equal(before, after)


def test_straightening_a_kink_leaves_no_gap_in_the_mask(volume):
    line = np.linspace(tubes.at(8, 10, 44), tubes.at(8, 10, 6), 39)
    straight = edits.add(Draft.blank(volume), volume, Instrument(line, 1.6, 1.0))
    points_ras = straight.traces[0].points_ras
    kinked_ras = points_ras.copy()
    kinked_ras[4:6] += np.outer([2, -2], tubes.at(0, 1, 0) - tubes.at(0, 0, 0))
    mended = edits.reshape(edits.reshape(straight, volume, 1, kinked_ras), volume, 1, points_ras)
    assert KDTree(volume.to_ras(mended.traces[0].voxels_kji)).query(line)[0].max() < 0.7


def test_a_trimmed_end_can_be_extended_along_the_echo_again(volume, draft):
    trimmed = edits.move_tip(draft, volume, 1, ARC[22])
    assert distances_mm(volume.to_ras(trimmed.traces[0].voxels_kji), ARC[22:]).max() < 2
    whole = edits.move_tip(trimmed, volume, 1, ARC[0])
    assert distances_mm(whole.instruments[0].centreline_ras, ARC).max() < 1.8
    assert dice(whole.as_result().mask, draft.as_result().mask) > 0.85


def test_a_hairpin_is_drawn_one_limb_at_a_time():
    volume = tubes.echo(HAIRPIN)
    limb = edits.draw(Draft.blank(volume), volume, HAIRPIN[0], HAIRPIN[len(HAIRPIN) // 2])
    (whole,) = edits.move_tail(limb, volume, 1, HAIRPIN[-1]).instruments
    assert distances_mm(HAIRPIN, whole.centreline_ras).max() < tubes.RADIUS_MM


def test_instruments_never_share_a_voxel(volume, draft):
    twice = edits.draw(draft, volume, ARC[0], ARC[-1])
    assert sum(len(t.voxels_kji) for t in twice.traces) == np.count_nonzero(twice.as_result().mask)


def test_a_replaced_instrument_becomes_a_candidate(volume, draft):
    other = edits.accept_candidate(draft, volume, 0, instead_of=1)
    assert [each.confidence for each in (*other.instruments, *other.candidates)] == [0.3, 0.9]


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda d, v: edits.draw(d, v, ARC[0], ARC[1]), "less than 3 mm"),
        (lambda d, v: edits.draw(d, v, ARC[0], tubes.at(-1, 0, 0)), "outside"),
        (lambda d, v: edits.move_tip(d, v, 1, ARC[-1] + 0.1), "less than 3 mm"),
        (lambda d, v: edits.swap_ends(d, 2), "no Instrument 2"),
        (lambda d, v: edits.accept_candidate(d, v, 1, None), "no candidate 2"),
        (lambda d, v: edits.refit(d, 1, d.traces[0].voxels_kji[:1]), "too small"),
        (lambda d, v: edits.refit(d, 1, np.argwhere(v.voxels)), "too large"),
    ],
)
def test_an_edit_that_makes_no_sense_is_refused(volume, draft, edit, message):
    with pytest.raises(InputError, match=message):
        edit(draft, volume)


def test_a_centreline_is_fitted_round_a_hairpin_and_across_a_gap():
    marked_ras = tubes.GRID.to_ras(np.argwhere(tubes.echo(HAIRPIN).voxels == 220))
    line = centreline_ras(marked_ras[np.linalg.norm(marked_ras - HAIRPIN[18], axis=1) > 4])
    assert distances_mm(HAIRPIN, line).max() < 1
    assert distances_mm(line, HAIRPIN).max() < 2


def test_a_refit_keeps_a_tip_that_the_echo_only_blurs_past(volume, draft):
    exact = draft.with_trace(draft.traces[0].through(ARC))
    refitted = edits.refit(exact, 1, draft.traces[0].voxels_kji)
    assert np.linalg.norm(refitted.instruments[0].tip_ras - ARC[0]) < 0.3


def test_truth_that_is_only_a_mask_gets_a_curve(volume):
    mask = (volume.voxels == 220).astype(np.uint8)
    draft = draft_of_truth(Case(volume, mask, None))
    assert np.array_equal(draft.as_result().mask, mask)
    assert distances_mm(ARC, draft.instruments[0].centreline_ras).max() < 0.5


def test_a_speck_of_truth_is_not_lost(volume):
    mask = np.zeros_like(volume.voxels)
    mask[5, 5, 5] = 1
    assert np.array_equal(draft_of_truth(Case(volume, mask, None)).as_result().mask, mask)


def test_a_draft_file_reads_back_but_only_onto_its_own_volume(volume, draft, tmp_path):
    write_drafts([draft], path := tmp_path / "a.draft.json")
    assert not read_drafts(path, [volume])[0][0].differences(draft.signatures)
    with pytest.raises(InputError, match="another volume"):
        read_drafts(path, [volume.crop([1, 0, 0], volume.voxels.shape)])
    path.write_text('{"format_version": 4}')
    with pytest.raises(InputError, match="newer"):
        read_drafts(path, [volume])


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({}, "holds no"),
        ({"a.nrrd": "", "A.nii.gz": ""}, "named 'a'"),
        ({"a.nrrd": "", "review/state.json": "{"}, "damaged"),
        ({"a.nrrd": "", "review/state.json": '{"format_version": 3}'}, "newer"),
    ],
)
def test_a_folder_that_cannot_be_reviewed_is_refused(tmp_path, files, message):
    (tmp_path / "review").mkdir()
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    with pytest.raises(InputError, match=message):
        ReviewFolder(tmp_path)


@pytest.mark.parametrize("count", [0, 5000])
def test_the_nearest_stations_are_those_that_a_tree_finds(count):
    points_ras = HAIRPIN.mean(axis=0) + np.random.default_rng(0).normal(0, 15, (count, 3))
    expected = KDTree(HAIRPIN).query(points_ras)[1]
    assert np.array_equal(nearest_stations(points_ras, HAIRPIN), expected)
