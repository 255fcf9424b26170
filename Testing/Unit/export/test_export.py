"""Each format is read back by a library other than the one that wrote it."""

import gzip
import json
import re
import sys
from dataclasses import replace
from pathlib import Path

import nibabel
import numpy as np
import pydicom
import pytest
import SimpleITK as sitk
import tubes
from case_folders import read_table, tube_case, write_cases, write_loop

from CatheterSegLib import Volume
from CatheterSegLib.cli import main
from CatheterSegLib.core.case import Case
from CatheterSegLib.core.curves import distances_mm, length_mm
from CatheterSegLib.dataset import read_dataset
from CatheterSegLib.io.cases import write_case
from CatheterSegLib.io.markups import MarkupsFile, write_curves

LINES = (tubes.arc(), tubes.FAINT_LINE)
VOLUME = tubes.echo(LINES[0])
MASK = (VOLUME.voxels == 220) + np.uint8(2) * (VOLUME.voxels == 120)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Two instruments in decibels, an empty case, and a loop with curves alone."""
    folder = tmp_path_factory.mktemp("cases")
    in_db = VOLUME.with_voxels(VOLUME.voxels / np.float32(4) - 60)
    write_case(Case(in_db, MASK, LINES, frozenset({1})), folder, "two")
    write_case(Case(tubes.echo(faint=None, seed=7), None, ()), folder, "none")
    write_loop([tube_case(n).volume for n in (2, 3)], folder / "beat.nrrd")
    for frame in (0, 1):
        write_curves([tubes.arc(2 + frame)], folder / f"beat/frame_000{frame}.mrk.json")
    (folder / "groups.csv").write_text("case,patient\ntwo,Doe\nnone,Doe\nbeat,Roe Jr")
    for name, old, new in (
        ("two.nrrd", b"\n\n", b"\n0010|0010:=Doe^Jane\n\n"),
        ("two.mrk.json", b"Instrument 1", b"Doe^Jane catheter"),
    ):
        (folder / name).write_bytes((folder / name).read_bytes().replace(old, new, 1))
    return folder


def export(folder, out, kind):
    return main(["export", str(folder), "-o", str(out), "--format", kind])


def assert_is_mask(points_ras, mask):
    found_kji = VOLUME.to_kji(points_ras)
    assert np.allclose(found_kji, found_kji.round(), atol=0.01)
    assert sorted(found_kji.round().tolist()) == np.argwhere(mask).tolist()


def nifti_points_ras(path, label):
    image = nibabel.load(path)
    return nibabel.affines.apply_affine(image.affine, np.argwhere(image.get_fdata() == label))


def test_nifti_keeps_each_instrument_in_its_place(folder, tmp_path):
    assert export(folder, tmp_path, "nifti") == 0
    for label in (1, 2):
        assert_is_mask(nifti_points_ras(tmp_path / "labels/two.nii.gz", label), label == MASK)
    assert_is_mask(nifti_points_ras(tmp_path / "images/two.nii.gz", -5), MASK == 1)
    drawn_ras = nifti_points_ras(tmp_path / "labels/beat_frame_0001.nii.gz", 1)
    assert 1 < distances_mm(drawn_ras, tubes.arc(3)).max() < 3
    curves = MarkupsFile(tmp_path / "curves/two.mrk.json").curves
    assert [curve.tip_is_out_of_view for curve in curves] == [False, True]


def test_nnunets_layout_reads_back_and_its_folds_keep_a_recording_whole(folder, tmp_path):
    assert export(folder, tmp_path, "nnunet") == 0
    assert_is_mask(nifti_points_ras(tmp_path / "labelsTr/two.nii.gz", 1), MASK)
    assert json.loads((tmp_path / "dataset.json").read_bytes())["numTraining"] == 4
    assert [case.has_instrument for case in read_dataset(tmp_path)] == [True, True, False, True]
    held_out = [fold["val"] for fold in json.loads((tmp_path / "splits_final.json").read_bytes())]
    assert sorted(held_out) == [["beat_frame_0000", "beat_frame_0001"], ["none", "two"]]


def test_dicom_seg_has_the_same_voxels_in_the_same_place(folder, tmp_path):
    assert export(folder, tmp_path, "dicom-seg") == 0
    seg = pydicom.dcmread(tmp_path / "two/seg.dcm")
    (shared,) = seg.SharedFunctionalGroupsSequence
    across, down = np.reshape(shared.PlaneOrientationSequence[0].ImageOrientationPatient, (2, 3))
    steps_lps = np.array([down, across]) * np.c_[shared.PixelMeasuresSequence[0].PixelSpacing]
    points_lps = {1: [], 2: []}
    for frame, pixels in zip(seg.PerFrameFunctionalGroupsSequence, seg.pixel_array, strict=True):
        corner_lps = np.array(frame.PlanePositionSequence[0].ImagePositionPatient)
        label = frame.SegmentIdentificationSequence[0].ReferencedSegmentNumber
        points_lps[label] += list(corner_lps + np.argwhere(pixels) @ steps_lps)
    for label, points in points_lps.items():
        assert_is_mask(np.multiply(points, [-1, -1, 1]), label == MASK)
    assert seg.SegmentSequence[1].SegmentedPropertyTypeCodeSequence[0].CodeValue == "19923001"
    assert not pydicom.dcmread(tmp_path / "none/seg.dcm").pixel_array.any()

    image = sitk.ReadImage(str(tmp_path / "two/image.dcm"))
    (source,) = seg.ReferencedSeriesSequence[0].ReferencedInstanceSequence
    assert source.ReferencedSOPInstanceUID == image.GetMetaData("0008|0018").strip("\0 ")
    brightest_ijk = np.argwhere(np.isclose(sitk.GetArrayFromImage(image), -5, atol=0.01))[:, ::-1]
    points = [image.TransformIndexToPhysicalPoint(index) for index in brightest_ijk.tolist()]
    assert_is_mask(np.multiply(points, [-1, -1, 1]), MASK == 1)


@pytest.mark.parametrize("kind", ["nnunet", "nifti", "dicom-seg"])
def test_no_patient_field_is_exported(folder, tmp_path, kind):
    assert export(folder, tmp_path, kind) == 0
    for path in filter(Path.is_file, tmp_path.rglob("*")):
        content = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
        assert not re.search(rb"doe\^jane|roe jr", content, re.IGNORECASE)
    groups = [row["group"] for row in read_table(tmp_path / "groups.csv")]
    assert groups == ["group_0001"] * 2 + ["group_0002"] * 2


def test_what_cannot_be_exported_is_refused_and_nothing_is_replaced(tmp_path, capsys, monkeypatch):
    cases, out = write_cases(tmp_path / "cases", ["a b", "a_b"]), tmp_path / "out"
    sheared = Volume(VOLUME.voxels, VOLUME.ijk_to_ras + np.diag([0.2, 0, 0, 0]))
    write_case(
        replace(tube_case(0), volume=sheared, centrelines_ras=None), tmp_path / "sheared", "a"
    )
    monkeypatch.setitem(sys.modules, "highdicom", None)
    for arguments, message in (
        ((cases, cases, "nifti"), "is not empty"),
        ((cases, out, "nifti"), "would be exported as 'a_b'"),
        ((tmp_path / "sheared", out, "nnunet"), "sheared grid"),
        ((cases, out, "dicom-seg"), "needs highdicom"),
    ):
        assert export(*arguments) == 2
        assert message in capsys.readouterr().err
    assert not out.exists()


@pytest.mark.parametrize("kind", ["nifti", "nnunet", "dicom-seg"])
def test_a_bridged_instruments_mask_is_not_exported(tmp_path, kind):
    bridged = Case(VOLUME, MASK, LINES, unseen_mm={0: ((0.0, length_mm(LINES[0])),)})
    write_case(bridged, tmp_path / "cases", "a")
    assert export(tmp_path / "cases", tmp_path / "out", kind) == 0
    if kind == "dicom-seg":
        count = np.count_nonzero(pydicom.dcmread(tmp_path / "out/a/seg.dcm").pixel_array)
    else:
        count = np.count_nonzero(nibabel.load(*tmp_path.glob("out/labels*/a.nii.gz")).dataobj)
    assert count == np.count_nonzero(MASK == 2)
