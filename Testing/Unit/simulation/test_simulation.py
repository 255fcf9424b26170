from dataclasses import replace

import numpy as np
import pytest
import torch
from scipy.ndimage import map_coordinates

from CatheterSegLib import CatheterSegError
from CatheterSegLib.core.curves import distances_mm
from CatheterSegLib.simulation import draw_scene, render, simulate
from CatheterSegLib.simulation.beams import BeamGrid, Strand
from CatheterSegLib.simulation.demo import DEMO_SEED
from CatheterSegLib.simulation.devices import draw_ring_down
from CatheterSegLib.simulation.probe import Probe
from CatheterSegLib.simulation.scene import find_scene

CPU = torch.device("cpu")


def quick(seed, **options):
    return simulate(seed, voxel_mm=1.0, **{"device": "cpu", **options})


def grey_at(volume, points_ras):
    return map_coordinates(volume.voxels, volume.to_kji(points_ras).T, order=1).mean()


def test_the_seed_decides_the_volume():
    assert np.array_equal(quick(1).volume.voxels, quick(1).volume.voxels)
    assert not np.array_equal(quick(1).volume.voxels, quick(2).volume.voxels)


@pytest.mark.parametrize("count", [0, 1, 3])
def test_each_instrument_has_a_mask_around_its_centreline(count):
    case = quick(5, instruments=count, view="pyramid")
    assert np.unique(case.mask).tolist() == list(range(count + 1))
    for label, centreline in enumerate(case.centrelines_ras, start=1):
        marked_ras = case.volume.to_ras(np.argwhere(case.mask == label))
        assert distances_mm(marked_ras, centreline).max() < 8
        assert grey_at(case.volume, marked_ras) > grey_at(case.volume, marked_ras + [5, 5, -5])


def test_only_a_pyramid_has_empty_corners():
    def lit_fraction(view):
        scene = draw_scene(np.random.default_rng(4), view=view, voxel_mm=1.0)
        scene = replace(scene, scanner=replace(scene.scanner, tissue_grey=1.2))
        return (render(scene, CPU).volume.voxels > 0).mean()

    assert lit_fraction("pyramid") < 0.5
    assert lit_fraction("sectorless") == 1


def test_blur_is_wider_across_the_beam_and_grows_with_depth():
    beams = BeamGrid(Probe(2, 100, np.radians([30, 30]), np.radians([1.2, 1.2]), 0.35, 2), CPU)
    ticks_mm = np.arange(-8, 8, 0.1)

    def widths_mm(depth_mm):
        power = beams.render_strands([Strand(np.array([[depth_mm, 0, 0]]), np.zeros(1), 0.0)])
        spot = beams.scan_convert(power[None], [depth_mm + ticks_mm, np.zeros(1), ticks_mm])[
            0, :, 0
        ]
        lit = spot > 0.25 * spot.max()
        return 0.1 * lit.any(1).sum().item(), 0.1 * lit.any(0).sum().item()

    (_, near_across), (far_along, far_across) = widths_mm(40.0), widths_mm(80.0)
    assert far_across > 3 * far_along
    assert far_across == pytest.approx(2 * near_across, rel=0.15)


def test_ring_down_is_bright_and_unlabelled():
    rng = np.random.default_rng(0)
    scene = replace(draw_scene(rng, instruments=0, view="pyramid", voxel_mm=1.0), decoys=())
    streak = draw_ring_down(rng, np.array([25.0, 0, 0]), level_db=25)
    plain, streaked = render(scene, CPU), render(replace(scene, decoys=(streak,)), CPU)
    streak_ras = streak.points_mm[:10, ::-1]
    assert grey_at(streaked.volume, streak_ras) > grey_at(plain.volume, streak_ras) + 30
    assert not streaked.mask.any()


@pytest.mark.parametrize(
    "options",
    [
        {"seed": -1},
        {"instruments": 7},
        {"view": "apical"},
        {"voxel_mm": 0.01},
        {"device": "abacus"},
    ],
)
def test_bad_settings_are_refused(options):
    with pytest.raises(CatheterSegError, match=str(next(iter(options.values())))):
        simulate(**{"seed": 0, **options})


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs CUDA")
def test_the_gpu_renders_the_same_volume():
    on_cpu, on_gpu = (quick(1, device=d).volume.voxels.astype(int) for d in ("cpu", "cuda"))
    assert np.abs(on_cpu - on_gpu).mean() < 0.5


def test_a_device_that_crosses_the_view_has_no_tip():
    scene = find_scene(DEMO_SEED, 1, "pyramid", 1.2, "cpu")[0]
    crossing = replace(scene, devices=(replace(scene.devices[0], shows_tip=False),))
    assert [render(each, CPU).tips_out_of_view for each in (scene, crossing)] == [set(), {0}]


def test_every_kind_of_view_is_drawn():
    scenes = [draw_scene(np.random.default_rng(seed), instruments=0) for seed in range(40)]
    assert {scene.anatomy.kind for scene in scenes} == {"heart", "phantom", "bath", "tissue"}
    adult = [scene for scene in scenes if scene.probe.is_transthoracic]
    assert max(scene.probe.far_mm for scene in adult) > 150
    assert min(scene.framing.voxel_mm for scene in adult) >= 0.75
