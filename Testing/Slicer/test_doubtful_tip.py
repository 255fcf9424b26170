"""A tip that the model is unsure of is shown as such, until a user places it."""

import json
from dataclasses import replace

import pytest
import tubes

from CatheterSegLib import write_result
from CatheterSegLib.annotation.records import from_record, to_record
from CatheterSegLib.utils.progress import silent
from CatheterSegLib.worker import tasks


def with_tip_confidence(tip_confidence):
    def segment(*arguments, **options):
        result = tubes.segment_by_grey(*arguments, **options)
        instrument = replace(result.instruments[0], tip_confidence=tip_confidence)
        return replace(result, instruments=(instrument,))

    return segment


def shown(panel):
    label = panel.session.nodes.part("Tip1").GetNthControlPointLabel(0)
    return label, "in doubt" in panel.ui.resultLabel.text


@pytest.mark.parametrize(
    ("tip_confidence", "expected"),
    [(0.4, ("Tip 1?", True)), (0.9, ("Tip 1", False)), (None, ("Tip 1", False))],
)
def test_the_panel_and_the_views_mark_it(panel, monkeypatch, tip_confidence, expected):
    monkeypatch.setattr(tasks, "segment", with_tip_confidence(tip_confidence))
    panel.press("apply")
    assert shown(panel) == expected
    draft = panel.session.draft
    assert from_record(to_record(draft), draft.grid).instruments[0].tip_confidence == tip_confidence
    panel.press("swap")
    assert shown(panel) == ("Tip 1", False)
    panel.press("undo")
    assert shown(panel) == expected


def test_the_summary_and_the_file_say_so(a_tube, tmp_path):
    result = with_tip_confidence(0.4)(a_tube, silent)
    assert result.summary().endswith("tip in doubt (0.40)")
    write_result(result, tmp_path, "echo")
    assert (
        json.loads((tmp_path / "echo.json").read_text())["instruments"][0]["tip_confidence"] == 0.4
    )
