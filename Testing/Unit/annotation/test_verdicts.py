"""Several readers in one folder, and what a verdict does to the files of a case."""

import json
import shutil
from unittest.mock import Mock

import numpy as np
import pytest
import tubes
from case_folders import read_table, tube_case, write_cases, write_loop

from CatheterSegLib import InputError, write_result
from CatheterSegLib.annotation import case_log, edits
from CatheterSegLib.annotation.open_case import OpenCase, StaleVerdictError
from CatheterSegLib.annotation.review_folder import ReviewFolder
from CatheterSegLib.annotation.truth import draft_of_truth
from CatheterSegLib.annotation.worklist import Order, Status, Worklist
from CatheterSegLib.cli import main
from CatheterSegLib.dataset import read_dataset
from CatheterSegLib.io.cases import read_case
from CatheterSegLib.io.labels import LabelFile, Legend
from CatheterSegLib.io.markups import write_curves
from CatheterSegLib.io.segmentations import write_segments
from CatheterSegLib.io.verdicts import read_entries
from CatheterSegLib.io.volumes import write_volume
from CatheterSegLib.utils.progress import silent

VOLUME = tube_case(0).volume
WHOLE = draft_of_truth(tube_case(0))
TRIMMED = edits.move_tip(WHOLE, VOLUME, 1, tubes.arc()[10])
EMPTY = WHOLE.with_traces(())


@pytest.fixture
def folder(tmp_path):
    for name in "abc":
        write_volume(VOLUME, tmp_path / "cases" / f"{name}.nrrd")
    return tmp_path / "cases"


def opened(folder, reader, name="a", blind=False):
    return OpenCase(ReviewFolder(folder, reader, blind=blind), name)


def truth_of(folder):
    return {path.name: path.read_bytes() for path in folder.glob("a.*.*")}


def statuses(folder, reader="Cy", blind=False):
    return [row.status for row in Worklist(ReviewFolder(folder, reader, blind=blind)).rows]


def history(folder):
    return [(entry.reader, entry.kind) for entry in read_entries(folder, "a")]


def test_each_verdict_is_kept_and_withdrawing_brings_back_the_one_before(folder):
    opened(folder, "Ann").accept([WHOLE])
    first = truth_of(folder)
    opened(folder, "Bo").accept([EMPTY])
    assert read_case(folder / "a.nrrd").centrelines_ras == ()
    ReviewFolder(folder, " bo ").withdraw("a")
    assert truth_of(folder) == first
    assert history(folder) == [("Ann", "accepted"), ("Bo", "empty"), ("bo", "withdrawn")]
    with pytest.raises(InputError, match="no verdict"):
        ReviewFolder(folder, "Bo").withdraw("a")
    ReviewFolder(folder, "Ann").withdraw("a")
    assert truth_of(folder) == {}


def test_an_accept_is_refused_if_the_truth_has_changed_even_after_reopening(folder):
    late = opened(folder, "Bo")
    late.keep_edits([TRIMMED])
    opened(folder, "Ann").accept([WHOLE])
    for case in (late, opened(folder, "Bo")):
        with pytest.raises(StaleVerdictError, match="Ann has changed"):
            case.accept(case.latest())
    late.accept([TRIMMED], overrule=True)
    assert history(folder) == [("Ann", "accepted"), ("Bo", "corrected")]


def test_of_two_accepts_at_the_same_moment_one_is_refused(folder, monkeypatch):
    first, second, seal = opened(folder, "Ann"), opened(folder, "Bo"), case_log.CaseLog._seal

    def overtake(*arguments):
        monkeypatch.undo()
        first.accept([WHOLE])
        seal(*arguments)

    monkeypatch.setattr(case_log.CaseLog, "_seal", overtake)
    with pytest.raises(StaleVerdictError):
        second.accept([TRIMMED])
    assert history(folder) == [("Ann", "accepted")]


def test_two_windows_of_one_reader_do_not_overwrite_each_others_edits(folder):
    first, second = opened(folder, "Ann"), opened(folder, "Ann")
    first.keep_edits([TRIMMED])
    second.keep_edits([EMPTY])
    (entry,) = read_entries(folder, "a")
    assert not second.read_entry(entry)[0].differences(TRIMMED.signatures)


def test_a_blind_reader_sees_nothing_of_the_others_and_replaces_no_truth(folder):
    opened(folder, "Ann").accept([WHOLE])
    before, case = truth_of(folder), opened(folder, "Bo", blind=True)
    assert (case.latest()[0].traces, statuses(folder, "Bo", blind=True)[0]) == ((), "open")
    case.accept([TRIMMED])
    assert truth_of(folder) == before
    assert (statuses(folder, "Bo", blind=True)[0], statuses(folder)[0]) == (
        "corrected",
        "to settle",
    )
    (settler := opened(folder, "Cy")).accept(settler.latest())
    assert statuses(folder)[0] == "accepted"


