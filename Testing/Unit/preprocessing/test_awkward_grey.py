"""Grey levels as users really save them give the clean grid, or a message that names the cause."""

import numpy as np
import pytest
from scipy.ndimage import gaussian_filter

from CatheterSegLib import InputError, Volume
from CatheterSegLib.preprocessing.grid import GridPlan, to_working_grid

K, J, I = np.indices((90, 110, 110))  # noqa: E741
IN_SECTOR = (np.maximum(abs(J - 55), abs(I - 55)) < 0.6 * K) & (K < 86)
TEXTURE = gaussian_filter(np.random.default_rng(0).normal(size=K.shape), (1, 2, 2))
GREY = 55 * np.exp(0.7 * TEXTURE / TEXTURE.std()) - 12
ECHO = (IN_SECTOR * GREY.clip(1, 255)).astype(np.uint8)


def volume_of(voxels):
    return Volume(voxels, np.diag([0.8, 0.8, 0.8, 1]))


def drawn(where, level):
    return np.where(where & ~IN_SECTOR, level, ECHO).astype(np.uint8)


def with_stray_voxel(voxels, level):
    voxels = voxels.astype(np.int16)
    voxels[:2, :2, :2] = level  # one of them is in any thumbnail
    return voxels


TRACE = (abs(K - 8 - 4 * np.sin(I / 5)) < 1) & (J == 20)
DOT = np.hypot(K - 14, I - 70) < 3
SAME = {
    "decibels on a low fill": np.where(IN_SECTOR, ECHO / 255 * 60 - 60, -320),
    "a fill just below the echo": np.where(IN_SECTOR, ECHO / 255 * 60 - 60, -90),
    "a fill of -1024": np.where(IN_SECTOR, ECHO.astype(np.int16), -1024),
    "a stray voxel": with_stray_voxel(ECHO, -1000),
    "a stray voxel far below": with_stray_voxel(ECHO, -32768),
    "a stray voxel below a fill": with_stray_voxel(np.where(IN_SECTOR, 1.0 * ECHO, -1024), -9000),
    "an ECG trace": drawn(TRACE, 255),
    "a grey trace": drawn(TRACE, 150),
    "a dot in every plane": drawn(DOT, 255),
    "two inks": np.maximum(drawn(TRACE, 150), drawn(DOT, 255)),
}


@pytest.mark.parametrize("name", SAME)
def test_fills_and_marks_leave_the_grid_as_it_is(name):
    clean, grid = (to_working_grid(volume_of(voxels), 0.8) for voxels in (ECHO, SAME[name]))
    apex_ras = grid.to_ras(grid.sector.apex_mm / 0.8)
    assert np.linalg.norm(apex_ras - [44, 44, 0]) < 3
    assert np.abs(grid.resample_like(clean).voxels - clean.voxels).max() < 0.03


def test_a_stray_voxel_far_above_moves_neither_black_nor_white():
    clean, grid = (
        to_working_grid(volume_of(v), 0.8) for v in (ECHO, with_stray_voxel(ECHO, 32767))
    )
    assert grid.black == 0
    assert grid.voxels.sum() == pytest.approx(clean.voxels.sum(), rel=0.02)


def test_marks_are_erased_from_a_tracked_box_too():
    volume = volume_of(drawn(TRACE, 255))
    box = GridPlan(volume, 0.8).grid_of(volume, volume.to_ras([[8, 20, 55]]), 6)
    assert box.voxels.max() == 0


def test_a_saturated_wire_in_clear_water_is_no_mark():
    wire = gaussian_filter(4000.0 * ((K == 10) & (J == 20)), 1).clip(0, 255).astype(np.uint8)
    grid = to_working_grid(volume_of(np.maximum(ECHO, wire)), 0.8)
    assert grid.voxels[tuple(grid.to_kji([40, 16, 8]).round().astype(int))] >= 1


NOISE = np.random.default_rng(1).normal(0, 10, K.shape)
REFUSED = {
    "inverted": 255 - ECHO,
    "log-compressed": IN_SECTOR * 1000 ** (ECHO / 255),
    "label map": np.digitize(ECHO, [1, 60, 140]).astype(np.uint8),
    "as a label map": TRACE.astype(np.int16),
    "in CT": (np.where(np.hypot(J - 55, I - 55) < 45, ECHO / 4, -1000) + NOISE).astype(np.int16),
}


@pytest.mark.parametrize("cause", REFUSED)
def test_what_is_not_echo_is_refused_with_its_cause(cause):
    with pytest.raises(InputError, match=cause):
        to_working_grid(volume_of(REFUSED[cause]), 0.8)


def test_a_wire_in_noisy_water_is_not_taken_for_a_linear_envelope():
    water = np.abs(NOISE) / 4 + gaussian_filter(9000.0 * ((K == 40) & (J % 30 == 20)), 1.5)
    assert to_working_grid(volume_of(water), 0.8).voxels.max() > 0.9


@pytest.mark.parametrize("half_angle_deg", [40, 48, 56])
def test_the_apex_of_a_wide_fan_of_planes_is_found(half_angle_deg):
    """Two of its sides are cones, and its far end faces opposite to them."""
    depth, across, along = 1.5 * np.indices((105, 175, 175)) - np.c_[[0, 130, 130]][..., None, None]
    range_mm = np.sqrt(depth**2 + across**2 + along**2)
    in_sector = (np.abs(along) < depth) & (range_mm < 150)
    in_sector &= np.abs(across) < range_mm * np.sin(np.radians(half_angle_deg))
    voxels = in_sector * np.random.default_rng(0).integers(20, 200, depth.shape, np.uint8)
    grid = to_working_grid(Volume(voxels, np.diag([1.5, 1.5, 1.5, 1])), 2.0)
    assert np.linalg.norm(grid.to_ras(grid.sector.apex_mm / 2) - [130, 130, 0]) < 6
