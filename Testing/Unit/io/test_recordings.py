import numpy as np
import pytest
import SimpleITK as sitk
from dicom_files import item, save, write_enhanced, write_philips, write_series
from image_files import patch, write_4d, write_sequence
from pydicom import dcmread, uid
from scipy.io import savemat
from scipy.spatial.transform import Rotation

from CatheterSegLib import InputError, Volume, read_recording, read_volume, segment
from CatheterSegLib.io.coordinates import image_from_volume
from CatheterSegLib.io.inputs import find_inputs
from CatheterSegLib.io.volumes import write_volume

FRAMES = np.random.default_rng(0).integers(0, 255, (3, 12, 7, 5), np.uint8)
SPACING_MM = (0.4, 0.5, 0.6)
TILT = Rotation.from_euler("xyz", [20, -35, 50], degrees=True).as_matrix()
VOLUME = Volume.from_steps(FRAMES[0], np.diag(SPACING_MM[::-1]) @ TILT, [12, -30, 7])


def assert_same_in_space(actual, expected):
    assert np.array_equal(actual.resample_like(expected, nearest=True).voxels, expected.voxels)
    assert actual.voxels.size == expected.voxels.size


def assert_is_the_sequence(recording, like=VOLUME):
    assert np.allclose(recording.times_s, [0, 0.04, 0.08])
    for frame, voxels in zip(recording.frames, FRAMES, strict=True):
        assert_same_in_space(frame, like.with_voxels(voxels))


@pytest.mark.parametrize("name", ["a.nrrd", "a.nii", "a.nii.gz", "a.mha"])
def test_upper_case_names_are_read(tmp_path, name):
    write_volume(VOLUME, tmp_path / name)
    assert_same_in_space(read_volume((tmp_path / name).rename(tmp_path / name.upper())), VOLUME)


@pytest.mark.parametrize("name", ["a.nhdr", "a.mhd"])
def test_detached_headers_are_read(tmp_path, name):
    sitk.WriteImage(image_from_volume(VOLUME), tmp_path / name)
    assert_same_in_space(read_volume(tmp_path / name), VOLUME)


