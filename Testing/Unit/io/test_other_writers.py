"""Random recordings, written by other libraries, read back as they were given."""

from uuid import uuid4

import nibabel
import nrrd
import numpy as np
import pytest
import SimpleITK as sitk
from dicom_files import write_enhanced, write_series
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from CatheterSegLib import InputError, Volume, read_recording, read_volume
from CatheterSegLib.io.coordinates import image_from_volume

TYPES = ("u1", "i1", "u2", "i2", "u4", "i4", "u8", "i8", "f4", "f8")
TO_LPS = np.array([-1, -1, 1])
VOXELS = np.arange(24, dtype=np.uint8).reshape(4, 3, 2)
AFFINE = np.diag([0.4, 0.5, 0.6, 1])
many = settings(max_examples=60, suppress_health_check=[HealthCheck.function_scoped_fixture])


@st.composite
def recordings(draw, types=TYPES, shears=(0, 0.002, 0.4)):
    """Frames, and a matrix that is tilted, of either hand, and at times sheared through k."""
    rng = np.random.default_rng(draw(st.integers(0, 10**6)))
    shape = draw(st.sampled_from([1, 2, 5])), *rng.integers(2, 7, 3)
    frames = rng.integers(0, 120, shape).astype(draw(st.sampled_from(types)))
    axes = np.diag(rng.uniform(0.2, 1.9, 3) * rng.choice([-1, 1], 3))
    axes[0, 2] = draw(st.sampled_from(shears))
    turn = Rotation.random(random_state=rng).as_matrix() if draw(st.booleans()) else np.eye(3)
    return frames, nibabel.affines.from_matvec(turn @ axes, rng.uniform(-200, 200, 3))


def assert_reads_as(path, frames, ijk_to_ras, times_s=None):
    recording = read_recording(path)
    assert np.array_equal([frame.voxels for frame in recording.frames], frames)
    assert np.allclose(recording.frames[0].ijk_to_ras, ijk_to_ras, atol=1e-3)
    if len(frames) > 1:
        assert recording.times_s == pytest.approx(times_s)


@many
@given(recordings(), st.data())
def test_nibabel(tmp_path, capfd, recording, data):
    frames, ijk_to_ras = recording

    def one_of(*choices):
        return data.draw(st.sampled_from(choices))

    kind = one_of(nibabel.Nifti1Image, nibabel.Nifti2Image, nibabel.Nifti1Pair, nibabel.Nifti2Pair)
    length, per_mm = one_of(("mm", 1), ("unknown", 1), ("meter", 1e-3), ("micron", 1e3))
    time, per_s = one_of(("sec", 1), ("msec", 1e3), ("usec", 1e6))
    affine = np.diag([per_mm] * 3 + [1]) @ ijk_to_ras
    image = kind(
        frames.T, affine, kind.header_class(endianness=one_of("<", ">")), dtype=frames.dtype
    )
    steps = ijk_to_ras[:3, :3]
    is_square = np.allclose(np.triu(steps.T @ steps, 1), 0)
    image.set_qform(affine, one_of(0, 1, 2))
    image.set_sform(affine, one_of(0, 1, 4) if is_square and image.header["qform_code"] else 2)
    image.header.set_xyzt_units(length, time)
    image.header["pixdim"][4], image.header["toffset"] = 0.04 * per_s, 2 * per_s
    image.header.extensions.append(nibabel.nifti1.Nifti1Extension("comment", b"An extension"))
    name = "a.hdr" if "Pair" in kind.__name__ else one_of("a.nii", "a.nii.gz")
    image.to_filename(path := tmp_path / name)
    assert_reads_as(path, frames, ijk_to_ras, 2 + 0.04 * np.arange(len(frames)))
    assert not capfd.readouterr().err


@pytest.mark.parametrize(
    ("sform", "qform", "pixdim"),
    [
        (AFFINE, None, [1, 1, 1]),
        (AFFINE, np.eye(4), [1, 1, 1]),
        (np.eye(4), None, [0.4, 0.5, 0.6]),
        (np.eye(4), AFFINE, [0.4, 0.5, 0.6]),
    ],
)
def test_a_niftis_spacing_is_taken_from_where_it_was_set(tmp_path, capfd, sform, qform, pixdim):
    image = nibabel.Nifti1Image(VOXELS.T, None)
    image.header.set_sform(sform, "scanner")
    image.header.set_qform(qform)
    image.header.set_zooms(pixdim)
    image.to_filename(tmp_path / "a.nii")
    assert_reads_as(tmp_path / "a.nii", [VOXELS], AFFINE)
    assert not capfd.readouterr().err


