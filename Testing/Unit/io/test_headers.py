"""NRRD, NIfTI and MetaImage as other programs write them."""

import bz2
import gzip
import os
import struct
import sys

import numpy as np
import pytest
import SimpleITK as sitk
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from image_files import patch, write_4d, write_sequence

from CatheterSegLib import InputError, Volume, read_recording, read_volume
from CatheterSegLib.io.coordinates import image_from_volume
from CatheterSegLib.io.volumes import write_volume

FRAMES = np.arange(3 * 24, dtype=np.uint8).reshape(3, 4, 3, 2)
VOLUME = Volume(FRAMES[0], np.diag([0.4, 0.5, 0.6, 1]))
NIFTI_STEPS, NIFTI_UNITS, NIFTI_SFORM_CODE = 80, 123, 254
NRRD = "NRRD0004\ntype: uchar\ndimension: 3\nsizes: 2 3 4\nencoding: raw\n{}\n\n"
METAIMAGE = "NDims = 3\nDimSize = 2 3 4\n{}\nElementType = MET_UCHAR\nElementDataFile = LOCAL\n"


def written(path, header):
    path.write_bytes(header.encode() + FRAMES[0].tobytes())
    return path


@settings(max_examples=60, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.sampled_from(["a.nrrd", "a.nhdr", "a.nii", "a.nii.gz", "a.mha", "a.mhd"]),
    st.sampled_from(["u1", "i1", "u2", "i2", "u4", "i4", "u8", "i8", "f4", "f8"]),
    st.tuples(st.integers(2, 5), *[st.integers(2, 6)] * 3),
    st.booleans(),
)
def test_frames_read_back_in_any_order(tmp_path, name, dtype, shape, compressed):
    rng = np.random.default_rng(shape)
    frames = rng.integers(-100, 100, shape).astype(dtype)
    write_4d(tmp_path / name, VOLUME, frames, compressed=compressed)
    recording = read_recording(tmp_path / name)
    for index in rng.permutation(len(frames)):
        frame = recording.frames[index]
        assert frame.voxels.dtype == dtype
        assert np.array_equal(frame.voxels, frames[index])
        assert np.allclose(frame.ijk_to_ras, VOLUME.ijk_to_ras)


@pytest.mark.parametrize("name", ["a.nrrd", "a.nii", "a.nii.gz", "a.mha"])
def test_what_is_no_number_does_not_become_0_db(tmp_path, name):
    decibels = np.resize(np.float32([-30, np.nan, -np.inf]), (4, 3, 2))
    write_volume(VOLUME.with_voxels(decibels), tmp_path / name)
    assert np.array_equal(read_volume(tmp_path / name).voxels, decibels, equal_nan=True)


def test_a_zipped_nifti_is_not_taken_for_its_neighbour(tmp_path):
    for name, voxels in zip(("a.nii", "a.nii.gz"), FRAMES, strict=False):
        write_volume(VOLUME.with_voxels(voxels), tmp_path / name)
    assert np.array_equal(read_volume(tmp_path / "a.nii.gz").voxels, FRAMES[1])


def test_a_big_endian_nifti_with_a_scale(tmp_path):
    (path := tmp_path / "a.nii").write_bytes(bytes(352) + FRAMES[0].astype(">i2").tobytes())
    patch(path, 0, struct.pack(">i36x8h14x2h", 348, 3, 2, 3, 4, 1, 1, 1, 1, 4, 16))
    patch(path, NIFTI_STEPS, struct.pack(">3f16x3f", 0.4, 0.5, 0.6, 352, 0.5, -60))
    patch(path, 344, b"n+1")
    assert np.array_equal(read_volume(path).voxels, FRAMES[0] * 0.5 - 60)


@pytest.mark.parametrize(
    ("name", "header"),
    [
        ("a.nrrd", NRRD.format("spacings: 2 2 2\nendian: big").replace("uchar", "short")),
        ("a.mha", METAIMAGE.format("ElementSize = 2 2 2\nElementByteOrderMSB = True")),
    ],
)
def test_big_endian_voxels_under_a_header_from_windows(tmp_path, name, header):
    text = header.replace("UCHAR", "SHORT").replace("\n", "\r\n")
    (tmp_path / name).write_bytes(text.encode() + FRAMES[0].astype(">i2").tobytes())
    assert np.array_equal(read_volume(tmp_path / name).voxels, FRAMES[0])


