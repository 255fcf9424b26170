import numpy as np
import pytest

from CatheterSegLib.scene.planes import Planes

ALONG = np.linspace(40, 0, 41)


def bent(by_mm, towards_deg):
    bow = by_mm * np.sin(np.pi * ALONG / 40)
    turn = np.radians(towards_deg)
    return np.column_stack([ALONG, bow * np.cos(turn), bow * np.sin(turn)])


def play(lines):
    """The planes at the end, and the greatest turn of any view between two frames."""
    planes, turns_deg = Planes.fit(lines[0], None), []
    for line in lines[1:]:
        before, planes = np.array(planes.poses()), planes.follow(line, 0)
        cosines = (before * np.array(planes.poses())).sum(axis=-1)[:, :2]
        turns_deg.append(np.degrees(np.arccos(cosines.min().clip(max=1))))
    return planes, max(turns_deg)


def test_a_slight_bend_that_wanders_turns_no_plane():
    assert play([bent(1.3, towards) for towards in (0, 80, 170, 20, 260, 100)])[1] < 3


def test_a_clear_bend_is_reached_in_small_steps():
    planes, turn_deg = play([bent(0.5, 0), *[bent(4, 80)] * 20])
    assert turn_deg < 8
    assert np.abs((bent(4, 80) - planes.centre) @ planes.normal).max() < 1.1


def test_a_catheter_that_swings_out_of_the_plane_is_kept_in_it():
    swung = bent(0, 0) + np.outer(ALONG, [0, 0, 0.5])
    planes = play([bent(4, 0), swung])[0]
    assert np.abs((swung - planes.centre) @ planes.normal).max() < 1.1
    assert np.allclose(planes.crossing, swung[0])


@pytest.mark.parametrize("line", [bent(0, 0), bent(5, 60), bent(5, 240), bent(0, 0)[[0, -1]]])
def test_the_probe_is_at_the_top_and_the_tip_to_the_right(line):
    planes = Planes.fit(line, np.array([20, 30, 50]))
    assert planes.up @ [0, 0.5, 0.866] > 0.99
    assert planes.right[0] > 0.99
