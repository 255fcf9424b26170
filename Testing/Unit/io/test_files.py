import json
from dataclasses import replace

import numpy as np
import pytest
import SimpleITK as sitk

from CatheterSegLib import InputError, ModelError, read_volume, segment, write_result
from CatheterSegLib.core.curves import distances_mm
from CatheterSegLib.io import models
from CatheterSegLib.io.atomic import atomically
from CatheterSegLib.io.cases import read_case, write_case
from CatheterSegLib.io.volumes import write_volume
from CatheterSegLib.methods.registry import find_method


@pytest.mark.parametrize("name", ["a.nrrd", "a.nii", "a.nii.gz", "a.mha", "écho 1.nrrd"])
def test_volumes_read_back_in_place(an_oblique_volume, tmp_path, name):
    write_volume(an_oblique_volume, tmp_path / name)
    volume = read_volume(tmp_path / name)
    assert np.array_equal(volume.voxels, an_oblique_volume.voxels)
    assert np.allclose(volume.ijk_to_ras, an_oblique_volume.ijk_to_ras, atol=1e-4)


@pytest.mark.parametrize("name", ["a.nrrd", "a.nii", "a.nii.gz", "a.mha"])
def test_a_file_that_is_cut_short_is_refused(an_oblique_volume, tmp_path, name):
    path = tmp_path / name
    write_volume(an_oblique_volume, path)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(InputError, match="damaged"):
        read_volume(path)


def test_a_missing_spacing_is_never_guessed(tmp_path):
    path = tmp_path / "bare.nrrd"
    path.write_bytes(
        b"NRRD0004\ntype: uchar\ndimension: 3\nsizes: 2 2 2\nencoding: raw\n\n" + bytes(8)
    )
    with pytest.raises(InputError, match="--spacing"):
        read_volume(path)
    assert read_volume(path, (0.4, 0.5, 0.6)).spacing_kji_mm.tolist() == [0.6, 0.5, 0.4]
    with pytest.raises(InputError, match="positive"):
        read_volume(path, (0.4, 0, 0.6))


@pytest.mark.parametrize("name", ["a.nrrd", "a.nii", "a.mha"])
def test_a_default_spacing_of_1_mm_is_asked_about(tmp_path, name):
    sitk.WriteImage(image := sitk.Image(3, 3, 3, sitk.sitkUInt8), path := tmp_path / name)
    with pytest.raises(InputError, match=r"exactly 1 mm.*--spacing"):
        read_volume(path)
    assert read_volume(path, trust_1_mm=True).spacing_kji_mm.tolist() == [1, 1, 1]
    write_volume(read_volume(path, (1, 1, 1)), path)
    assert read_volume(path).spacing_kji_mm.tolist() == [1, 1, 1]
    image.SetOrigin((0.3, 0, 0))  # as after resampling a volume that was placed
    sitk.WriteImage(image, path)
    assert read_volume(path).spacing_kji_mm.tolist() == [1, 1, 1]


def test_cases_read_back(a_case, tmp_path):
    write_case(a_case, tmp_path, "case")
    case = read_case(tmp_path / "case.nrrd")
    assert np.array_equal(case.mask, a_case.mask)
    assert np.allclose(case.centrelines_ras[0][0], a_case.centrelines_ras[0][0], atol=1e-3)
    assert distances_mm(case.centrelines_ras[0], a_case.centrelines_ras[0]).max() < 0.1
    with pytest.raises(InputError, match="already exists"):
        write_case(a_case, tmp_path, "case")


def test_a_result_replaces_an_unedited_one_only(a_result, tmp_path):
    write_result(a_result, tmp_path, "echo")
    write_result(replace(a_result, instruments=()), tmp_path, "echo")
    assert json.loads((tmp_path / "echo.mrk.json").read_text())["markups"] == []
    (tmp_path / "echo.mrk.json").write_text("corrected")
    with pytest.raises(InputError, match="left as it is"):
        write_result(a_result, tmp_path, "echo")
    assert (tmp_path / "echo.mrk.json").read_text() == "corrected"


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    def write_half():
        with atomically(tmp_path / "file") as draft:
            draft.write_text("half")
            raise KeyboardInterrupt

    (tmp_path / "file").write_text("old")
    with pytest.raises(KeyboardInterrupt):
        write_half()
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


@pytest.fixture
def a_model():
    return models.read_model(find_method(None).shipped_model)


def test_a_newer_model_format_is_refused(a_model, tmp_path, monkeypatch):
    with monkeypatch.context() as future:
        future.setattr(models, "FORMAT_VERSION", models.FORMAT_VERSION + 1)
        models.write_model(a_model, tmp_path / "model.npz")
    with pytest.raises(ModelError, match="Update CatheterSeg"):
        models.read_model(tmp_path / "model.npz")


def test_a_pickle_or_a_damaged_file_is_not_a_model(tmp_path):
    np.savez(tmp_path / "pickle.npz", **{"metadata.json": np.array({"format_version": 1})})
    (tmp_path / "cut.npz").write_bytes(find_method(None).shipped_model.read_bytes()[:5000])
    for name in ("pickle.npz", "cut.npz"):
        with pytest.raises(ModelError, match="not a CatheterSeg model"):
            models.read_model(tmp_path / name)


@pytest.mark.parametrize(
    ("change", "message"),
    [({"method": "other"}, "model for 'other'"), ({"arrays": {}}, "do not fit")],
)
def test_a_model_must_fit_its_method(a_model, a_case, tmp_path, change, message):
    models.write_model(replace(a_model, **change), tmp_path / "model.npz")
    with pytest.raises(ModelError, match=message):
        segment(a_case.volume, "scout", model=tmp_path / "model.npz")


@pytest.mark.parametrize(
    "axes",
    [
        "sizes: 1 2 3 4\nkinds: list domain domain domain\nspace directions: none {}",
        "sizes: 2 3 4 1\nkinds: domain domain domain list\nspace directions: {} none",
    ],
)
def test_a_sequence_of_one_frame_is_a_volume(tmp_path, axes):
    header = "NRRD0004\ntype: uchar\ndimension: 4\nspace: RAS\n" + axes + "\nencoding: raw\n"
    header = header.format("(0,0.5,0) (0.6,0,0) (0,0,0.7)") + "space origin: (1,2,3)\n\n"
    (tmp_path / "one.seq.nrrd").write_bytes(header.encode() + bytes(range(24)))
    volume = read_volume(tmp_path / "one.seq.nrrd")
    assert np.array_equal(volume.voxels, np.arange(24).reshape(4, 3, 2))
    assert np.allclose(volume.to_ras([1, 1, 1]), [1.6, 2.5, 3.7])
