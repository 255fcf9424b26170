"""A run that ends early leaves whole files, and no run lets a patient's name out."""

import logging
import os
import traceback
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from dicom_files import PATIENT, write_enhanced, write_series
from image_files import patch

from CatheterSegLib import InputError, Volume, read_volume, write_result
from CatheterSegLib.annotation.draft import Draft
from CatheterSegLib.annotation.open_case import OpenCase
from CatheterSegLib.annotation.review_folder import ReviewFolder
from CatheterSegLib.cli import main
from CatheterSegLib.io.markups import write_curves
from CatheterSegLib.io.results import is_finished
from CatheterSegLib.io.volumes import write_volume

VOLUME = Volume(np.random.default_rng(0).integers(0, 255, (9, 9, 9), np.uint8), np.eye(4))
SURNAME = PATIENT.split("^")[0]


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def test_a_disk_that_fills_at_the_last_byte_leaves_the_old_result(a_result, tmp_path):
    resource = pytest.importorskip("resource")
    result = replace(a_result, instruments=())  # so that the mask is the largest file
    write_result(result, tmp_path, "echo")
    before, limits = contents(tmp_path), resource.getrlimit(resource.RLIMIT_FSIZE)
    room = (tmp_path / "echo.seg.nrrd").stat().st_size - 1
    resource.setrlimit(resource.RLIMIT_FSIZE, (room, limits[1]))
    try:
        with pytest.raises(InputError, match=r"echo\.seg\.nrrd.*room"):
            write_result(result, tmp_path, "echo")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert contents(tmp_path) == before


@pytest.mark.parametrize("stop_at", ["echo.json", "echo.mrk.json", "echo.seg.nrrd"])
def test_a_result_that_was_half_replaced_is_made_again(a_result, tmp_path, monkeypatch, stop_at):
    def move(draft, path):
        if path == tmp_path / stop_at:
            raise KeyboardInterrupt
        os.replace(draft, path)  # noqa: PTH105

    write_result(replace(a_result, instruments=()), tmp_path, "echo")
    with monkeypatch.context() as interrupted:
        interrupted.setattr(Path, "replace", move)
        with pytest.raises(KeyboardInterrupt):
            write_result(a_result, tmp_path, "echo")
    assert not is_finished(tmp_path, "echo")
    write_result(a_result, tmp_path, "echo")
    assert len(contents(tmp_path)) == 3


def test_a_result_that_a_review_accepted_unchanged_is_not_replaced(tmp_path, capsys):
    write_volume(VOLUME, tmp_path / "a.nrrd")
    command = ["segment", str(tmp_path), "-o", str(tmp_path), "--method", "classic"]
    assert main(command) == 0
    OpenCase(ReviewFolder(tmp_path), "a").accept([Draft.blank(VOLUME)])
    assert main(command) == 2
    assert "reviewed case" in capsys.readouterr().err


def test_the_next_run_removes_what_a_killed_one_was_writing(tmp_path):
    write_volume(VOLUME, tmp_path / "a.nrrd")
    old, recent = (tmp_path / f"out/.writing-0000000{n}" for n in (0, 1))
    for draft in (old, recent):
        write_volume(VOLUME, draft / "a.seg.nrrd")
    os.utime(old, (0, 0))
    assert main(["segment", str(tmp_path), "-o", str(tmp_path / "out"), "--method", "classic"]) == 0
    assert (old.exists(), recent.exists()) == (False, True)


def test_no_header_field_reaches_a_result_a_report_or_a_log(tmp_path, capfd, caplog):
    caplog.set_level(logging.DEBUG)
    cases, scans, out = tmp_path / "cases", tmp_path / "scans", tmp_path / "out"
    write_volume(VOLUME, path := cases / "a.nrrd")
    path.write_bytes(path.read_bytes().replace(b"\n\n", f"\n0010|0010:={PATIENT}\n\n".encode(), 1))
    write_curves([], cases / "a.mrk.json")
    write_series(scans, VOLUME, series="1.2.34")
    for path in scans.iterdir():  # pydicom would log this identifier as invalid
        path.write_bytes(path.read_bytes().replace(b"1.2.34", SURNAME.encode()))
    write_enhanced(scans / "enhanced", VOLUME, VOLUME.voxels[None])
    assert main(["segment", str(cases), str(scans), "-o", str(out), "--method", "classic"]) == 0
    assert main(["evaluate", str(cases), "-o", str(out / "report"), "--results", str(out)]) == 0
    written = b"".join(filter(None, contents(out).values())).decode("latin-1")
    assert SURNAME not in written + caplog.text + "".join(capfd.readouterr())


def test_a_traceback_does_not_quote_a_damaged_header(tmp_path):
    write_volume(VOLUME, path := tmp_path / "a.nrrd")
    patch(path, len("NRRD0004\n"), PATIENT.encode())
    with pytest.raises(InputError, match="damaged") as caught:
        read_volume(path)
    assert SURNAME not in "".join(traceback.format_exception(caught.value))
