"""Files that are damaged, or that claim more than they hold."""

import bz2
import gzip
import json
import struct
import tracemalloc
from contextlib import suppress
from types import SimpleNamespace
from zipfile import ZIP_DEFLATED, ZipFile

import numpy as np
import pytest
from dicom_files import write_enhanced, write_philips
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from image_files import patch, write_4d, write_sequence
from pydicom import uid
from scipy.io import savemat

from CatheterSegLib import CatheterSegError, InputError, ModelError, Volume, read_recording
from CatheterSegLib.io import models
from CatheterSegLib.io.labels import LabelFile, Legend
from CatheterSegLib.io.markups import read_curves, write_curves
from CatheterSegLib.io.segmentations import write_segmentation
from CatheterSegLib.io.stored import StoredVoxels
from CatheterSegLib.methods.registry import find_method

FRAMES = np.random.default_rng(0).integers(0, 16, (3, 12, 7, 5), np.uint8)
SPACING_MM = (0.4, 0.5, 0.6)
VOLUME = Volume(FRAMES[0], np.diag([*SPACING_MM, 1]))
CLASSIC_MODEL = find_method("classic").shipped_model


def all_voxels(path):
    return np.array([frame.voxels for frame in read_recording(path, SPACING_MM).frames])


def with_a_fixture(max_examples):
    checks = [HealthCheck.function_scoped_fixture]
    return settings(max_examples=max_examples, suppress_health_check=checks)


WRITERS_AND_READERS = {
    "a.dcm": (lambda path: write_philips(path, FRAMES, SPACING_MM), all_voxels),
    "enhanced": (lambda path: write_enhanced(path, VOLUME, FRAMES[:1]), all_voxels),
    "a.nrrd": (lambda path: write_sequence(path, VOLUME, FRAMES), all_voxels),
    "a.nii": (lambda path: write_4d(path, VOLUME, FRAMES[:2, :2, :2]), all_voxels),
    "a.mrk.json": (lambda path: write_curves([np.eye(3) * 5], path), read_curves),
    "a.npz": (lambda path: path.write_bytes(CLASSIC_MODEL.read_bytes()), models.read_model),
}


@pytest.mark.parametrize("name", WRITERS_AND_READERS)
@with_a_fixture(40)
@given(st.lists(st.tuples(st.floats(0, 0.999), st.integers(0, 255)), min_size=1, max_size=4))
def test_damage_never_escapes_as_a_traceback(tmp_path, name, changes):
    write, read = WRITERS_AND_READERS[name]
    write(path := tmp_path / name)
    for place, byte in changes:
        patch(path, int(place * path.stat().st_size), bytes([byte]))
    with suppress(CatheterSegError):
        assert read(path) is not None


@pytest.mark.parametrize("name", ["a.nrrd", "a.nii.gz", "a.mha"])
@with_a_fixture(15)
@given(st.integers(1, 300), st.integers(0, 7))
def test_a_flipped_bit_in_packed_voxels_never_gives_other_voxels(tmp_path, name, from_end, bit):
    write_4d(path := tmp_path / name, VOLUME, FRAMES, compressed=True)
    content = path.read_bytes()
    patch(path, len(content) - from_end, bytes([content[-from_end] ^ 1 << bit]))
    with suppress(InputError):
        assert np.array_equal(all_voxels(path), FRAMES)


def claim_in_nrrd(path, side):
    header = f"NRRD0004\ntype: uchar\ndimension: 3\nsizes: {side} {side} {side}\nencoding: gzip\n\n"
    path.write_bytes(header.encode() + gzip.compress(bytes(1000)))


def claim_in_encoding(encoding, content):
    def claim(path, side):
        claim_in_nrrd(path, side)
        header = path.read_bytes().partition(b"gzip")[0]
        path.write_bytes(header + f"{encoding}\n\n".encode() + content)
        path.with_name("part").write_bytes(content)

    return claim


def claim_in_metaimage_text(path, side):
    header = f"NDims = 3\nDimSize = {side} {side} {side}\nElementType = MET_DOUBLE\n"
    path.write_text(header + "BinaryData = False\nElementDataFile = LOCAL\n1 2 3")


def claim_in_nifti(path, side):
    write_4d(path, VOLUME, FRAMES)
    patch(path, 42, struct.pack("<3h", side, side, side))