def test_a_nifti_with_two_spacings_names_both(tmp_path):
    image = nibabel.Nifti1Image(VOXELS.T, None)
    image.header.set_sform(AFFINE)
    image.header.set_zooms([0.8, 0.8, 0.8])
    image.to_filename(tmp_path / "a.nii")
    with pytest.raises(InputError, match=r"0.4 x 0.5 x 0.6 .* 0.8 x 0.8 x 0.8 .*--spacing"):
        read_volume(tmp_path / "a.nii")


@many
@given(
    recordings(),
    st.sampled_from(["raw", "ascii", "gzip", "bzip2"]),
    st.sampled_from(["a.nrrd", "a.nhdr"]),
    st.sampled_from("<>"),
    st.integers(0, 3),
    st.sampled_from([None, "list", "time"]),
)
def test_pynrrd(tmp_path, recording, encoding, name, order, axis, kind):
    frames, ijk_to_ras = recording

    def per_axis(of_frames, of_space):
        return [*of_space[:axis], of_frames, *of_space[axis:]]

    header = {
        "encoding": encoding,
        "space": "left-posterior-superior",
        "space directions": np.array(per_axis([np.nan] * 3, ijk_to_ras[:3, :3].T * TO_LPS)),
        "space origin": ijk_to_ras[:3, 3] * TO_LPS,
        "spacings": per_axis(40, [np.nan] * 3),
        "units": per_axis("ms", [""] * 3),
        **({"kinds": per_axis(kind, ["domain"] * 3)} if kind else {}),
    }
    array = np.moveaxis(frames.T, 3, axis).astype(frames.dtype.newbyteorder(order))
    nrrd.write(str(tmp_path / name), array, header, compression_level=1)
    assert_reads_as(tmp_path / name, frames, ijk_to_ras, 0.04 * np.arange(len(frames)))


@many
@given(
    recordings(shears=[0]),
    st.sampled_from(["a.nrrd", "a.nhdr", "a.nii", "a.nii.gz", "a.mha", "a.mhd"]),
    st.booleans(),
    st.booleans(),
)
def test_simpleitk(tmp_path, recording, name, is_compressed, as_vector):
    frames, ijk_to_ras = recording
    images = [image_from_volume(Volume(frame, ijk_to_ras)) for frame in frames]
    image = sitk.Compose(images) if as_vector else sitk.JoinSeries(images, 0, 0.04)
    sitk.WriteImage(image if len(images) > 1 else images[0], tmp_path / name, is_compressed)
    has_times = ".nii" in name and not as_vector
    times_s = 0.04 * np.arange(len(frames)) if has_times else None
    assert_reads_as(tmp_path / name, frames, ijk_to_ras, times_s)


@settings(many, max_examples=20)
@given(recordings(types=["u1", "u2"]), st.sampled_from(["enhanced", "trigger", "clock"]))
def test_pydicom(tmp_path, recording, kind):
    frames, ijk_to_ras = recording
    path, volume = tmp_path / uuid4().hex, Volume(frames[0], ijk_to_ras)
    if kind == "enhanced":
        write_enhanced(path, volume, frames)
    for index, frame in enumerate(frames if kind != "enhanced" else ()):
        time = (
            {"TriggerTime": 40 * index}
            if kind == "trigger"
            else {"AcquisitionTime": f"0930{0.04 * index:05.2f}"}
        )
        write_series(path, volume.with_voxels(frame), prefix=f"{9 - index}_", **time)
    if np.linalg.det(ijk_to_ras) < 0:  # DICOM has no order of slices, so they come right-handed
        frames, volume = frames[:, ::-1], volume.reorder([0, 1, 2], [True, False, False])
    assert_reads_as(path, frames, volume.ijk_to_ras, 0.04 * np.arange(len(frames)))