@pytest.mark.parametrize("name", ["a.nrrd", "a.nhdr", "a.mha", "a.hdr"])
def test_a_file_converted_from_nifti_is_not_taken_for_one_cut_short(tmp_path, name):
    volume = VOLUME.with_voxels(np.tile(FRAMES[0] // 128, (4, 4, 4)))
    write_volume(volume, tmp_path / "a.nii")
    sitk.WriteImage(sitk.ReadImage(tmp_path / "a.nii"), tmp_path / name, useCompression=True)
    assert_same_in_space(read_volume(tmp_path / name), volume)


def test_a_4d_nifti_is_a_sequence(tmp_path):
    write_4d(tmp_path / "a.nii.gz", VOLUME, FRAMES)
    assert_is_the_sequence(read_recording(tmp_path / "a.nii.gz"))
    with pytest.raises(InputError, match="several frames"):
        read_volume(tmp_path / "a.nii.gz")


@pytest.mark.parametrize("axis", [0, 1, 3])
def test_three_frames_of_a_slicer_sequence_are_not_rgb(tmp_path, axis):
    write_sequence(tmp_path / "a.seq.nrrd", VOLUME, FRAMES, axis)
    assert_is_the_sequence(read_recording(path := tmp_path / "a.seq.nrrd"))
    path.write_bytes(path.read_bytes().replace(b"0 40 80", b"1.1.0 1.2.0 1.3.0"))
    assert read_recording(path).times_s is None


@pytest.mark.parametrize("name", ["a.nrrd", "a.mha", "a.nii"])
def test_grey_as_rgb_is_read_and_colour_is_refused(tmp_path, name):
    grey, other = (image_from_volume(VOLUME.with_voxels(frame)) for frame in FRAMES[:2])
    sitk.WriteImage(sitk.Compose(grey, grey, grey), tmp_path / name)
    assert_same_in_space(read_volume(tmp_path / name), VOLUME)
    sitk.WriteImage(sitk.Compose(grey, grey, other), tmp_path / name)
    with pytest.raises(InputError, match="Doppler"):
        read_recording(tmp_path / name)


@pytest.mark.parametrize("syntax", [uid.ExplicitVRLittleEndian, uid.ImplicitVRLittleEndian])
def test_philips_cartesian_is_read_whole(tmp_path, syntax):
    write_philips(tmp_path / "IM_0001", FRAMES, SPACING_MM, syntax=syntax)
    like = Volume(FRAMES[0], np.diag([*SPACING_MM, 1]))
    assert_is_the_sequence(read_recording(tmp_path / "IM_0001"), like)


def test_a_philips_file_that_is_cut_short_says_so(tmp_path):
    write_philips(path := tmp_path / "a.dcm", FRAMES, SPACING_MM)
    path.write_bytes(path.read_bytes()[:-4])
    with pytest.raises(InputError, match=r"cut short.*3 volume.*holds 2"):
        read_recording(path)


def test_dicom_without_its_file_header_is_not_left_to_simpleitk(tmp_path):
    clip = uid.UltrasoundMultiFrameImageStorage
    save(path := tmp_path / "a.dcm", clip, FRAMES[0], uid.ImplicitVRLittleEndian, NumberOfFrames=12)
    header_bytes = 144 + dcmread(path).file_meta.FileMetaInformationGroupLength
    path.write_bytes(path.read_bytes()[header_bytes:])
    with pytest.raises(InputError, match="without its file header"):
        read_volume(path, SPACING_MM)


def test_a_series_is_read_from_its_folder_or_any_slice(tmp_path):
    write_series(tmp_path / "series", VOLUME)
    for path in (tmp_path / "series", tmp_path / "series/IM5"):
        assert_same_in_space(read_volume(path), VOLUME)
    (tmp_path / "series/IM5").unlink()
    with pytest.raises(InputError, match="may be missing"):
        read_volume(tmp_path / "series")


@pytest.mark.parametrize("kept_bytes", [140, 400, 700, -10])
def test_a_damaged_slice_is_named_and_spoils_no_other_series(tmp_path, kept_bytes):
    write_series(tmp_path / "a", VOLUME)
    write_series(tmp_path / "b", VOLUME, series="1.2.4")
    cut = (tmp_path / "a/IM5").read_bytes()[:kept_bytes]
    for path in (tmp_path / "a/IM5", tmp_path / "b/stray"):
        path.write_bytes(cut)
    for path in (tmp_path / "a", tmp_path / "a/IM0"):
        with pytest.raises(InputError, match="IM5 is damaged"):
            read_volume(path)
    assert_same_in_space(read_volume(tmp_path / "b/IM0"), VOLUME)


def test_the_scale_and_the_compression_of_slices_are_applied(tmp_path):
    voxels = np.tile(FRAMES[0], (1, 2, 2)).astype(np.uint16)
    write_series(tmp_path / "a", VOLUME.with_voxels(voxels * 16))
    for index, path in enumerate((tmp_path / "a").iterdir()):
        dataset = dcmread(path)
        dataset.update(
            {"BitsStored": 12, "HighBit": 11, "RescaleSlope": 0.5, "RescaleIntercept": -9}
        )
        if index % 2:
            dataset.compress(uid.RLELossless, encoding_plugin="pydicom")
        dataset.save_as(path)
    assert_same_in_space(read_volume(tmp_path / "a"), VOLUME.with_voxels(voxels * 8.0 - 9))


def test_an_enhanced_volume_gives_its_tissue_frames(tmp_path):
    write_enhanced(tmp_path / "a.dcm", VOLUME, FRAMES, ("FLOW_VELOCITY", "TISSUE_INTENSITY"))
    assert_is_the_sequence(read_recording(tmp_path / "a.dcm"))
    write_enhanced(tmp_path / "a.dcm", VOLUME, FRAMES, ("FLOW_VELOCITY",))
    with pytest.raises(InputError, match="only Doppler"):
        read_recording(tmp_path / "a.dcm")


@pytest.mark.parametrize(
    ("group", "name", "values", "is_timed"),
    [
        ("CardiacSynchronization", "NominalCardiacTriggerDelayTime", [0, 40, 80], True),
        ("CardiacSynchronization", "NominalPercentageOfCardiacPhase", [0, 30, 60], False),
        ("FrameContent", "FrameReferenceDateTime", [f"20200101120000.0{n}" for n in "048"], True),
        ("FrameContent", "TemporalPositionIndex", [1, 2, 3], False),
    ],
)
def test_the_phases_of_a_gated_volume_are_its_frames(tmp_path, group, name, values, is_timed):
    def backwards(frame):
        return {f"{group}Sequence": [item(**{name: values[2 - frame]})]}

    write_enhanced(tmp_path / "a.dcm", VOLUME, FRAMES[::-1], timing=backwards)
    recording = read_recording(tmp_path / "a.dcm")
    for frame, voxels in zip(recording.frames, FRAMES, strict=True):
        assert_same_in_space(frame, VOLUME.with_voxels(voxels))
    assert recording.times_s == (pytest.approx([0, 0.04, 0.08]) if is_timed else None)


def test_a_copied_series_is_not_taken_for_two_frames(tmp_path):
    for prefix in ("IM", "copy"):
        write_series(tmp_path, VOLUME, prefix=prefix, InstanceNumber=1)
    with pytest.raises(InputError, match="Are some copies"):
        read_recording(tmp_path)


@pytest.mark.parametrize("unstated", [None, [0, 0]])
def test_slices_without_a_pixel_size_ask_for_one(tmp_path, unstated):
    write_series(tmp_path, VOLUME, PixelSpacing=unstated)
    with pytest.raises(InputError, match=r"does not state its voxel size.*--spacing"):
        read_volume(tmp_path)
    assert_same_in_space(read_volume(tmp_path, SPACING_MM), VOLUME)


def test_a_stack_of_frames_with_its_pixel_size_in_a_region(tmp_path):
    in_cm = {"PhysicalUnitsXDirection": 3, "PhysicalUnitsYDirection": 3}
    regions = [
        item(PhysicalUnitsXDirection=4, PhysicalDeltaX=0.01, PhysicalDeltaY=1),  # an ECG trace
        item(**in_cm, PhysicalDeltaX=0.04, PhysicalDeltaY=0.05),
    ]
    fields = {"SpacingBetweenSlices": 0.6, "SequenceOfUltrasoundRegions": regions}
    save(
        tmp_path / "a", uid.UltrasoundMultiFrameImageStorage, FRAMES[0], NumberOfFrames=12, **fields
    )
    like = Volume(FRAMES[0], np.diag([-0.4, -0.5, 0.6, 1]))
    assert_same_in_space(read_volume(tmp_path / "a"), like)


def test_white_as_zero_is_inverted(tmp_path):
    grey = {"PhotometricInterpretation": "MONOCHROME1"}
    write_series(tmp_path / "series", VOLUME.with_voxels(255 - FRAMES[0]), **grey)
    assert_same_in_space(read_volume(tmp_path / "series"), VOLUME)
    write_philips(
        tmp_path / "a", 255 - FRAMES, SPACING_MM, None, FrameTimeVector=[0, 40, 40], **grey
    )
    like = Volume(FRAMES[0], np.diag([*SPACING_MM, 1]))
    assert_is_the_sequence(read_recording(tmp_path / "a"), like)


def test_a_2d_clip_is_not_taken_for_a_volume(tmp_path):
    save(tmp_path / "a.dcm", uid.UltrasoundMultiFrameImageStorage, FRAMES[0], NumberOfFrames=12)
    with pytest.raises(InputError, match=r"2D image or clip.*QLAB"):
        read_recording(tmp_path / "a.dcm")


def test_arrays_need_a_spacing_and_then_match_a_nrrd(tmp_path):
    image = sitk.GetImageFromArray(FRAMES[0])
    image.SetSpacing(SPACING_MM)
    sitk.WriteImage(image, tmp_path / "a.nrrd")
    np.save(tmp_path / "a.npy", FRAMES[0].astype(">i2"))
    savemat(tmp_path / "a.mat", {"echo": FRAMES[0].T, "rate": 25})
    for name in ("a.npy", "a.mat"):
        assert_same_in_space(
            read_volume(tmp_path / name, SPACING_MM), read_volume(tmp_path / "a.nrrd")
        )
        with pytest.raises(InputError, match="--spacing"):
            read_volume(tmp_path / name)
    savemat(tmp_path / "a.mat", {"echo": FRAMES[0], "labels": FRAMES[1]})
    with pytest.raises(InputError, match="echo, labels"):
        read_volume(tmp_path / "a.mat", SPACING_MM)


def test_an_archive_or_a_broken_header_is_not_an_array(tmp_path):
    np.savez(tmp_path / "a.npz", FRAMES)
    np.save(path := tmp_path / "a.npy", FRAMES)
    for content in (path.read_bytes().replace(b"5)", b"5(", 1), (tmp_path / "a.npz").read_bytes()):
        path.write_bytes(content)
        with pytest.raises(InputError, match="damaged"):
            read_recording(path, SPACING_MM)


def test_a_nifti_without_units_has_no_spacing(tmp_path):
    sitk.WriteImage(sitk.GetImageFromArray(FRAMES[0]), path := tmp_path / "a.nii")
    patch(path, 123, b"\0")
    with pytest.raises(InputError, match="--spacing"):
        read_volume(path)


@pytest.mark.parametrize(("spacing_mm", "message"), [(0.055, "in cm"), (2, "too much to search")])
def test_an_implausible_spacing_is_named(spacing_mm, message):
    with pytest.raises(InputError, match=message):
        segment(Volume(np.ones((190,) * 3, np.uint8), np.diag([*[spacing_mm] * 3, 1])), "classic")


def test_series_in_two_folders_are_two_inputs_whatever_their_identifiers(tmp_path):
    for name in "ab":
        write_series(tmp_path / name, VOLUME)
    found = find_inputs([tmp_path / "a/IM0", tmp_path / "b/IM1"])
    assert [each.name for each in found.recordings] == ["IM0", "IM1"]


def test_in_a_folder_a_converted_volume_stands_for_its_source(tmp_path):
    write_philips(tmp_path / "a.dcm", FRAMES, SPACING_MM)
    for name in ("a.nrrd", "b.mat", "b.nii.gz", "c.npy"):
        (tmp_path / name).touch()
    chosen = [each.path.name for each in find_inputs([tmp_path]).recordings]
    assert chosen == ["a.nrrd", "b.nii.gz", "c.npy"]