def claim_in_philips(path, side):
    write_philips(path, FRAMES, SPACING_MM)
    patch(path, path.read_bytes().index(b"UL\4\0\x0c") + 4, struct.pack("<I", side**3 // 35))


def claim_in_matlab(path, side):
    savemat(path, {"echo": FRAMES[0]})
    patch(path, 160, struct.pack("<3i", side, side, side))


@pytest.mark.parametrize(
    ("side", "message"), [(4000, "The limits are"), (700, "damaged|cut short")]
)
@pytest.mark.parametrize(
    ("name", "claim", "read"),
    [
        ("a.nrrd", claim_in_nrrd, all_voxels),
        ("a.seg.nrrd", claim_in_nrrd, lambda path: LabelFile(path, Legend())),
        ("a.nrrd", claim_in_encoding("ascii", b"1 2 3"), all_voxels),
        ("a.nrrd", claim_in_encoding("hex", b"0a0b"), all_voxels),
        ("a.nrrd", claim_in_encoding("bzip2", bz2.compress(bytes(1000))), all_voxels),
        ("a.nhdr", claim_in_encoding("raw\ndata file: LIST\npart\npart", b"123"), all_voxels),
        ("a.mha", claim_in_metaimage_text, all_voxels),
        ("a.nii", claim_in_nifti, all_voxels),
        ("a.dcm", claim_in_philips, all_voxels),
        ("a.mat", claim_in_matlab, all_voxels),
    ],
)
def test_a_false_claim_is_refused_before_allocation(tmp_path, name, claim, read, side, message):
    claim(tmp_path / name, side)
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match=message):
            read(tmp_path / name)
        assert tracemalloc.get_traced_memory()[1] < 30e6
    finally:
        tracemalloc.stop()


def test_a_damaged_field_of_a_nrrd_is_not_left_at_its_default(tmp_path):
    write_sequence(path := tmp_path / "a.nrrd", VOLUME, FRAMES)
    path.write_bytes(path.read_bytes().replace(b"space origin", b"space orXgin"))
    with pytest.raises(InputError, match="damaged"):
        all_voxels(path)


def test_dicom_that_cannot_be_sized_before_it_is_unpacked_is_refused(tmp_path):
    write_philips(tmp_path / "a", FRAMES, SPACING_MM, syntax=uid.DeflatedExplicitVRLittleEndian)
    with pytest.raises(InputError, match="deflated"):
        read_recording(tmp_path / "a")


def test_a_model_that_unpacks_to_too_much_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(models, "MAX_BYTES", 10**6)
    with ZipFile(tmp_path / "a.npz", "w", ZIP_DEFLATED) as archive:
        archive.writestr("weights.npy", bytes(10**6 + 1))
    with pytest.raises(ModelError, match="claims more"):
        models.read_model(tmp_path / "a.npz")


def test_a_model_whose_array_header_is_cut_off_is_damaged(tmp_path):
    with ZipFile(tmp_path / "a.npz", "w") as archive:
        archive.writestr("weights.npy", b"\x93NUMPY\1\0\x0b\0{'shape': (")
    with pytest.raises(ModelError, match="damaged"):
        models.read_model(tmp_path / "a.npz")


@pytest.mark.parametrize("change", [{"arrays": {"a": np.full(3, np.nan)}}, {"voxel_mm": 1000.0}])
def test_a_model_with_senseless_numbers_is_damaged(tmp_path, change):
    fields = vars(models.read_model(CLASSIC_MODEL)) | change
    models.write_model(SimpleNamespace(**fields), tmp_path / "a.npz")
    with pytest.raises(ModelError, match="damaged"):
        models.read_model(tmp_path / "a.npz")


def test_running_out_of_memory_names_the_file(tmp_path, monkeypatch):
    write_segmentation(VOLUME, [1], path := tmp_path / "a.seg.nrrd")
    monkeypatch.setattr(StoredVoxels, "block", lambda *_: bytearray(2**62))
    for read in (all_voxels, lambda path: LabelFile(path, Legend())):
        with pytest.raises(InputError, match=r"a\.seg\.nrrd needs more memory"):
            read(path)


def test_a_label_file_may_have_fields_in_another_encoding(tmp_path):
    write_segmentation(VOLUME, [1], path := tmp_path / "a.seg.nrrd")
    path.write_bytes(path.read_bytes().replace(b"\n\n", b"\nop\xe9rateur:=1\n\n", 1))
    assert len(LabelFile(path, Legend()).instruments) == 1


def test_a_matlab_array_of_no_known_class_is_damaged(tmp_path):
    savemat(path := tmp_path / "a.mat", {"echo": FRAMES[0]})
    patch(path, 144, b"\x63")
    with pytest.raises(InputError, match="damaged"):
        all_voxels(path)


def read_curve(folder, *points, **fields):
    points = [each if isinstance(each, dict) else {"position": each} for each in points]
    markup = {"type": "Curve", "controlPoints": points, **fields}
    (folder / "a.mrk.json").write_text(json.dumps({"markups": [markup]}))
    return read_curves(folder / "a.mrk.json")[0].tolist()


def test_a_curves_units_and_unplaced_points_are_heeded(tmp_path):
    unplaced = {"position": [0, 0, 0], "positionStatus": "undefined"}
    assert read_curve(tmp_path, [1, 2, 3], unplaced, coordinateSystem="RAS") == [[1, 2, 3]]
    assert read_curve(tmp_path, [1000, 0, 0], coordinateUnits="um") == [[-1, 0, 0]]


@pytest.mark.parametrize(
    ("position", "fields"),
    [
        ([1], {}),
        (7, {}),
        ([1, 2, None], {}),
        ([1, 2, 1e12], {}),
        ([1, 2, 10**400], {}),
        ([1, 2, 3], {"coordinateSystem": "IJK"}),
    ],
)
def test_a_curve_that_cannot_be_placed_is_refused(tmp_path, position, fields):
    with pytest.raises(InputError, match=r"a\.mrk\.json"):
        read_curve(tmp_path, position, position, position, **fields)
