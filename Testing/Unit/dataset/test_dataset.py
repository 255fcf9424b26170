import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import SimpleITK as sitk
from case_folders import tube_case, write_cases

from CatheterSegLib import InputError, Volume
from CatheterSegLib.dataset import read_dataset
from CatheterSegLib.dataset.splits import folds, hold_out
from CatheterSegLib.io.cases import CaseFiles, write_case
from CatheterSegLib.io.coordinates import image_from_volume
from CatheterSegLib.io.markups import write_curves
from CatheterSegLib.io.volumes import write_volume

CASE = tube_case(0)
MASK = CASE.volume.with_voxels(CASE.mask)
WALL = np.zeros_like(CASE.mask)
WALL[:9, 10:30, 20:50] = 1  # overlaps the tube


def write_layers(path, layers, grid=MASK):
    """As Slicer saves segments that overlap. `layers` maps a segment's name to its voxels."""
    image = sitk.Compose([image_from_volume(grid.with_voxels(each)) for each in layers.values()])
    for index, name in enumerate(layers):
        for key, value in {"ID": index, "Name": name, "LabelValue": 1, "Layer": index}.items():
            image.SetMetaData(f"Segment{index}_{key}", str(value))
    sitk.WriteImage(image, str(path))


@pytest.fixture
def a_mask_path(tmp_path):
    """Of a case that has no truth yet."""
    write_volume(CASE.volume, tmp_path / "a.nrrd")
    return tmp_path / "a.seg.nrrd"


def only_mask(folder, **options):
    (files,) = read_dataset(folder, **options)
    return files.read().mask


@pytest.mark.parametrize(
    "saved",
    [
        MASK.around(MASK.to_ras(np.argwhere(CASE.mask))),
        MASK.reorder([2, 0, 1], [True, False, True]),
        MASK.with_voxels(CASE.mask * np.int16(256)),
        MASK.with_voxels(CASE.mask * np.float32(255)),
    ],
)
def test_a_mask_is_paired_in_physical_space(a_mask_path, saved):
    write_volume(saved, a_mask_path)
    assert np.array_equal(only_mask(a_mask_path.parent), CASE.mask)


def test_a_segmentation_of_one_slice_or_one_empty_voxel_is_read(a_mask_path):
    image = image_from_volume(MASK)
    sitk.WriteImage(image[:, :, 13:14], str(a_mask_path))
    mask = only_mask(a_mask_path.parent)
    assert mask.sum() == mask[13].sum() == CASE.mask[13].sum() > 0
    sitk.WriteImage(sitk.Image(1, 1, 1, sitk.sitkUInt8), str(a_mask_path))
    assert not only_mask(a_mask_path.parent).any()


def test_the_instrument_is_chosen_by_name(a_mask_path):
    write_layers(a_mask_path, {"LV wall": WALL, "Ablation Catheter_1": CASE.mask})
    assert np.array_equal(only_mask(a_mask_path.parent), CASE.mask)
    assert np.array_equal(only_mask(a_mask_path.parent, segments=["lv wall"]), WALL)


@pytest.mark.parametrize("names", [("Segment_1", "Segment_2"), ("catheter", "catheter shadow")])
def test_unclear_names_are_listed(a_mask_path, names):
    write_layers(a_mask_path, dict(zip(names, (CASE.mask, WALL), strict=True)))
    with pytest.raises(InputError, match=f"'{names[0]}', '{names[1]}'.*--segment"):
        read_dataset(a_mask_path.parent)


@pytest.mark.parametrize(
    ("saved", "message"),
    [
        (
            Volume.from_steps(CASE.mask, MASK.steps_ras, MASK.origin_ras + 2),
            r"origin: LPS \(-14.0, 28",
        ),
        (MASK.with_voxels(CASE.mask.swapaxes(1, 2)), "size of its image but other axes"),
        (Volume(CASE.mask[1:], np.eye(4)), "1 mm voxels of a bare array"),
    ],
)
def test_a_mask_whose_header_disagrees_with_its_image_is_not_moved(a_mask_path, saved, message):
    write_volume(saved, a_mask_path)
    with pytest.raises(InputError, match=message):
        read_dataset(a_mask_path.parent)