def test_voxels_as_text_and_in_several_gzip_streams(tmp_path):
    text = NRRD.format("spacings: 2 2 2").replace("raw", "ascii") + " ".join(map(str, range(24)))
    (path := tmp_path / "a.nrrd").write_text(text)
    assert np.array_equal(read_volume(path).voxels, FRAMES[0])
    write_sequence(
        path, VOLUME, FRAMES, pack=lambda b: gzip.compress(b[:30]) + gzip.compress(b[30:])
    )
    assert np.array_equal([each.voxels for each in read_recording(path).frames], FRAMES)


@pytest.mark.parametrize(("unit", "step_s"), [(8, 0.04), (16, 4e-5), (0, None), (32, None)])
def test_a_niftis_fourth_axis_is_time_only_in_a_unit_of_time(tmp_path, unit, step_s):
    write_4d(path := tmp_path / "a.nii", VOLUME, FRAMES)
    patch(path, NIFTI_UNITS, bytes([2 + unit]))
    times_s = read_recording(path).times_s
    assert (times_s and times_s[1]) == pytest.approx(step_s)


def test_a_nrrd_that_says_it_is_in_cm_is_converted(tmp_path):
    place = 'space: RAS\nspace units: "cm" "cm" "cm"\nspace origin: (1,2,3)\n'
    header = NRRD.format(place + "space directions: (0.04,0,0) (0,0.05,0) (0,0,0.06)")
    volume = read_volume(written(tmp_path / "a.nrrd", header))
    assert np.allclose(volume.to_ras([1, 1, 1]), [10.4, 20.5, 30.6])


def test_one_unknown_side_of_a_voxel_is_not_taken_for_1_mm(tmp_path):
    written(tmp_path / "a.nrrd", NRRD.format("spacings: 0.5 0.5 nan"))
    write_volume(VOLUME, tmp_path / "a.nii")
    patch(tmp_path / "a.nii", NIFTI_STEPS + 8, bytes(4))
    patch(tmp_path / "a.nii", NIFTI_SFORM_CODE, bytes(2))
    written(tmp_path / "a.mha", METAIMAGE.format("ElementSpacing = 0.5 0.5 0"))
    stack = sitk.GetImageFromArray(FRAMES[0], isVector=False)
    stack.SetSpacing((0.5, 0.5, 0.5))
    sitk.WriteImage(stack, tmp_path / "a.tif")
    for name in ("a.nrrd", "a.nii", "a.mha", "a.tif"):
        with pytest.raises(InputError, match="--spacing"):
            read_volume(tmp_path / name)


@pytest.mark.parametrize(
    ("name", "header"),
    [
        ("a.nrrd", NRRD.format("spacings: 0.5 0.5 0.2\nkinds: domain domain time")),
        ("a.nrrd", NRRD.format("spacings: 0.5 0.5 nan\nkinds: domain domain list")),
        ("a.mha", METAIMAGE.format("Seq_Frame0000_Timestamp = 0\nSeq_Frame0001_Timestamp = 1")),
    ],
)
def test_a_clip_is_not_taken_for_a_volume(tmp_path, name, header):
    with pytest.raises(InputError, match="clip of 2D images"):
        read_volume(written(tmp_path / name, header))


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere, every name is Unicode")
def test_a_name_in_another_encoding_does_not_end_the_process(tmp_path):
    name = os.fsdecode("écho".encode("latin-1"))
    with pytest.raises(InputError, match="Rename"):
        read_volume(written(tmp_path / f"{name}.vtk", METAIMAGE.format("")))
    with pytest.raises(InputError, match="Rename"):
        write_volume(VOLUME, tmp_path / name / "a.nrrd")


@pytest.mark.parametrize(
    "lines",
    [
        "Kinds = domain domain list",
        "Kinds = domain domain domain\nSeq_Frame0000_ImageToReferenceTransform = 1 0 0 0",
    ],
)
def test_a_volume_that_plus_reconstructed_is_no_clip(tmp_path, lines):
    header = METAIMAGE.format(f"ElementSpacing = 0.5 0.5 0.5\n{lines}")
    assert np.array_equal(read_volume(written(tmp_path / "a.mha", header)).voxels, FRAMES[0])


