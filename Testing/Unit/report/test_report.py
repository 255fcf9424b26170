"""`segment --report`, and `write_report` that it calls."""

import json
import re
from base64 import b64decode
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from html.parser import HTMLParser
from io import BytesIO
from pathlib import Path

import numpy as np
import pytest
import tubes
from case_folders import read_table, write_loop
from PIL import Image

from CatheterSegLib import InputError, Recording, segment, write_report
from CatheterSegLib.cli import main
from CatheterSegLib.inference.tracks import as_bridged
from CatheterSegLib.io.markups import read_curves, write_curves
from CatheterSegLib.io.volumes import write_volume

VOLUME, BLANK = tubes.echo(tubes.arc(), None), tubes.GRID
RESULT = tubes.segment_by_grey(VOLUME, lambda *_: None, "grey")
NOTHING = tubes.segment_by_grey(BLANK, lambda *_: None, "grey")
TIP_RAS = RESULT.instruments[0].tip_ras


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def command(*arguments):
    return main(["segment", "in", "-o", "out", "--method", "line-ransac", *arguments])


def rows():
    return read_table("out/measurements.csv")


def pictures(html):
    return [Image.open(BytesIO(b64decode(each))) for each in re.findall('base64,([^"]+)', html)]


def tags(html):
    found, parser = [], HTMLParser()
    parser.handle_starttag = lambda tag, attributes: found.append((tag, dict(attributes)))
    parser.feed(html)
    return found


def test_a_page_stands_alone_and_agrees_with_the_table():
    html = write_report(VOLUME, RESULT, "out", "a", target_ras=TIP_RAS + [3, 4, 12]).read_text()
    (row,) = rows()
    assert (row["name"], row["status"], row["target_distance_mm"]) == ("a", "seen", "13")
    tip_lps = [float(row[f"tip_{axis}_mm"]) for axis in "lps"]
    assert np.allclose(tip_lps, TIP_RAS * [-1, -1, 1], atol=0.01)
    for words in ("<td>13.0</td>", "not a medical device", "<dd>grey</dd>"):
        assert words in html
    links = [each.get("src") or each.get("href") for _, each in tags(html)]
    assert [link[:11] for link in links if link] == ["data:image/"] * 4
    along = np.asarray(pictures(html)[0]).astype(int)
    assert np.count_nonzero(along.min(axis=2) > 200) > 1000  # the tube
    assert np.count_nonzero(np.ptp(along, axis=2) > 100) > 500  # its outline


def test_an_empty_volume_has_pictures_and_no_row():
    html = write_report(BLANK, NOTHING, "out", "a").read_text()
    assert ("No instrument found" in html, len(pictures(html)), rows()) == (True, 3, [])


def test_a_loop_has_a_clip_and_a_row_for_each_instrument_in_each_frame():
    (first,) = RESULT.instruments
    moved = replace(first, centreline_ras=first.centreline_ras + [0, 0, 2], tip_confidence=0.4)
    frames = [(first,), (moved, replace(first, label=3)), (as_bridged(moved),), ()]
    recording = Recording([VOLUME] * 4, (1.7e9, 1.7e9 + 0.05, 1.7e9 + 0.1, 1.7e9 + 0.15))
    results = (replace(RESULT, instruments=each) for each in frames)
    clip = pictures(write_report(recording, results, "out", "a").read_text())[0]
    assert clip.n_frames == 4
    columns = "frame", "time_s", "instrument", "status", "speed_mm_s", "excursion_mm"
    assert [[row[name] for name in columns] for row in rows()] == [
        ["0", "0", "1", "seen", "", "2"],
        ["1", "0.05", "1", "doubtful tip", "40", "2"],
        ["1", "0.05", "3", "seen", "", "0"],
        ["2", "0.1", "1", "bridged", "", "2"],
    ]


def report_of(*changes, **provenance):
    """With a frame for each set of changes to the instrument."""
    instruments = (replace(RESULT.instruments[0], **each) for each in changes)
    results = [replace(RESULT, instruments=(each,), provenance=provenance) for each in instruments]
    return write_report([VOLUME] * len(results), results, "out", "a", target_ras=TIP_RAS + 5)


def test_the_plots_mark_what_rests_on_a_doubtful_tip():
    html = report_of({}, {"tip_confidence": 0.3}, {}, {}).read_text()
    plots = {
        title: (svg.count("<circle"), "in doubt" in caption)
        for title, svg, caption in re.findall('aria-label="(.+?)"(.+?)</svg>(.+?)</figure>', html)
    }
    assert (plots["Tip to target (mm)"], plots["Tip speed (mm/frame)"]) == ((1, True), (2, True))


def test_what_only_the_hint_chose_is_not_called_seen():
    faint, settings = {"confidence": 0.1}, {"hint_ras": TIP_RAS.tolist()}
    html = report_of(faint, {"confidence": 0.9}, settings=settings).read_text()
    assert [row["status"] for row in rows()] == ["chosen by the hint", "seen"]
    assert "<td>chosen by the hint</td>" in html


def test_nothing_is_shown_ahead_of_a_tip_that_is_out_of_view():
    html = report_of({"tip_is_out_of_view": True}).read_text()
    assert (len(pictures(html)), "Ahead of the tip" in html) == (3, False)