def test_among_unnamed_labels_the_instrument_is_chosen_by_value(a_mask_path):
    write_volume(MASK.with_voxels(np.maximum(WALL, 2 * CASE.mask)), a_mask_path)
    with pytest.raises(InputError, match=r"labels 1, 2 is the instrument.*--label"):
        read_dataset(a_mask_path.parent)
    assert np.array_equal(only_mask(a_mask_path.parent, labels=[2]), CASE.mask)
    with pytest.raises(InputError, match="No mask holds the value"):
        read_dataset(a_mask_path.parent, labels=[3])


def test_a_case_with_a_default_spacing_is_read_with_a_warning(tmp_path, caplog):
    for name, voxels in (("a.nrrd", CASE.volume.voxels), ("a.seg.nrrd", CASE.mask)):
        sitk.WriteImage(sitk.GetImageFromArray(voxels), tmp_path / name)
    assert np.array_equal(only_mask(tmp_path), CASE.mask)
    assert "exactly 1 mm" in caplog.text


def test_a_table_of_groups_is_never_passed_over(tmp_path):
    (table := write_cases(tmp_path, ["a", "b"]) / "Groups.CSV").write_text("case,group\na,x\nb,x")
    assert [case.group for case in read_dataset(tmp_path)] == ["x", "x"]
    table.rename(tmp_path / "groups.csv.txt")
    with pytest.raises(InputError, match=r"would be ignored\. Save it as groups\.csv"):
        read_dataset(tmp_path)


def test_every_problem_is_listed_at_once(tmp_path):
    def add_from_mask(name, mask):
        write_volume(CASE.volume, tmp_path / f"{name}.nrrd")
        write_volume(mask, tmp_path / f"{name}.seg.nrrd")

    (line,) = CASE.centrelines_ras
    write_cases(tmp_path, ["good", "twice", "cut", "point"])
    write_volume(CASE.volume, tmp_path / "twice.mha")
    (tmp_path / "cut.nrrd").write_bytes((tmp_path / "cut.nrrd").read_bytes()[:900])
    markups = tmp_path / "point.mrk.json"
    markups.write_text(markups.read_text().replace('"Curve"', '"Fiducial"'))
    write_volume(CASE.volume, tmp_path / "bare.nrrd")
    write_curves([line], tmp_path / "orphan.mrk.json")
    write_case(replace(CASE, centrelines_ras=(line * [-1, -1, 1],)), tmp_path, "mirrored")
    write_case(replace(CASE, centrelines_ras=()), tmp_path, "torn")
    add_from_mask("unplaced", Volume(CASE.mask, np.eye(4)))
    add_from_mask("away", Volume.from_steps(CASE.mask, MASK.steps_ras, (500, 0, 0)))
    add_from_mask("soft", MASK.with_voxels(CASE.mask * 0.7))
    add_from_mask("inverted", MASK.with_voxels(1 - CASE.mask))
    for name, layers in {"both": {"LV": WALL, "wire": CASE.mask}, "lone": {"LV": WALL}}.items():
        write_volume(CASE.volume, tmp_path / f"{name}.nrrd")
        write_layers(tmp_path / f"{name}.seg.nrrd", layers)
    expected = {
        "twice": "2 volumes are named",
        "cut.nrrd": "damaged",
        "point.mrk": "no curve",
        "bare": "no mask and no curves",
        "orphan": "belongs to no volume",
        "mirrored": "mostly outside",
        "torn": "do not mark the same",
        "unplaced": "another voxel spacing",
        "away": "mostly outside",
        "soft": "probabilities",
        "inverted": "mL as one instrument",
        "lone": "only 'LV'",
    }
    with pytest.raises(InputError, match=f"{len(expected)} problems") as caught:
        read_dataset(tmp_path)
    lines = str(caught.value).replace(str(tmp_path), "").splitlines()
    for name, fault in expected.items():
        assert any(name in line and fault in line for line in lines), name


