"""Tracked freehand sweeps, of a wire whose place is known."""

import json

import numpy as np
import pytest
import sweep_files as sweeps
from scipy.ndimage import binary_erosion
from sweep_files import IMAGE_TO_PROBE, as_text, write_settings, write_sweep

from CatheterSegLib import InputError, read_recording, read_volume

POSES = sweeps.image_poses()
IMAGES = np.array([sweeps.cut_image(pose) for pose in POSES])


@pytest.fixture
def frames():
    return sweeps.tracked_fields(POSES)


@pytest.fixture
def settings(tmp_path):
    return write_settings(tmp_path / "plus.xml")


def assert_shows_the_wire(volume, tissue=40, wire=240):
    def grey_at(points_lps):
        return volume.voxels[tuple(volume.to_kji(points_lps * [-1, -1, 1]).round().astype(int).T)]

    bright = volume.voxels > (tissue + wire) / 2
    away_mm = sweeps.distance_to_wire_mm(volume.to_ras(np.argwhere(bright)) * [-1, -1, 1])
    assert away_mm.max() < 1.8
    along_lps = np.linspace(*sweeps.WIRE_LPS, 200)[40:130]
    assert grey_at(along_lps).min() > tissue + 0.8 * (wire - tissue)
    inside_lps = np.random.default_rng(0).uniform([4, 4, 4], [27, 20, 23], (20_000, 3))
    in_tissue = grey_at(inside_lps[sweeps.distance_to_wire_mm(inside_lps) > 3])
    assert np.allclose(in_tissue, tissue, atol=0.01), "There are holes."


@pytest.mark.parametrize("name", ["a.igs.mha", "a.igs.nrrd"])
def test_a_sweep_is_compounded_without_holes(tmp_path, frames, settings, name):
    assert_shows_the_wire(
        read_volume(write_sweep(tmp_path / name, IMAGES, frames), calibration=settings)
    )


def test_a_sweep_in_decibels_is_darkest_around_its_echo(tmp_path, frames, settings):
    decibels = IMAGES.astype(np.float32) / 4 - 60
    decibels[:, 0], decibels[:, 1] = -70, np.nan
    volume = read_volume(write_sweep(tmp_path / "a.mha", decibels, frames), calibration=settings)
    assert_shows_the_wire(volume, -50, 0)
    assert volume.voxels[0, 0, 0] == volume.voxels.min() == -70


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + "\r\n".join(as_text(row).replace(" ", ";") for row in IMAGE_TO_PROBE),
        "# Image to probe\n" + as_text(IMAGE_TO_PROBE * [1, 1, 0, 1]),
        json.dumps(IMAGE_TO_PROBE.tolist()),
    ],
)
def test_a_matrix_serves_as_calibration(tmp_path, frames, text):
    (matrix := tmp_path / "matrix.txt").write_bytes(text.encode())
    path = write_sweep(tmp_path / "a.mha", IMAGES, frames)
    assert_shows_the_wire(read_volume(path, calibration=matrix))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (as_text(IMAGE_TO_PROBE.T), "last row is 0 0 0 1"),
        (as_text(IMAGE_TO_PROBE).replace(".", ","), "is not a calibration"),
        ("<PlusConfiguration>", "is not a calibration"),
        ("<PlusConfiguration/>", "ProbeToTracker.*--calibration"),
        (as_text(IMAGE_TO_PROBE * [5, 5, 5, 1]), "each pixel 1 mm"),
        (as_text(IMAGE_TO_PROBE * [0, 0, 0, 1]), "no width"),
    ],
)
def test_a_calibration_that_cannot_be_right_is_refused(tmp_path, frames, text, message):
    (matrix := tmp_path / "matrix.txt").write_text(text)
    with pytest.raises(InputError, match=message):
        read_volume(write_sweep(tmp_path / "a.mha", IMAGES, frames), calibration=matrix)


