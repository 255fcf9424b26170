from dataclasses import replace

import numpy as np
import pytest
import tubes
from scipy.spatial.transform import Rotation

from CatheterSegLib import InputError, Instrument, Volume
from CatheterSegLib.core.curves import distances_mm, resample
from CatheterSegLib.guidance import (
    SteadyAxes,
    Straightener,
    aim_at,
    tip_motion,
    view_ahead,
    wall_ahead_mm,
)

LINE = np.linspace([0, 0, 0], [-20, 0, 0], 21)
X, Y, Z = np.meshgrid(*[np.arange(-25.0, 40)] * 3, indexing="ij")


def chamber(*solids):
    """Speckled blood around the line's echo, with tissue beyond y = 25 and in the `solids`."""
    grey = np.where(np.any([Y > 25, *solids], axis=0), 140, 20)
    grey[(np.hypot(Y, Z) < 2) & (X < 1)] = 200
    speckle = np.random.default_rng(0).uniform(0.7, 1.25, grey.shape)
    return Volume.from_steps((grey * speckle).astype(np.uint8), np.eye(3), [-25] * 3)


@pytest.mark.parametrize(
    ("target", "aim"),
    [
        ([10, 0, 0], (10, 0, 0)),
        ([4, 3, 0], (5, 36.87, 3)),
        ([-4, 0, 3], (5, 143.13, 5)),
        ([0, 0, 0], (0, 0, 0)),
    ],
)
def test_distance_angle_and_miss(target, aim):
    assert aim_at(LINE, target) == pytest.approx(aim, abs=0.01)


@pytest.mark.parametrize("target", [[1, 2], [1, 2, np.nan]])
def test_a_target_is_one_point(target):
    with pytest.raises(InputError, match="one point"):
        aim_at(LINE, target)


RING_DOWN = (np.hypot(Y, Z) < 2.5) & (X >= 0)


@pytest.mark.parametrize(
    ("solids", "expected_mm"),
    [
        ([X > 20], 20.5),
        ([X > 20, RING_DOWN], 20.5),
        ([X + Y > 20], 20.5),
        ([X > 20, Y < -2], 20.5),
        ([X > 20, (np.hypot(Y, Z) < 6) & (abs(X) < 3)], 20.5),
        ([X > 20, abs(X) < 2], 0),
        ([X > -2], 0),
        ([RING_DOWN], None),
    ],
    ids=[
        "square",
        "behind ring-down",
        "oblique",
        "along another wall",
        "glow",
        "septum",
        "touching",
        "none",
    ],
)
def test_the_wall_ahead(solids, expected_mm):
    assert wall_ahead_mm(chamber(*solids), LINE) == pytest.approx(expected_mm, abs=1.5)


def test_a_wall_counts_though_other_tissue_is_far_brighter():
    volume = chamber()
    grey = np.select([Y > 10, X > 20], [250, 70], 1.0 * volume.voxels).astype(np.uint8)
    assert wall_ahead_mm(volume.with_voxels(grey), LINE) == pytest.approx(20.5, abs=1.5)


def test_decibels_other_axes_and_no_numbers_change_nothing():
    volume = chamber(X > 20)
    in_db = volume.with_voxels(np.where(Z > 30, np.nan, volume.voxels / 4 - 60))
    other = in_db.reorder([2, 0, 1], [True, False, True])
    assert wall_ahead_mm(other, LINE) == pytest.approx(wall_ahead_mm(volume, LINE), abs=0.6)
    assert (
        np.abs(view_ahead(other, LINE).picture - 1.0 * view_ahead(volume, LINE).picture).mean() < 8
    )
    assert np.isfinite(Straightener().update(other, LINE).volume.voxels).all()


def test_a_blank_volume_and_a_tip_outside_it_give_nothing():
    blank = Volume(np.zeros((9, 9, 9), np.uint8), np.eye(4))
    for volume, line in ((blank, LINE), (chamber(), LINE + 500)):
        assert wall_ahead_mm(volume, line) is None
        assert not view_ahead(volume, line).picture.any()


def test_motion_leaves_out_what_was_not_seen():
    track = [Instrument(LINE + [0, y, 0], 1, 1) for y in (0, 3, 50, 4, 5)]
    track[2] = replace(track[2], is_bridged=True)
    motion = tip_motion([*track, None], [0, 0.1, 0.2, 0.3, 0.5, 0.6])
    assert (motion.excursion_mm, motion.speed_unit) == (5, "mm/s")
    assert np.allclose(motion.speeds, [np.nan, 30, np.nan, np.nan, 5, np.nan], equal_nan=True)
    assert (motion.mean_speed, motion.peak_speed) == pytest.approx((17.5, 30))
    assert tip_motion(track).speed_unit == "mm/frame"
    assert tip_motion([None, track[0]]).peak_speed is None


def test_a_bent_catheter_lies_whole_on_the_straightened_axis():
    line = tubes.arc()
    straight = Straightener().update(tubes.echo(line), line)
    volume, on_axis_mm = straight.volume, np.outer(np.arange(36), [-1, 0, 0])
    assert (volume.voxels[tuple(volume.to_kji(on_axis_mm).round().astype(int).T)] > 200).all()
    assert np.allclose(straight.to_ras([0, 0, 0]), line[0])
    assert distances_mm(straight.to_ras(on_axis_mm), line).max() < 0.2
    beside_mm = on_axis_mm + [0.2, 6, -2]
    assert np.allclose(straight.from_ras(straight.to_ras(beside_mm)), beside_mm, atol=0.3)


def test_a_catheter_that_doubles_back_is_straightened_without_a_twist():
    turn_rad = np.linspace(0, 1.3 * np.pi, 40)
    loop = resample(12 * np.column_stack([np.cos(turn_rad), np.sin(turn_rad), 0 * turn_rad]), 1)
    normals = Straightener().update(chamber(), loop).axes_ras[:, 2]
    assert abs(normals[:, 2].mean()) > 0.999


def test_the_views_keep_their_size_and_do_not_spin_with_the_bend():
    """A slight bend that points another way in each frame would turn a best-fit plane."""
    straightener, axes, volume, seen = Straightener(), SteadyAxes(), chamber(), []
    for frame, length in enumerate((21, 12, 18, 15)):
        bend_mm = np.outer(np.sin(np.linspace(0, np.pi, length)), [0, 0.5, 0])
        line = Rotation.from_rotvec([2 * frame, 0, 0]).apply(LINE[:length] + bend_mm)
        straight = straightener.update(volume, line)
        down = view_ahead(volume, line, axes).volume.steps_ras[1]
        seen.append(
            (straight.volume.voxels.shape, straight.axes_ras[0, 2], down / np.linalg.norm(down))
        )
    shapes, normals, downs = zip(*seen, strict=True)
    assert len(set(shapes)) == 1
    assert min((normals @ normals[0]).min(), (downs @ downs[0]).min()) > 0.95


def test_the_view_ahead_is_no_mirror_image_and_nearer_is_brighter():
    view = view_ahead(chamber((X > 8) & (Y > 5), (X > 30) & (Y < -5)), LINE)
    ahead, down, right = view.volume.steps_ras
    assert np.cross(right, down) @ ahead > 0
    near, far, clear = (
        view.picture[tuple(view.place_of([20, y, 0]).round().astype(int)[::-1])].sum()
        for y in (12, -12, 0)
    )
    assert near > far > clear + 50