def test_unlabelled_volumes_can_be_left_out(a_mask_path):
    folder = write_cases(a_mask_path.parent, ["b"])
    assert [case.name for case in read_dataset(folder, skip_unlabelled=True)] == ["b"]


@pytest.mark.parametrize(
    "labels", [{"background": 0, "LV": 1, "guidewire": 2}, {"0": "bg", "1": "LV", "2": "guidewire"}]
)
def test_nnunets_layout(tmp_path, labels):
    (tmp_path / "dataset.json").write_text(json.dumps({"labels": labels}))
    classes = MASK.with_voxels(np.maximum(WALL, 2 * CASE.mask))
    for part, name in (("Tr", "heart_001"), ("Ts", "heart_002")):
        write_volume(CASE.volume, tmp_path / f"images{part}" / f"{name}_0000.nii.gz")
        write_volume(classes, tmp_path / f"labels{part}" / f"{name}.nii.gz")
    assert np.array_equal(only_mask(tmp_path), CASE.mask)
    assert [case.name for case in read_dataset(tmp_path)] == ["heart_001"]
    assert [case.name for case in read_dataset(tmp_path / "imagesTs")] == ["heart_002"]
    write_volume(CASE.volume, tmp_path / "imagesTr" / "heart_001_0001.nii.gz")
    with pytest.raises(InputError, match="Only one channel"):
        read_dataset(tmp_path)


@pytest.mark.parametrize(
    "text",
    [
        "case,group\n001,P1\nb,P1\n",
        '\ufeffStudy\r\n\r\nSubject;Notes; Case \r\nP1;"x;y";001\r\n;;\r\np1 ;;b.nrrd\r\nP2;;z',
    ],
)
def test_groups_as_spreadsheets_save_them(tmp_path, text):
    (write_cases(tmp_path, ["001", "b"]) / "groups.csv").write_bytes(text.encode())
    assert [case.group for case in read_dataset(tmp_path)] == ["p1", "p1"]


def test_a_case_needs_exactly_one_group(tmp_path):
    (write_cases(tmp_path, ["001", "b"]) / "groups.csv").write_text("case,group\n1,x\nb,x\nb,y")
    with pytest.raises(InputError, match=r"(?s)'001' no groups.*'b' 2 groups"):
        read_dataset(tmp_path)


def test_no_split_divides_a_group():
    cases = [
        CaseFiles(str(n), Path(), None, None, group=f"g{n % 7}", fingerprint=str(n))
        for n in range(20)
    ]
    splits = folds(cases, 3, seed=1)
    assert sorted(int(case.name) for _, tested in splits for case in tested) == list(range(20))
    for learnt, tested in (*splits, hold_out(cases, 0.2, seed=0)):
        assert 0 < len(tested) == 20 - len(learnt)
        assert not {case.group for case in learnt} & {case.group for case in tested}
    with pytest.raises(InputError, match="8 folds cannot be made of 7"):
        folds(cases, 8, seed=0)


def test_a_copy_in_another_format_cannot_cross_a_split(tmp_path):
    write_cases(tmp_path, ["a", "b"])
    copy = CASE.volume.with_voxels(CASE.volume.voxels.astype(np.float32))
    write_volume(copy.reorder([1, 2, 0], [True, False, False]), tmp_path / "copy.nii.gz")
    write_curves(CASE.centrelines_ras, tmp_path / "copy.mrk.json")
    with pytest.raises(InputError, match=r"(?s)1 problem.*'a' and 'copy' are the same image"):
        folds(read_dataset(tmp_path), 2, seed=0)
    (tmp_path / "groups.csv").write_text("case,group\na,1\ncopy,1\nb,2")
    assert len(folds(read_dataset(tmp_path), 2, seed=0)) == 2