@pytest.mark.parametrize(
    ("name", "cell"),
    [
        ("=1+1", "'=1+1"),
        ('<img src=x> & "$body",ü', '<img src=x> & "$body",ü'),
        ("two\nlines\udcff", r"two\nlines\udcff"),
    ],
)
def test_a_name_stays_text(name, cell):
    result = replace(RESULT, provenance={"method": "<script>"})
    for _ in range(2):
        html = write_report(VOLUME, result, "out", name).read_text(encoding="utf-8")
    assert [row["name"] for row in rows()] == [cell]
    assert [tag for tag, _ in tags(html) if tag in ("img", "script")] == ["img"] * 4


def test_no_patient_field_gets_in():
    write_volume(VOLUME, path := Path("in/a.nrrd"))
    path.write_bytes(path.read_bytes().replace(b"\n\n", b"\n0010|0010:=Doe^Jane\n\n", 1))
    assert command("--report") == 0
    provenance = {"patient": "Doe^Jane", "settings": {"patient": "Doe^Jane"}}
    write_report(VOLUME, replace(RESULT, provenance=provenance), "out", "b")
    for name in ("a.html", "b.html", "measurements.csv"):
        assert "Doe^" not in Path("out", name).read_text()


@pytest.mark.parametrize("name", ["a.html", "measurements.csv"])
def test_somebody_elses_file_is_left_alone(name, capsys):
    write_volume(VOLUME, Path("in/a.nrrd"))
    Path("out").mkdir()
    Path("out", name).write_text("mine\n")
    assert command("--report") == 2
    assert "left as it is" in capsys.readouterr().err
    assert {path.name: path.read_text() for path in Path("out").iterdir()} == {name: "mine\n"}


def test_frames_and_results_must_match():
    with pytest.raises(InputError, match=r"2 frame.* 1 result"):
        write_report([VOLUME] * 2, RESULT, "out", "a")


def test_runs_at_once_share_the_table():
    with ThreadPoolExecutor(4) as runs:
        list(
            runs.map(lambda name: write_report(VOLUME, RESULT, "out", name), ["d", "ab", "c", "a"])
        )
    assert [row["name"] for row in rows()] == ["a", "ab", "c", "d"]


def test_shards_and_resuming_give_one_whole_table(capsys):
    write_volume(VOLUME, Path("in/x/a.nrrd"))
    write_loop([VOLUME] * 2, Path("in/beat.nrrd"))

    def reports_written(*arguments):
        assert command("--recursive", "--resume", *arguments) == 0
        return capsys.readouterr().out.count("Report: ")

    assert reports_written("--max-instruments", "1") == 0
    options = "--max-instruments", "1", "--report"
    assert sum(reports_written(*options, "--shard", f"{n}/2") for n in "12") == 2
    whole = rows()
    assert [(row["name"], row["frame"]) for row in whole] == [
        ("beat", "0"),
        ("beat", "1"),
        ("x/a", "0"),
    ]
    assert reports_written(*options) == 0
    Path("out/measurements.csv").unlink()
    assert (reports_written(*options), rows()) == (2, whole)

    (curve_ras,) = read_curves(path := Path("out/x/a.mrk.json"))
    write_curves([curve_ras[2:]], path)
    assert reports_written(*options) == 1
    assert float(rows()[2]["length_mm"]) < float(whole[2]["length_mm"]) - 5
    assert "A user has corrected" in Path("out/x/a.html").read_text()


def test_a_target_comes_from_the_command_or_from_beside_the_input(capsys):
    def distance_to(target_ras):
        tip_ras = [float(rows()[0][f"tip_{axis}_mm"]) for axis in "lps"] * np.array([-1, -1, 1])
        return pytest.approx(np.linalg.norm(tip_ras - target_ras), abs=0.02)

    def write_points(*positions_lps):
        points = [{"position": each} for each in positions_lps]
        markup = {"type": "Fiducial", "coordinateSystem": "LPS", "controlPoints": points}
        Path("in/a.target.mrk.json").write_text(json.dumps({"markups": [markup]}))

    write_volume(VOLUME, Path("in/a.nrrd"))
    write_points([1, 2, 3])
    assert command("--report") == 0
    assert float(rows()[0]["target_distance_mm"]) == distance_to([-1, -2, 3])
    assert command("--resume", "--target", "5", "-6", "7") == 0
    assert float(rows()[0]["target_distance_mm"]) == distance_to([5, -6, 7])
    write_points([1, 2, 3], [4, 5, 6])
    assert (command("--report"), command("--target", "nan", "0", "0")) == (2, 2)
    assert capsys.readouterr().err.count("one point") == 2


def test_a_notebook_shows_pictures_and_a_table_with_the_echo_or_without():
    for result in (segment(VOLUME, lambda volume: volume.voxels > 200), RESULT):
        html = result._repr_html_()
        assert "<td>Instrument 1</td>" in html
        assert np.count_nonzero(np.asarray(pictures(html)[0]).min(axis=2) > 200) > 1000
    assert "No instrument found" in NOTHING._repr_html_()