def test_a_sweep_needs_a_calibration_and_no_spacing(tmp_path, frames, settings):
    path = write_sweep(tmp_path / "a.igs.mha", IMAGES, frames)
    for spacing_mm in (None, (1, 1, 1)):
        with pytest.raises(InputError, match=r"tracked sweep.*--calibration"):
            read_volume(path, spacing_mm)
    with pytest.raises(InputError, match="Leave out --spacing"):
        read_volume(path, (1, 1, 1), calibration=settings)


def test_recorded_image_poses_serve_unless_a_calibration_is_given(tmp_path, frames, settings):
    for shift_mm, calibration in ((0, None), (9, settings)):
        for fields, pose in zip(frames, POSES, strict=True):
            fields["ImageToReferenceTransform"] = as_text(sweeps.rigid([0] * 3, shift_mm) @ pose)
        path = write_sweep(tmp_path / "a.mha", IMAGES, frames)
        assert_shows_the_wire(read_volume(path, calibration=calibration))


def test_frames_without_a_valid_pose_are_skipped(tmp_path, frames, settings, caplog):
    frames[3]["ProbeToTrackerTransformStatus"] = "INVALID"
    frames[6]["ReferenceToTrackerTransformStatus"] = "MISSING"
    frames[9]["ImageStatus"] = "INVALID"
    frames[12]["ProbeToTrackerTransform"] = "nan " * 16
    del frames[15]["ProbeToTrackerTransform"]
    images = IMAGES.copy()
    images[3:16:3] = 255
    path = write_sweep(tmp_path / "a.mha", images, frames)
    assert_shows_the_wire(read_volume(path, calibration=settings))
    assert "5 of 24 frames" in caplog.text


@pytest.mark.parametrize(("orientation", "flips"), [("UFA", 2), ("MN", 1), ("UND", (1, 2))])
def test_images_that_are_stored_flipped_are_turned_back(
    tmp_path, frames, settings, orientation, flips
):
    path = write_sweep(tmp_path / "a.mha", np.flip(IMAGES, flips), frames, orientation)
    assert_shows_the_wire(read_volume(path, calibration=settings))


@pytest.mark.parametrize(
    "clip",
    [
        'ClipRectangleOrigin="0 6" ClipRectangleSize="160 114"',
        'FanOriginPixel="80 -400" FanAnglesDeg="-20 20" FanRadiusStartPixel="405"',
    ],
)
def test_what_the_settings_clip_away_is_left_out(tmp_path, frames, clip):
    images = IMAGES.copy()
    images[:, :3, 40:120] = 255  # the scanner's text
    path, settings = write_sweep(tmp_path / "a.mha", images, frames), tmp_path / "plus.xml"
    assert_shows_the_wire(read_volume(path, calibration=write_settings(settings, clip)))


def test_the_black_around_a_fan_does_not_darken_another_pass(tmp_path, settings):
    shifted = [sweeps.rigid([0] * 3, [15, 0, 0]) @ pose for pose in POSES]
    images = np.array([sweeps.cut_image(pose) for pose in POSES + shifted])
    images[:, :, :10] = 0
    path = write_sweep(tmp_path / "a.mha", images, sweeps.tracked_fields(POSES + shifted))
    voxels = read_volume(path, calibration=settings).voxels
    assert voxels[binary_erosion(voxels > 0, iterations=4)].min() == 40


@pytest.mark.parametrize(
    ("poses", "message"),
    [
        ([POSES[0]] * 24, "all lie in one plane"),
        ([*POSES[1:], sweeps.rigid([0] * 3, 900) @ POSES[0]], "over the limit.*its poses"),
    ],
)
def test_poses_that_make_no_volume_are_refused(tmp_path, settings, poses, message):
    path = write_sweep(tmp_path / "a.mha", IMAGES, sweeps.tracked_fields(poses))
    with pytest.raises(InputError, match=message):
        read_recording(path, calibration=settings)
