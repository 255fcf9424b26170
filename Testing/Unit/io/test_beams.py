"""Beam-space arrays, with their geometry beside them."""

import json

import numpy as np
import pytest
from scipy.io import savemat

from CatheterSegLib import InputError, read_recording, read_volume
from CatheterSegLib.cli import main
from CatheterSegLib.core.curves import resample
from CatheterSegLib.dataset import read_dataset
from CatheterSegLib.evaluation.overlays import brightness_at
from CatheterSegLib.preprocessing.grid import to_working_grid
from CatheterSegLib.simulation import simulate
from CatheterSegLib.simulation.demo import DEMO_SEED

GEOMETRY = {"range_mm": [8, 40], "azimuth_deg": [-25, 40], "elevation_deg": [-20, 35]}
SHAPE = (200, 66, 56)
BEAD_MM = np.array([14, 11, 25])


def sample_bead(steering):
    """A bead far off the axis, where the steerings differ by millimetres."""
    axes = (np.linspace(*ends, count) for ends, count in zip(GEOMETRY.values(), SHAPE, strict=True))
    r, a, e = np.meshgrid(*axes, indexing="ij")
    a, e = np.radians(a), np.radians(e)
    if steering == "tangent":
        z = r / np.sqrt(1 + np.tan(a) ** 2 + np.tan(e) ** 2)
        x, y = z * np.tan(a), z * np.tan(e)
    else:
        x, y = r * np.sin(a), r * np.sin(e) * (np.cos(a) if steering == "tilted" else 1)
        z = np.sqrt(r**2 - x**2 - y**2)
    away_mm = np.linalg.norm(np.stack([x, y, z], axis=-1) - BEAD_MM, axis=-1)
    return np.where(away_mm < 2, 240, 40).astype(np.uint8)


SAMPLES = sample_bead("sine")


def write(folder, samples=SAMPLES, **changes):
    np.save(folder / "a.npy", samples)
    geometry = {**GEOMETRY, "steering": "sine", **changes}
    (folder / "a.beams.json").write_text(json.dumps(geometry), encoding="utf-8-sig")
    return folder / "a.npy"


def bead_lps(volume, level=140):
    return volume.to_ras(np.argwhere(volume.voxels > level)).mean(axis=0) * [-1, -1, 1]


@pytest.mark.parametrize("steering", ["tangent", "sine", "tilted"])
def test_each_steering_puts_a_bead_in_its_place(tmp_path, steering):
    volume = read_volume(write(tmp_path, sample_bead(steering), steering=steering))
    assert np.allclose(bead_lps(volume), BEAD_MM, atol=0.1)
    assert (volume.voxels > 140).sum() * 0.5**3 == pytest.approx(4 / 3 * np.pi * 2**3, rel=0.1)
    assert volume.voxels[0, 0, 0] == 0


def test_frames_in_matlabs_order_with_beams_listed_backwards(tmp_path):
    decibels = np.stack([SAMPLES, SAMPLES * 0 + 40], axis=-1)[:, ::-1] / 4 - 60
    write(
        tmp_path,
        axes=["azimuth", "range", "elevation", "frame"],
        azimuth_deg=list(range(40, -26, -1)),
        frame_time_s=0.05,
    )
    savemat(tmp_path / "a.mat", {"echo": decibels.swapaxes(0, 1)})
    recording = read_recording(tmp_path / "a.mat")
    assert recording.times_s == (0, 0.05)
    assert np.allclose(bead_lps(recording.frames[0], -25), BEAD_MM, atol=0.1)
    assert recording.frames[1].voxels.max() == -50


def test_the_known_apex_reaches_the_working_grid(tmp_path):
    pose = [[0, 0, 1, 5], [1, 0, 0, 6], [0, 1, 0, 7], [0, 0, 0, 1]]
    volume = read_volume(write(tmp_path, probe_to_lps=pose))
    assert np.allclose(bead_lps(volume), [30, 20, 18], atol=0.1)
    # Nothing in this crop's outline shows where the probe is.
    grid = to_working_grid(volume.around(np.array([[-30, -20, 18]]), 5), 0.8)
    assert np.allclose(grid.to_ras(grid.sector.apex_mm / 0.8), [-5, -6, 7], atol=1e-3)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"steering": None}, "tangent, sine, tilted"),
        ({"azimuth_rad": [0, 1]}, "'azimuth_rad' is not one of its keys"),
        ({"azimuth_deg": [-0.6, 0.6]}, "must be radians"),
        ({"azimuth_deg": [45, 135]}, "under 90 degrees"),
        ({"elevation_deg": [1, 2, 3]}, "last of 56 samples"),
        ({"range_mm": [0.008, 0.04]}, "span 5 mm"),
        ({"range_mm": [8, 4000]}, "over the limit"),
        ({"axes": ["range", "azimuth", "frame"]}, "'axes' must list"),
        ({"probe_to_lps": np.diag([2, 2, 2, 1]).tolist()}, "rigid"),
        ({"format_version": 2}, "Update CatheterSeg"),
    ],
)
def test_a_geometry_that_cannot_be_right_is_refused(tmp_path, changes, message):
    with pytest.raises(InputError, match=message):
        read_volume(write(tmp_path, **changes))


def test_simulated_beams_are_a_case_that_shows_what_the_simulator_does(tmp_path):
    options = ["--beam-space", "--seed", str(DEMO_SEED), "--instruments", "1", "--device", "cpu"]
    assert main(["simulate", "-o", str(tmp_path), *options]) == 0
    (files,) = read_dataset(tmp_path)
    case, expected = files.read(), simulate(DEMO_SEED, instruments=1, view="pyramid", device="cpu")
    coarse = expected.volume.thumbnail()
    ours = case.volume.resample_like(coarse).voxels
    is_lit = (ours > 0) & (coarse.voxels > 0)
    assert np.corrcoef(ours[is_lit], coarse.voxels[is_lit])[0, 1] > 0.7
    on_curve = brightness_at(case.volume, resample(case.centrelines_ras[0], 1.0))
    assert np.median(on_curve) > np.median(ours[is_lit]) / case.volume.voxels.max()