@pytest.mark.parametrize(
    "lines",
    [
        "spacings: 0.4 0.5 0.6",
        "# a comment: with a colon\nSpacings: 4e-1 .5 +0.6\nnote:=sizes: 9 9 9",
        'spacings: 0.04 500 0.0006\nunits: "cm" "microns" "metres"',
        "spacings: 0.4 0.5 0.6\nvendor:gain:=3\nsizes:raw:=9 9 9\ncontent: a:=b",
        "axis mins: -0.2 -0.25 -0.3\naxis maxs: 0.6 1.25 2.1",
        "axismins: 0 0 0\naxismaxs: 0.4 1 1.8\ncenterings: node node node",
        "space: LPS\nspace directions: ( 0.4, 0, 0 ) (0,0.5,0)\t(0,0,0.6)",
        "space: left-anterior-superior\nspacedirections: (0.4,0,0) (0,-0.5,0) (0,0,0.6)",
        "space: Right-Anterior-Superior\nspace directions: (-0.4,0,0) (0,-0.5,0) (0,0,0.6)",
        "space: 3D-right-handed\nspace directions: (0.4,0,0) (0,0.5,0) (0,0,0.6)",
        "space dimension: 3\nspace directions: (0.4,0,0) (0,0.5,0) (0,0,0.6)\nkinds: ??? ??? list",
    ],
)
def test_every_way_to_place_a_nrrd(tmp_path, lines):
    volume = read_volume(written(tmp_path / "a.nrrd", NRRD.format(lines)))
    assert np.allclose(volume.ijk_to_ras, np.diag([-0.4, -0.5, 0.6, 1]))


@pytest.mark.parametrize(
    ("name", "dtype"),
    [
        *[("signed char", "i1"), ("unsigned char", "u1"), ("signed short int", "i2")],
        *[("uint16_t", "u2"), ("signed int", "i4"), ("unsigned int", "u4"), ("long long", "i8")],
        *[("unsigned long long int", "u8"), ("float", "f4"), ("DOUBLE", "f8")],
    ],
)
def test_every_name_of_a_nrrds_type(tmp_path, name, dtype):
    header = NRRD.format("spacings: 2 2 2\nendian: little").replace("uchar", name)
    (tmp_path / "a.nrrd").write_bytes(header.encode() + FRAMES[0].astype(dtype).tobytes())
    voxels = read_volume(tmp_path / "a.nrrd").voxels
    assert voxels.dtype == dtype
    assert np.array_equal(voxels, FRAMES[0])


BYTES = FRAMES[0].tobytes()
SLICES = {f"s{k:02}.raw": plane.tobytes() for k, plane in enumerate(FRAMES[0])}
NAMES = "\n".join(SLICES)


@pytest.mark.parametrize(
    ("lines", "files"),
    [
        ("encoding: hex\ndata file: v", {"v": BYTES.hex(" ", 5).encode()}),
        ("encoding: txt\ndata file: v", {"v": str(list(BYTES))[1:-1].encode()}),
        ("encoding: bz2\nbyte skip: 2\ndata file: v", {"v": bz2.compress(b"ab" + BYTES)}),
        ("encoding: gz\nbyte skip: 2\ndata file: v", {"v": gzip.compress(b"ab" + BYTES)}),
        ("encoding: raw\nline skip: 2\nbyte skip: 1\ndatafile: a v", {"a v": b"a\nb\nc" + BYTES}),
        ("encoding: raw\nbyte skip: -1\ndata file: v", {"v": b"abc" + BYTES}),
        ("encoding: raw\ndata file: s%02d.raw 0 3 1 2", SLICES),
        (f"encoding: raw\ndata file: LIST\n{NAMES}", SLICES),
        ("HeaderSize = 3\nElementDataFile = v", {"v": b"abc" + BYTES + b"d"}),
        ("HeaderSize = -1\nElementDataFile = v", {"v": b"abc" + BYTES}),
        ("BinaryData = False\nElementDataFile = v", {"v": " ".join(map(str, BYTES)).encode()}),
        ("ElementDataFile = s%02d.raw 0 3 1", SLICES),
        (f"ElementDataFile = LIST 2D\n{NAMES}", SLICES),
    ],
)
def test_every_way_to_store_voxels_apart(tmp_path, lines, files):
    name, start = "a.nhdr", "NRRD0005\ntype: uchar\ndimension: 3\nsizes: 2 3 4"
    if "Element" in lines:
        name, start = "a.mhd", "NDims = 3\nDimSize = 2 3 4\nElementType = MET_UCHAR"
    (path := tmp_path / name).write_text(f"{start}\n{lines}\n")
    with pytest.raises(InputError, match="names for its voxels is missing"):
        read_volume(path, (2, 2, 2))
    for data_name, content in files.items():
        (tmp_path / data_name).write_bytes(content)
    assert np.array_equal(read_volume(path, (2, 2, 2)).voxels, FRAMES[0])