def test_agreement_lists_the_worst_case_first_and_is_not_flattered_by_settling(folder, tmp_path):
    for name, second in zip("abc", (WHOLE, TRIMMED, EMPTY), strict=True):
        opened(folder, "Ann", name).accept([WHOLE])
        opened(folder, "=Bo", name, blind=True).accept([second])
        for settler in ("Ann", "=Bo"):
            opened(folder, settler, name).accept([TRIMMED])
    assert main(command := ["agreement", str(folder), "-o", str(tmp_path / "out")]) == 0
    c, b, a = read_table(tmp_path / "out/agreement.csv")
    assert [row["case"] for row in (c, b, a)] == ["c", "b", "a"]
    assert (c["agrees_on_presence"], c["dice"], a["dice"], a["reader_a"]) == ("0", "", "1", "'=Bo")
    kept = len(TRIMMED.traces[0].voxels_kji) / len(WHOLE.traces[0].voxels_kji)
    assert float(b["dice"]) == pytest.approx(2 * kept / (1 + kept), abs=0.01)
    assert float(b["tip_distance_mm"]) == pytest.approx(
        np.linalg.norm(tubes.arc()[0] - tubes.arc()[10]), abs=0.2
    )
    (both,) = read_table(tmp_path / "out/readers.csv")
    assert (both["independent_frames"], both["presence_kappa"]) == ("3", "0")
    assert float(both["presence_agreement"]) == pytest.approx(2 / 3)

    assert main(command) == 0
    (tmp_path / "out/readers.csv").write_text("my notes")
    assert main(command) == 2


def test_agreement_needs_two_readers(folder, tmp_path, capsys):
    opened(folder, "Ann").accept([WHOLE])
    assert main(["agreement", str(folder), "-o", str(tmp_path / "out")]) == 2
    assert "verdicts of two readers" in capsys.readouterr().err


def test_readers_are_led_to_different_cases_and_skips_are_counted_apart(folder):
    ReviewFolder(folder, "Ann").go_to("a")
    (cases := ReviewFolder(folder, "Bo")).skip("b")
    worklist = Worklist(cases)
    assert worklist.next_open(None) == "c"
    assert statuses(folder) == ["open", "skipped", "open"]
    worklist.status, worklist.order = Status.OPEN, Order.STATUS
    assert [row.name for row in worklist.rows] == ["a", "c"]
    opened(folder, "Ann").accept([WHOLE])
    worklist.refresh()
    assert [row.name for row in worklist.rows] == ["c"]


@pytest.mark.parametrize("reader", ["../../x", "CON", "Zoë 李", "a/b:c*"])
def test_any_readers_name_is_kept_and_stays_inside_the_folder(folder, reader):
    (case := opened(folder, reader)).keep_edits([TRIMMED])
    assert len(list(folder.glob("review/readers/*/edits/a.draft.json"))) == 1
    case.accept([TRIMMED])
    assert history(folder) == [(reader, "corrected")]


def test_truth_that_is_accepted_untouched_stays_byte_for_byte(tmp_path):
    write_cases(tmp_path, "a")
    content = json.loads((tmp_path / "a.mrk.json").read_bytes())
    del content["markups"][0]["controlPoints"][1:-1:2]
    (tmp_path / "a.mrk.json").write_text(json.dumps(content))
    before, case = truth_of(tmp_path), opened(tmp_path, "Ann")
    assert not case.latest()[0].corrected_labels
    case.accept(case.latest())
    assert (truth_of(tmp_path), history(tmp_path)[-1]) == (before, ("Ann", "accepted"))


def test_labels_and_diameters_last_even_without_the_reviews_folder(folder):
    draft = edits.delete(edits.split(TRIMMED, 1, tubes.arc()[20]), 1)
    opened(folder, "Ann").accept([draft])
    shutil.rmtree(folder / "review")
    (reopened,) = opened(folder, "Ann").latest()[0].instruments
    assert reopened.label == 2
    assert reopened.radius_mm == pytest.approx(draft.instruments[0].radius_mm, abs=0.01)
    assert reopened.radius_mm == pytest.approx(tubes.RADIUS_MM, abs=0.15)


