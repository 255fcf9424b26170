import numpy as np
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from CatheterSegLib import InputError, Volume
from CatheterSegLib.preprocessing.grid import GridPlan, LazyGrid, to_working_grid
from CatheterSegLib.preprocessing.sector import Sector
from CatheterSegLib.simulation import simulate


@settings(max_examples=8, phases=[Phase.generate])
@given(st.permutations([0, 1, 2]), st.tuples(*[st.booleans()] * 3), st.booleans())
def test_axis_order_does_not_change_the_grid(a_case, axes, flipped, keep_geometry):
    turned = a_case.volume.reorder(axes, flipped)
    if not keep_geometry:
        turned = Volume(turned.voxels, a_case.volume.ijk_to_ras)
    expected, actual = (to_working_grid(v, 0.8).voxels for v in (a_case.volume, turned))
    assert np.allclose(actual, expected, atol=1e-4)


def test_depth_runs_along_k_in_an_oblique_export(a_case):
    steps = Rotation.from_euler("xy", [35, 25], degrees=True).as_matrix()
    box = Volume.from_steps(np.empty((150,) * 3), steps, [0, 0, 50] - 75 * steps.sum(axis=0))
    grid = to_working_grid(a_case.volume.resample_like(box), 0.8)
    assert grid.steps_ras[0] @ [0, 0, 1] / 0.8 > np.cos(np.radians(10))


def test_the_probe_is_found_at_the_apex(a_case):
    assert np.linalg.norm(Sector(a_case.volume.with_voxels(a_case.volume.voxels * 1.0)).apex_mm) < 6


def test_without_a_sector_only_the_beam_axis_is_known():
    volume = simulate(3, view="sectorless", device="cpu").volume
    sector = Sector(volume.with_voxels(volume.voxels + 1.0))
    assert sector.apex_mm is None
    assert abs(sector.beam_direction[2]) == pytest.approx(1)


def test_the_grey_scale_does_not_matter(an_oblique_volume):
    voxels = an_oblique_volume.voxels
    decibels = np.where(voxels > 0, voxels / 4 - 60, np.nan)
    decibels[tuple(np.argwhere(voxels == 0)[0])] = -60
    expected = to_working_grid(an_oblique_volume, 0.8).voxels
    for other in (voxels.astype(np.uint16) * 16, voxels / 255, decibels):
        grid = to_working_grid(an_oblique_volume.with_voxels(other), 0.8)
        assert np.allclose(grid.voxels, expected, atol=1e-3)


def test_a_thin_wire_is_as_bright_in_a_fine_export_as_in_a_coarse_one():
    k, j, _ = np.indices((80, 80, 80))
    fine = 4 + 200 * np.exp(-((k - 40.5) ** 2 + (j - 40.5) ** 2) / 2)
    fine[:2] = 0
    coarse = fine.reshape(20, 4, 20, 4, 20, 4).mean(axis=(1, 3, 5))
    totals = [
        to_working_grid(Volume(voxels, np.diag([mm, mm, mm, 1])), 0.8).voxels.sum()
        for voxels, mm in ((fine, 0.2), (coarse, 0.8))
    ]
    assert totals[0] == pytest.approx(totals[1], rel=0.25)


@pytest.mark.parametrize("voxel_mm", [0.96, 1.3, 1.9])
def test_the_probe_is_found_in_a_deep_and_blunt_cone(voxel_mm):
    depth, *across = np.ogrid[0:160:voxel_mm, -120:120:voxel_mm, -120:120:voxel_mm]
    radii = np.hypot(*across)
    is_lit = (radii < 1.05 * depth) & (np.hypot(radii, depth) < 160) & (depth > 12)
    volume = Volume.from_steps(np.uint8(90) * is_lit, voxel_mm * np.eye(3), (0, -120, -120))
    assert np.linalg.norm(Sector(volume).apex_mm) < 5


def test_a_halved_grid_lies_between_the_voxels_of_the_whole(a_case):
    grid = to_working_grid(a_case.volume, 0.8)
    halved = LazyGrid.of(grid).halve().fill()
    assert np.allclose(
        halved.voxels[:30, :30, :30],
        grid.voxels[:60, :60, :60].reshape([30, 2] * 3).mean(axis=(1, 3, 5)),
        atol=1e-4,
    )
    assert np.allclose(halved.sector.apex_mm, grid.sector.apex_mm - 0.4, atol=1e-3)


def test_fine_voxels_are_averaged_and_stay_in_place():
    voxels = np.random.default_rng(0).random((100, 100, 100))
    voxels[25:45, 45:65, 65:85] = 20
    volume = Volume(voxels, np.diag([0.2, 0.2, 0.2, 1]))
    grid = to_working_grid(volume, 0.8)
    bright_kji = np.average(np.argwhere(grid.voxels > 0.1), 0, grid.voxels[grid.voxels > 0.1])
    assert np.allclose(grid.to_ras(bright_kji), volume.to_ras([34.5, 54.5, 74.5]), atol=0.15)
    background = grid.voxels[(grid.voxels > 0) & (grid.voxels < 0.04)]
    assert background.std() < 0.12 * background.mean()


@pytest.mark.parametrize(
    ("spacing_mm", "size", "message"),
    [(3.5, 9, "too coarse"), (0.0005, 9, "is in mm"), (2, 210, "is in mm")],
)
def test_an_implausible_scale_is_named(spacing_mm, size, message):
    with pytest.raises(InputError, match=message):
        to_working_grid(Volume(np.ones((9, 9, size)), np.diag([*[spacing_mm] * 3, 1])), 0.8)


def test_an_undershoot_does_not_hide_the_sector(a_case):
    voxels = a_case.volume.voxels.astype(np.float32)
    voxels[1, 1, 1] = -18
    expected = to_working_grid(a_case.volume, 0.8)
    grid = to_working_grid(a_case.volume.with_voxels(voxels), 0.8)
    assert np.allclose(grid.voxels, expected.voxels, atol=1e-4)


@pytest.mark.parametrize("away_ras", [*(200 * np.eye(3)), *(-200 * np.eye(3))])
def test_a_box_outside_a_fine_oblique_volume_is_no_error(away_ras):
    voxels = np.zeros((90, 90, 90), np.uint8)
    k, j, i = np.indices(voxels.shape)
    voxels[(np.abs(j - 0.6 * k) < 0.4 * k) & (np.abs(i - 0.6 * k) < 0.4 * k)] = 100
    volume = Volume(voxels, np.diag([0.2, 0.2, 0.2, 1]))
    assert min(GridPlan(volume, 0.8).grid_of(volume, away_ras[None], 9).voxels.shape) == 2


def test_float32_spacing_gives_the_same_grid(an_oblique_volume):
    exact, rounded = (
        to_working_grid(Volume(an_oblique_volume.voxels, np.diag([mm, mm, mm, 1])), 0.8).voxels
        for mm in (0.4, float(np.float32(0.4)))
    )
    assert np.allclose(exact, rounded, atol=1e-4)


def test_what_is_not_a_number_is_as_black_in_a_box_as_in_the_whole():
    decibels = np.random.default_rng(0).uniform(-60, -20, (60, 60, 60)).astype(np.float32)
    decibels[:5], decibels[5:10], decibels[45:] = -60, 0, np.nan
    volume = Volume(decibels, np.diag([0.8, 0.8, 0.8, 1]))
    edge_ras, beyond_ras = volume.to_ras([[45, 30, 30], [48, 30, 30]])
    box = GridPlan(volume, 0.8).grid_of(volume, edge_ras[None], 4)
    assert box.voxels[tuple(box.to_kji(beyond_ras).round().astype(int))] == 0