PLACED = "space: LPS\nspace directions: (2,0,0) (0,2,0) (0,0,2) none\n"


@pytest.mark.parametrize(
    ("lines", "times_s"),
    [
        (PLACED.strip(), None),
        ("spacings: 2 2 2 40\nkinds: domain domain domain time", None),
        ('spacings: 2 2 2 40\nunits: "mm" "mm" "mm" "msec"', [0, 0.04, 0.08]),
        (PLACED + 'spacings: nan nan nan 0.5\nunits: "" "" "" "seconds"', [0, 0.5, 1]),
        (
            'space: RAST\nspace units: "mm" "mm" "mm" "ms"\nspace origin: (0,0,0,10)\n'
            "space directions: (2,0,0,0) (0,2,0,0) (0,0,2,0) (0,0,0,40)",
            [0.01, 0.05, 0.09],
        ),
        (
            PLACED + "MultiVolume.FrameLabels:=0,30,90\n"
            "MultiVolume.FrameIdentifyingDICOMTagUnits:=ms",
            [0, 0.03, 0.09],
        ),
        (
            PLACED + "\n".join(f"Seq_Frame000{n}_Timestamp:={n}.5" for n in range(3)),
            [0.5, 1.5, 2.5],
        ),
    ],
)
def test_every_way_to_time_a_nrrd(tmp_path, lines, times_s):
    header = NRRD.format(lines).replace(
        "dimension: 3\nsizes: 2 3 4", "dimension: 4\nsizes: 2 3 4 3"
    )
    (tmp_path / "a.nrrd").write_bytes(header.encode() + FRAMES.tobytes())
    recording = read_recording(tmp_path / "a.nrrd")
    assert np.array_equal([frame.voxels for frame in recording.frames], FRAMES)
    assert recording.times_s == pytest.approx(times_s)


@pytest.mark.parametrize("suffix", [".nrrd", ".mha", ".nii"])
@pytest.mark.parametrize("count", [3, 4])
def test_frames_saved_as_a_vector_are_told_from_colour_by_their_name(tmp_path, suffix, count):
    frames = np.array([FRAMES[0] + n for n in range(count)])
    image = sitk.Compose([image_from_volume(VOLUME.with_voxels(frame)) for frame in frames])
    sitk.WriteImage(image, path := tmp_path / f"a{suffix}")
    with pytest.raises(InputError, match=r"colour.*If .* frames, put \.seq"):
        read_recording(path)
    recording = read_recording(path.rename(tmp_path / f"a.seq{suffix}"))
    assert np.array_equal([frame.voxels for frame in recording.frames], frames)


@pytest.mark.parametrize(
    ("name", "header"),
    [
        ("a.mha", METAIMAGE.format("ElementSpacing = 0.2 0.2 1\nKinds = domain domain list")),
        (
            "a.nrrd",
            NRRD.format("kinds: space space list\nspace directions: (.2,0,0) (0,.2,0) (0,0,1)"),
        ),
    ],
)
def test_a_list_of_images_one_apart_is_not_taken_for_slices_of_1_mm(tmp_path, name, header):
    with pytest.raises(InputError, match="--spacing"):
        read_volume(written(tmp_path / name, header))


@pytest.mark.parametrize(
    "lines",
    [
        "ElementSpacing = .4 .5 .6\nOffset = 1 2 3\nTransformMatrix = 0 1 0 -1 0 0 0 0 1",
        "ElementSize: .4 .5 .6\nPosition = 1 2 3\nOrientation = 0 1 0 -1 0 0 0 0 1",
        "ElementSpacing=.04 -.05 .06\nOrigin=.1 .2 .3\nRotation=0 1 0 1 0 0 0 0 1\n"
        "DistanceUnits=cm",
    ],
)
def test_every_way_to_place_a_metaimage(tmp_path, lines):
    volume = read_volume(written(tmp_path / "a.mha", METAIMAGE.format(lines)))
    assert np.allclose(volume.to_ras([1, 1, 1]), [-0.5, -2.4, 3.6])


def test_a_damaged_metaimage_prints_nothing(tmp_path, capfd):
    with pytest.raises(InputError, match="damaged"):
        read_volume(written(tmp_path / "a.mha", METAIMAGE.format("ElementSpacing = .4 .5")))
    assert not capfd.readouterr().err