@pytest.fixture
def with_anatomy(folder):
    """A named catheter, which passes through a wall, beside a landmark and an annulus."""
    wall_kji = np.argwhere(np.indices(VOLUME.voxels.shape)[2] // 3 == 10)
    segments = [
        ({"ID": "W", "Name": "wall", "LabelValue": "1", "Tags": "Mine:1|"}, wall_kji),
        ({"ID": "C", "Name": "ablation catheter", "LabelValue": "2"}, WHOLE.traces[0].voxels_kji),
    ]
    write_segments(segments, VOLUME, folder / "a.seg.nrrd")
    write_curves([tubes.FAINT_LINE, tubes.arc()], path := folder / "a.mrk.json")
    content = json.loads(path.read_bytes())
    content["markups"][0]["name"], content["markups"][1]["name"] = "outflow", "ablation catheter"
    content["markups"].append({"type": "Fiducial", "controlPoints": [{"position": [1, 2, 3]}]})
    path.write_text(json.dumps(content))
    for name in "bc":
        (folder / f"{name}.nrrd").unlink()
    return wall_kji, content["markups"][::2]


@pytest.mark.parametrize(
    ("draft", "name"), [(TRIMMED, "ablation catheter"), (EMPTY, "No instrument")]
)
def test_a_verdict_replaces_the_instruments_and_nothing_else(folder, with_anatomy, draft, name):
    wall_kji, others = with_anatomy
    case = opened(folder, "Ann")
    assert case.latest()[0].labels == [1]
    case.accept([draft])
    first, *rest = json.loads((folder / "a.mrk.json").read_bytes())["markups"]
    assert (first["name"], rest) == (name, others)
    file = LabelFile(folder / "a.seg.nrrd", Legend())
    assert [segment.name for segment in file.segments] == [name, "wall"]
    assert np.array_equal(file.voxels_of(file.segments[1], VOLUME), wall_kji)
    assert b"Tags:=Mine:1|" in (folder / "a.seg.nrrd").read_bytes()
    (files,) = read_dataset(folder)
    assert np.array_equal(files.read().mask, draft.as_result().mask)
    assert len(files.read().centrelines_ras) == len(draft.traces)


def test_a_sole_segment_is_still_an_instrument_once_it_has_company(folder):
    segment = {"ID": "S", "Name": "Segment_1"}, WHOLE.traces[0].voxels_kji
    write_segments([segment], VOLUME, folder / "a.seg.nrrd")
    opened(folder, "Ann").accept([edits.split(WHOLE, 1, tubes.arc()[20])])
    assert read_case(folder / "a.nrrd").mask.max() == 2


def test_a_reader_sees_each_unnamed_label_and_a_verdict_names_them(folder):
    mask = edits.split(WHOLE, 1, tubes.arc()[20]).as_result().mask
    write_volume(VOLUME.with_voxels(mask), folder / "a.seg.nrrd")
    with pytest.raises(InputError, match="--label"):
        read_dataset(folder, skip_unlabelled=True)
    (case := opened(folder, "Ann")).accept(case.latest())
    (files,) = read_dataset(folder, skip_unlabelled=True)
    assert np.array_equal(files.read().mask, mask)


def test_an_instrument_that_is_unseen_from_end_to_end_is_still_truth(folder):
    unseen = edits.mark_unseen(WHOLE, 1, *tubes.arc()[[0, -1]])
    opened(folder, "Ann").accept([unseen])
    (files,) = read_dataset(folder, skip_unlabelled=True)
    assert (files.has_instrument, files.read().mask.any()) == (True, False)


def test_a_verdict_on_a_loop_leaves_the_file_that_is_named_after_the_loop(folder):
    write_loop([VOLUME, VOLUME], folder / "a.nrrd")
    write_curves([tubes.arc()], folder / "a.mrk.json")
    before = truth_of(folder)
    opened(folder, "Ann").accept([WHOLE, WHOLE])
    assert (truth_of(folder), statuses(folder)[0]) == (before, "accepted")


def test_migration_does_not_put_the_originals_in_the_place_of_deleted_truth(folder):
    write_curves([tubes.arc()], folder / "review/originals/a/a.mrk.json")
    state = {"format_version": 1, "current": "a", "verdicts": {"a": "corrected", "b": "skipped"}}
    (folder / "review/state.json").write_text(json.dumps(state))
    assert (statuses(folder), truth_of(folder)) == (["open", "skipped", "open"], {})


def test_a_result_is_truth_only_while_a_verdict_vouches_for_it(folder):
    write_result(result := tubes.segment_by_grey(VOLUME, silent), folder, "a")
    (case := opened(folder, "Ann")).accept(case.latest())
    assert len(read_dataset(folder, skip_unlabelled=True)) == 1
    with pytest.raises(InputError, match="reviewed case"):
        write_result(result, folder, "a")
    ReviewFolder(folder, "Ann").withdraw("a")
    with pytest.raises(InputError, match="nobody has reviewed"):
        read_dataset(folder, skip_unlabelled=True)


def test_a_verdict_that_was_cut_short_is_not_trained_on_until_it_is_finished(folder, monkeypatch):
    with monkeypatch.context() as full_disk:
        full_disk.setattr(case_log, "copy_files", Mock(side_effect=OSError("No space")))
        with pytest.raises(OSError, match="No space"):
            opened(folder, "Ann").accept([WHOLE])
    write_curves([], folder / "b.mrk.json")
    with pytest.raises(InputError, match="cut short"):
        read_dataset(folder, skip_unlabelled=True)
    assert statuses(folder)[0] == "accepted"
    assert len(read_dataset(folder, skip_unlabelled=True)) == 2
